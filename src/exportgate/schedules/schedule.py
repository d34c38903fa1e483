"""A schedule: what was asked for, what was approved, and how far it has run."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, ConfigDict

from exportgate.access.policy import Reason
from exportgate.audit.events import Actor, ScheduleEvent
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.scenes.query.plan import ExportPlan
from exportgate.schedules.timetable import Timetable
from exportgate.scope import Contact
from exportgate.tasks.request import ExportRequest, request_from_json

_DECIDE_WITHIN = timedelta(days=7)
_REMIND_BEFORE = timedelta(days=7)

_Event = TypeVar("_Event", bound=ScheduleEvent)


class ScheduleStatus(StrEnum):
    AWAITING_APPROVAL = "awaiting_approval"
    ACTIVE = "active"
    PAUSED = "paused"
    REJECTED = "rejected"
    CANCELLED = "cancelled"
    EXPIRED = "expired"


LIVE = (ScheduleStatus.AWAITING_APPROVAL, ScheduleStatus.ACTIVE, ScheduleStatus.PAUSED)


class Schedule(BaseModel):
    """It is stored and sealed whole."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # What was asked for. It never changes.
    id: str
    trace_id: str
    name: str
    request_json: str
    """With its relative days as they were typed."""
    cron: str
    timezone: ZoneInfo
    ends_at: AwareDatetime
    max_rows: int
    plan: ExportPlan
    """Of a run at the time of the request. No run may have wider columns or a wider scope."""
    counted_rows: int
    guards: list[dict[str, Any]]
    untrusted_addresses: list[str]
    console_url: str | None

    # Where it stands.
    status: ScheduleStatus = ScheduleStatus.AWAITING_APPROVAL
    contact: Contact
    """The owner's, as the host last gave it."""
    approvals: list[dict[str, Any]] = []
    rejection: dict[str, Any] | None = None
    next_period: AwareDatetime | None = None
    failed_tries: int = 0
    """At the next period."""
    error: dict[str, Any] | None = None
    """Why it is paused, or why the next period is late."""
    is_reminded: bool = False

    def changed(self, **members: Any) -> Self:
        return self.model_copy(update=members)

    @property
    def owner_id(self) -> str:
        return self.plan.viewer.id

    @property
    def tenant(self) -> str | None:
        return self.plan.viewer.tenant

    @property
    def created_at(self) -> datetime:
        return self.plan.as_of

    @property
    def request(self) -> ExportRequest:
        return request_from_json(self.request_json)

    @property
    def timetable(self) -> Timetable:
        return Timetable(self.cron, self.timezone)

    @property
    def reasons(self) -> list[Reason]:
        return [Reason.from_stored(stored) for stored in self.guards]

    @property
    def is_approved(self) -> bool:
        return len(self.approvals) == len(self.plan.approval_steps)

    @property
    def expires_at(self) -> datetime:
        if self.status is ScheduleStatus.AWAITING_APPROVAL:
            return min(self.ends_at, self.created_at + _DECIDE_WITHIN)
        return self.ends_at

    @property
    def reminder_at(self) -> datetime | None:
        """When to tell the owner that it will end. A short schedule needs no reminder."""
        is_short = self.ends_at - self.created_at < 2 * _REMIND_BEFORE
        return None if self.is_reminded or is_short else self.ends_at - _REMIND_BEFORE

    @property
    def due_at(self) -> datetime | None:
        """When the periodic job next has something to do for it."""
        if self.status is ScheduleStatus.ACTIVE:
            return min(filter(None, [self.next_period, self.reminder_at, self.ends_at]))
        return self.expires_at if self.status in LIVE else None

    def status_at(self, now: datetime) -> ScheduleStatus:
        """It is expired from its time on, even if the periodic job has not run yet."""
        if self.status in LIVE and self.expires_at <= now:
            return ScheduleStatus.EXPIRED
        return self.status

    def require_status(self, now: datetime, *needed: ScheduleStatus) -> None:
        status = self.status_at(now)
        if status not in needed:
            refusal = problems.SCHEDULE_NOT_IN_STATUS(
                status=Message(f"console.schedule_status.{status}"),
                needed=[Message(f"console.schedule_status.{one}") for one in needed],
            )
            raise refusal

    def in_words(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.timezone):%Y-%m-%d %H:%M} ({self.timezone.key})"

    @property
    def owner(self) -> Actor:
        return Actor(self.trace_id, self.tenant, self.owner_id, self.plan.viewer.name)

    def event(self, kind: type[_Event], **members: Any) -> _Event:
        return kind(
            schedule_id=self.id,
            schedule_name=self.name,
            scene=self.plan.scene,
            owner_id=self.owner_id,
            **members,
        )
