"""What can go wrong, and how it is told."""

from exportgate.errors.base import (
    ExportGateError,
    Language,
    Problem,
    ProblemError,
    SetupError,
    Words,
    needing_extra,
    shown,
)
from exportgate.errors.causes import Cause, causes_of

__all__ = [
    "Cause",
    "ExportGateError",
    "Language",
    "Problem",
    "ProblemError",
    "SetupError",
    "Words",
    "causes_of",
    "needing_extra",
    "shown",
]
