"""The events of one export, from its request to the end of its file."""

from dataclasses import dataclass
from typing import Any

from exportgate.audit.events.base import Event
from exportgate.errors import Cause


@dataclass(frozen=True, kw_only=True)
class ExportEvent(Event):
    """Each event of an export says in full which export it is, so that it can be read alone."""

    task_id: str
    scene: str
    format: str
    filters: dict[str, Any]
    fields: list[str]
    columns: list[str]
    row_count: int
    file_name: str
    sha256: str | None


@dataclass(frozen=True, kw_only=True)
class ExportRequested(ExportEvent):
    """A request was accepted and its task stored."""

    type = "export.requested"
    reason: str | None
    order: list[str]
    options: dict[str, Any]
    scope: Any
    guards: list[dict[str, Any]]
    step_up: dict[str, str] | None
    rerun_of: str | None
    approval: dict[str, Any] | None
    schedule_id: str | None
    period: str | None
    destination: str | None


@dataclass(frozen=True, kw_only=True)
class ExportDecided(ExportEvent):
    """Its actor is the approver."""

    owner_id: str
    own_request: bool
    comment: str | None
    guards: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class ExportFirstApproval(ExportDecided):
    """The first of two approvals was given."""

    type = "export.first_approval"


@dataclass(frozen=True, kw_only=True)
class ExportApproved(ExportDecided):
    """The export may run."""

    type = "export.approved"


@dataclass(frozen=True, kw_only=True)
class ExportRejected(ExportDecided):
    """The export will not run."""

    type = "export.rejected"


@dataclass(frozen=True, kw_only=True)
class ExportStarted(ExportEvent):
    """A worker began the task."""

    type = "export.started"


@dataclass(frozen=True, kw_only=True)
class ExportCompleted(ExportEvent):
    """The file is whole and can be downloaded."""

    type = "export.completed"
    file_size: int
    read_at: str
    counted_rows: int
    vanished_rows: int
    encrypted: bool
    content_sha256: str
    marks: dict[str, Any] | None
    ledger_sha256: str | None
    key_id: str | None


@dataclass(frozen=True, kw_only=True)
class ExportShrank(ExportEvent):
    """The file has far fewer rows than were approved."""

    type = "export.shrank"
    approved_rows: int


@dataclass(frozen=True, kw_only=True)
class PlainTextAccess(ExportEvent):
    """The file holds unmasked values of masked fields."""

    type = "export.plain_text_access"
    plain_fields: list[str]


@dataclass(frozen=True, kw_only=True)
class ExportDownloaded(ExportEvent):
    """The owner is about to be sent the bytes from `first_byte` to `last_byte`."""

    type = "export.downloaded"
    first_byte: int
    last_byte: int
    file_size: int


@dataclass(frozen=True, kw_only=True)
class DeliveryEvent(ExportEvent):
    destination: str


@dataclass(frozen=True, kw_only=True)
class DeliveryStarted(DeliveryEvent):
    """The file's first bytes are about to be sent. From here on it counts as having left."""

    type = "export.delivery_started"
    address: str


@dataclass(frozen=True, kw_only=True)
class ExportDelivered(DeliveryEvent):
    """The whole file is at the destination, under its name."""

    type = "export.delivered"
    address: str
    file_size: int


@dataclass(frozen=True, kw_only=True)
class DeliveryFailed(DeliveryEvent):
    """The delivery is given up, and its destination has not confirmed the file."""

    type = "export.delivery_failed"
    detail: str
    message: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ExportFailed(ExportEvent):
    """The task ended without a file."""

    type = "export.failed"
    code: str
    detail: str
    message: dict[str, Any]
    causes: list[Cause]


@dataclass(frozen=True, kw_only=True)
class ExportCancelled(ExportEvent):
    """The task was stopped before it had a file."""

    type = "export.cancelled"


@dataclass(frozen=True, kw_only=True)
class ExportWithdrawn(ExportEvent):
    """The file was taken off offer: its owner was suspended, or its schedule cancelled."""

    type = "export.withdrawn"
    downloaded: bool


@dataclass(frozen=True, kw_only=True)
class ExportExpired(ExportEvent):
    """The file expired, or the request expired while it waited for approval."""

    type = "export.expired"
    downloaded: bool
