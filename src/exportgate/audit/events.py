"""The audit events.

A type reads `<subject>.<what happened>`. docs/audit.md lists each event with its members.
"""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

from exportgate.errors import Cause
from exportgate.identity import Account, Caller, Origin


@dataclass(frozen=True)
class Actor:
    """Whom an event is about.

    For a worker's step, that is the export's owner as they were at the time of the request.
    """

    trace_id: str
    tenant: str | None = None
    account_id: str | None = None
    account_name: str | None = None
    ip: str | None = None
    user_agent: str | None = None
    account_login: str | None = None

    def members(self) -> dict[str, Any]:
        """An event has `account_login` only if the host has told us one."""
        members = asdict(self)
        if self.account_login is None:
            del members["account_login"]
        return members

    @classmethod
    def at(cls, origin: Origin, account: Account | None) -> "Actor":
        if account is None:
            return cls(origin.trace_id, ip=origin.ip, user_agent=origin.user_agent)
        return cls(
            trace_id=origin.trace_id,
            tenant=account.tenant,
            account_id=account.id,
            account_name=account.name,
            account_login=account.login,
            ip=origin.ip,
            user_agent=origin.user_agent,
        )

    @classmethod
    def of(cls, caller: Caller) -> "Actor":
        return cls.at(caller.origin, caller.account)


@dataclass(frozen=True, kw_only=True)
class Event:
    type: ClassVar[str]

    def members(self) -> dict[str, Any]:
        return asdict(self)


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
    """The file's time ran out before its destination confirmed it."""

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


@dataclass(frozen=True, kw_only=True)
class StepUpEvent(Event):
    """The export that a step-up leads to names its challenge."""

    scene: str
    challenge_id: str
    method: str


@dataclass(frozen=True, kw_only=True)
class StepUpCodeSent(StepUpEvent):
    """A code is about to be sent."""

    type = "step_up.code_sent"


@dataclass(frozen=True, kw_only=True)
class StepUpPassed(StepUpEvent):
    """A proof was given out."""

    type = "step_up.passed"


@dataclass(frozen=True, kw_only=True)
class StepUpFailed(StepUpEvent):
    """A password or a code was wrong."""

    type = "step_up.failed"


@dataclass(frozen=True, kw_only=True)
class StepUpLocked(StepUpEvent):
    """Too many attempts failed, so step-up is locked for a while."""

    type = "step_up.locked"


@dataclass(frozen=True, kw_only=True)
class Denied(Event):
    """A request was refused, and changed nothing.

    The cause is a missing permission, an invalid parameter or an error on our side.
    """

    type = "export.denied"
    route: str
    status: int
    code: str
    detail: str
    message: dict[str, Any]
    causes: list[Cause]
    scene: str | None = None
    task_id: str | None = None
    filters: Any = None


@dataclass(frozen=True, kw_only=True)
class DenialsSummed(Event):
    """`count` refusals in one minute were over the limit, and have no events of their own."""

    type = "denials.summed"
    since: str
    count: int


@dataclass(frozen=True, kw_only=True)
class RoleEvent(Event):
    role_id: str
    role_name: str
    own_role: bool
    scene: str
    from_file: bool
    """Whether `exportgate grants apply` made the change. If false, the member is left out."""

    def members(self) -> dict[str, Any]:
        members = asdict(self)
        if not self.from_file:
            del members["from_file"]
        return members


@dataclass(frozen=True, kw_only=True)
class GrantsChanged(RoleEvent):
    """A role's fields in a scene were replaced. An expiry is left out where there is none."""

    type = "grants.changed"
    before: list[str]
    after: list[str]
    previous_expires_at: str | None = None
    expires_at: str | None = None

    def members(self) -> dict[str, Any]:
        return {name: value for name, value in super().members().items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class GrantsExpired(Event):
    """A role's fields in a scene, `before`, ended at `expires_at`."""

    type = "grants.expired"
    role_id: str
    role_name: str
    scene: str
    before: list[str]
    expires_at: str


@dataclass(frozen=True, kw_only=True)
class CapChanged(RoleEvent):
    """A role's cap on rows in a scene was set or lifted."""

    type = "limits.changed"
    before: int | None
    after: int | None


@dataclass(frozen=True, kw_only=True)
class AttachmentOpened(Event):
    """Someone was given a signed address of an attachment."""

    type = "attachment.opened"
    scene: str
    row: list[int | str]
    field: str
    ref: str


@dataclass(frozen=True, kw_only=True)
class AuditRead(Event):
    """Someone searched the log."""

    type = "audit.read"
    search: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class SignalRaised(Event):
    """A risk signal: someone should take a look.

    Its account and trace id are those of the event numbered `cause`.
    """

    type = "signal.raised"
    signal: str
    detail: str
    message: dict[str, Any]
    cause: int | None
    evidence: list[int]
    """The numbers of all the events behind it."""
    scene: str | None
    task_id: str | None


@dataclass(frozen=True, kw_only=True)
class SignalClosed(Event):
    """An officer has looked into a signal."""

    type = "signal.closed"
    signal: str
    signal_id: str
    note: str


@dataclass(frozen=True, kw_only=True)
class AccountSuspended(Event):
    """An officer stopped the exports of the account `subject_id`."""

    type = "account.suspended"
    subject_id: str
    subject_name: str
    note: str
    cancelled_tasks: int
    withdrawn_files: int


@dataclass(frozen=True, kw_only=True)
class AccountReinstated(Event):
    """An officer lifted the suspension of the account `subject_id`."""

    type = "account.reinstated"
    subject_id: str
    subject_name: str
    note: str


@dataclass(frozen=True, kw_only=True)
class LookupMade(Event):
    """Someone asked which exports held a value. The value is not recorded."""

    type = "lookup.made"
    scene: str | None
    total: int
    task_ids: list[str]


@dataclass(frozen=True, kw_only=True)
class LedgerExpired(Event):
    """An export's fingerprints reached the end of their retention."""

    type = "ledger.expired"
    task_id: str
    scene: str


@dataclass(frozen=True, kw_only=True)
class InquiryMade(Event):
    """Someone asked where some data came from. `task_ids` are the first hundred that were named."""

    type = "inquiry.made"
    upload_sha256: str
    verdict: str
    total: int
    task_ids: list[str]


@dataclass(frozen=True, kw_only=True)
class IntakePaused(Event):
    """An operator stopped new exports, except for the accounts in `allowed`."""

    type = "intake.paused"
    reason: str
    allowed: list[str]


@dataclass(frozen=True, kw_only=True)
class IntakeResumed(Event):
    """An operator let new exports in again."""

    type = "intake.resumed"


@dataclass(frozen=True, kw_only=True)
class LogRestored(Event):
    """The state database was restored from a backup.

    `carried_events` is the number of lost events that were copied back.
    """

    type = "audit.restored"
    reason: str
    carried_events: int


@dataclass(frozen=True, kw_only=True)
class AccessExplained(Event):
    """An operator was shown what the account `subject_id` would get, and how many rows."""

    type = "access.explained"
    scene: str
    subject_id: str
    filters: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ExportPreviewed(Event):
    """Someone was told what a request would come to. A guarded count is None."""

    type = "export.previewed"
    scene: str
    filters: dict[str, Any]
    row_count: int | None


@dataclass(frozen=True, kw_only=True)
class ListRead(Event):
    """Someone was shown a page of a scene's list."""

    type = "list.read"
    scene: str
    filters: dict[str, Any]
    row_count: int


@dataclass(frozen=True, kw_only=True)
class OptionsRead(ListRead):
    """Someone was shown a filter's named options. They count as rows of the scene's list."""

    options_of: str
