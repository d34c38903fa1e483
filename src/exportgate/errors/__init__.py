"""What can go wrong, and how it is reported."""

from exportgate.errors.base import (
    ExportGateError,
    Problem,
    ProblemError,
    SetupError,
    needing_extra,
    shown,
)
from exportgate.errors.causes import Cause, causes_of

__all__ = [
    "Cause",
    "ExportGateError",
    "Problem",
    "ProblemError",
    "SetupError",
    "causes_of",
    "needing_extra",
    "shown",
]
