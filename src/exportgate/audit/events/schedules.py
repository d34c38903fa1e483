"""The events of a schedule. Those of its runs are the events of exports."""

from dataclasses import dataclass
from typing import Any

from exportgate.audit.events.base import Event


@dataclass(frozen=True, kw_only=True)
class ScheduleEvent(Event):
    """All events of a schedule have the trace id of its request. Each run has its own."""

    schedule_id: str
    schedule_name: str
    scene: str
    owner_id: str


@dataclass(frozen=True, kw_only=True)
class ScheduleRequested(ScheduleEvent):
    """Someone asked for a standing approval."""

    type = "schedule.requested"
    format: str
    filters: dict[str, Any]
    order: list[str]
    options: dict[str, Any]
    fields: list[str]
    columns: list[str]
    scope: Any
    row_count: int
    max_rows: int
    cron: str
    timezone: str
    until: str
    destination: str | None
    address: str | None
    reason: str | None
    guards: list[dict[str, Any]]
    step_up: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class ScheduleDecided(ScheduleEvent):
    """Its actor is the approver."""

    own_request: bool
    comment: str | None


@dataclass(frozen=True, kw_only=True)
class ScheduleFirstApproval(ScheduleDecided):
    """The first of two approvals was given."""

    type = "schedule.first_approval"


@dataclass(frozen=True, kw_only=True)
class ScheduleApproved(ScheduleDecided):
    """The schedule runs from now on."""

    type = "schedule.approved"


@dataclass(frozen=True, kw_only=True)
class ScheduleRejected(ScheduleDecided):
    """The schedule will not run."""

    type = "schedule.rejected"


@dataclass(frozen=True, kw_only=True)
class ScheduleDue(ScheduleEvent):
    """A period of a schedule without a destination has come. Its owner can make the file."""

    type = "schedule.due"
    period: str


@dataclass(frozen=True, kw_only=True)
class SchedulePaused(ScheduleEvent):
    """A run would have gone beyond what was approved, or beyond the owner's rights."""

    type = "schedule.paused"
    code: str
    detail: str
    message: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ScheduleResumed(ScheduleEvent):
    """The schedule is within what was approved again, and its owner let it go on."""

    type = "schedule.resumed"
    skipped_period: str | None


@dataclass(frozen=True, kw_only=True)
class ScheduleCancelled(ScheduleEvent):
    """The schedule was ended by its owner, an approver or a security officer."""

    type = "schedule.cancelled"


@dataclass(frozen=True, kw_only=True)
class ScheduleExpired(ScheduleEvent):
    """Its time ran out, or nobody decided on it in time."""

    type = "schedule.expired"


@dataclass(frozen=True, kw_only=True)
class ScheduleDamaged(Event):
    """A schedule's record was changed in the database, so it was stopped."""

    type = "schedule.damaged"
    schedule_id: str
    owner_id: str
