"""The application that `exportgate demo` serves."""

from exportgate_iot.demo.gate import demo_gate
from exportgate_iot.platform import Platform

gate = demo_gate(Platform())
