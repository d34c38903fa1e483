"""Governed bulk exports.

The public API is this module, `.django`, `.hosts`, `.web`, `.testing` and `.cli`.
"""

from exportgate.access.approvers import Approvers
from exportgate.access.policy import Policy
from exportgate.clock import Clock, system_clock
from exportgate.console import Console
from exportgate.credentials import Credentials
from exportgate.delivery.attachments import AttachmentStore
from exportgate.destinations import (
    BucketDestination,
    Destination,
    FolderDestination,
    SftpDestination,
)
from exportgate.errors import ExportGateError, Problem, ProblemError, SetupError
from exportgate.errors.problems import LOGIN_FAILED, LOGIN_LOCKED
from exportgate.gate import Chore, ExportGate, Service
from exportgate.identity import Account, Caller, Identity, Origin, Permission, Role
from exportgate.notify.channels import Channel, Medium
from exportgate.scenes import masks
from exportgate.scenes.attachments import Attachment, Attachments
from exportgate.scenes.batches import Batch, Wanted
from exportgate.scenes.context import Context, given
from exportgate.scenes.fields import (
    Boolean,
    Choice,
    Date,
    DateTime,
    Decimal,
    Field,
    Group,
    Integer,
    Money,
    Number,
    Text,
)
from exportgate.scenes.filters import (
    AtLeast,
    AtMost,
    Contains,
    Equals,
    Filter,
    FromDay,
    Ids,
    OneOf,
    ToDay,
    Where,
)
from exportgate.scenes.hand_written import Parameter, sql_rows
from exportgate.scenes.links import Link, Links, LinkState
from exportgate.scenes.names import Names
from exportgate.scenes.scene import SHARED, UNSCOPED, Related, Scene
from exportgate.scenes.sources import Source
from exportgate.scenes.time_filters import BeforeTime, FromTime, ToTime
from exportgate.schedules.requests import ScheduleTerms
from exportgate.scope import ALL, NONE, In, Scope, Viewer, all_of, any_of
from exportgate.settings import Settings
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.view import TaskView

__all__ = [
    "ALL",
    "LOGIN_FAILED",
    "LOGIN_LOCKED",
    "NONE",
    "SHARED",
    "UNSCOPED",
    "Account",
    "Approvers",
    "AtLeast",
    "AtMost",
    "Attachment",
    "AttachmentStore",
    "Attachments",
    "Batch",
    "BeforeTime",
    "Boolean",
    "BucketDestination",
    "Caller",
    "Channel",
    "Choice",
    "Chore",
    "Clock",
    "Console",
    "Contains",
    "Context",
    "Credentials",
    "Date",
    "DateTime",
    "Decimal",
    "Destination",
    "Equals",
    "ExportGate",
    "ExportGateError",
    "ExportRequest",
    "Field",
    "Filter",
    "FolderDestination",
    "FromDay",
    "FromTime",
    "Group",
    "Identity",
    "Ids",
    "In",
    "Integer",
    "Link",
    "LinkState",
    "Links",
    "Medium",
    "Money",
    "Names",
    "Number",
    "OneOf",
    "Origin",
    "Parameter",
    "Permission",
    "Policy",
    "Problem",
    "ProblemError",
    "Related",
    "Role",
    "Scene",
    "ScheduleTerms",
    "Scope",
    "Service",
    "Settings",
    "SetupError",
    "SftpDestination",
    "Source",
    "TaskView",
    "Text",
    "ToDay",
    "ToTime",
    "Viewer",
    "Wanted",
    "Where",
    "all_of",
    "any_of",
    "given",
    "masks",
    "sql_rows",
    "system_clock",
]
