"""`ExportGate`, the `Service` that it opens, the application API, and their wiring."""

from exportgate.gate.application import ExportGate
from exportgate.gate.core import Core, open_state, require_state
from exportgate.gate.service import Chore, Service

__all__ = ["Chore", "Core", "ExportGate", "Service", "open_state", "require_state"]
