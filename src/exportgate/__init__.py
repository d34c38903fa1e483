"""Governed CSV and XLSX exports. This module and `exportgate.web` are the public API; docs/ describes both."""

from exportgate.errors import ExportGateError, Problem, ProblemError, SetupError
from exportgate.gate import ExportGate, Service
from exportgate.identity import Account, Caller, Identity, Permission, Role
from exportgate.scenes.batches import Batch, Wanted
from exportgate.scenes.context import Context, given
from exportgate.scenes.fields import Boolean, Choice, Date, DateTime, Decimal, Field, Group, Integer, Money, Text
from exportgate.scenes.filters import AtLeast, AtMost, Contains, Equals, Filter, FromDay, Ids, OneOf, ToDay, Where
from exportgate.scenes.scene import SHARED, UNSCOPED, Related, Scene
from exportgate.scenes.sources import Source
from exportgate.scope import ALL, NONE, In, Scope, Viewer, all_of, any_of
from exportgate.settings import Settings

__all__ = [
    "ALL",
    "NONE",
    "SHARED",
    "UNSCOPED",
    "Account",
    "AtLeast",
    "AtMost",
    "Batch",
    "Boolean",
    "Caller",
    "Choice",
    "Contains",
    "Context",
    "Date",
    "DateTime",
    "Decimal",
    "Equals",
    "ExportGate",
    "ExportGateError",
    "Field",
    "Filter",
    "FromDay",
    "Group",
    "Identity",
    "Ids",
    "In",
    "Integer",
    "Money",
    "OneOf",
    "Permission",
    "Problem",
    "ProblemError",
    "Related",
    "Role",
    "Scene",
    "Scope",
    "Service",
    "Settings",
    "SetupError",
    "Source",
    "Text",
    "ToDay",
    "Viewer",
    "Wanted",
    "Where",
    "all_of",
    "any_of",
    "given",
]
