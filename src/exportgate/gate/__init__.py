"""Building the parts from the settings, and handing them to each other."""

from exportgate.gate.application import ExportGate
from exportgate.gate.chores import Chore
from exportgate.gate.core import Core, open_state, require_state
from exportgate.gate.service import Service

__all__ = ["Chore", "Core", "ExportGate", "Service", "open_state", "require_state"]
