"""What security officers and operators do, and what the service reports to them."""

from dataclasses import dataclass
from typing import Any

from exportgate.audit.events.base import Event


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
