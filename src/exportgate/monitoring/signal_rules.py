"""The rules for risk signals. Each looks at one audit event, and may look at earlier ones."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import sqlalchemy as sa

from exportgate.access.list_usage import ListUsage
from exportgate.audit import events
from exportgate.audit.checked import SELECT_EVENTS, intact_events
from exportgate.audit.denials import subject_of
from exportgate.audit.log import audit_event
from exportgate.clock import timestamp
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.keys import Keys
from exportgate.state import tenant_key
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import DAY

LoggedEvent = dict[str, Any]
"""The members of an audit event."""


@dataclass(frozen=True)
class Signal:
    """A risk signal. Another of the same kind and subject is not raised within `quiet_for`."""

    kind: str
    subject: str
    what: Message
    evidence: list[int]
    """The numbers of the events behind it."""
    quiet_for: timedelta = DAY


@dataclass(frozen=True)
class EarlierEvents:
    """What a rule may look back at. Only events that pass their check count."""

    connection: sa.Connection
    keys: Keys

    def alike(self, event: LoggedEvent, within: timedelta) -> list[LoggedEvent]:
        """The account's events of this type, from this one backwards."""
        log = audit_event.c
        since = timestamp(datetime.fromisoformat(event["at"]) - within)
        query = (
            SELECT_EVENTS.filter_by(tenant=tenant_key(event["tenant"]))
            .filter_by(account_id=event["account_id"], type=event["type"])
            .where(log.at > since, log.at <= event["at"], log.seq <= event["seq"])
            .order_by(log.at.desc(), log.seq.desc())
            .limit(_LOOK_BACK_EVENTS)
        )
        return intact_events(self.connection, self.keys, query)

    def of_task(self, event: LoggedEvent) -> list[LoggedEvent]:
        """The events of the same export, up to this one."""
        log = audit_event.c
        query = SELECT_EVENTS.filter_by(
            tenant=tenant_key(event["tenant"]), task_id=event["task_id"]
        )
        query = query.where(log.seq <= event["seq"]).order_by(log.task_id, log.seq)
        return intact_events(self.connection, self.keys, query.limit(_LOOK_BACK_EVENTS))


_BURST_WINDOW = timedelta(minutes=10)
_BURST_QUIET = timedelta(hours=1)
_LOOK_BACK_EVENTS = 2_000
_BURST_THRESHOLDS = {
    "repeated_denials": 5,
    "refused_parameters": 10,
    "bad_tickets": 3,
    "failed_step_ups": 3,
}
# Being asked for step-up is routine, and so is an expired login. Failed step-ups have their own
# signal.
_IGNORED_DENIALS = {
    problems.STEP_UP_REQUIRED.code,
    problems.STEP_UP_FAILED.code,
    problems.UNAUTHENTICATED.code,
}

_PAGING_WINDOW = timedelta(hours=1)
_MAX_LISTED_ROWS = 2_000

_BASELINE_DAYS = 30
_MIN_BASELINE_DAYS = 3
_UNUSUAL_FACTOR = 10
_MIN_UNUSUAL_ROWS = 1_000
_REQUESTED_ROWS = (
    sa.select(task_table.c.created_at, task_table.c.counted_rows)
    .filter_by(tenant=sa.bindparam("tenant"), owner_id=sa.bindparam("owner_id"))
    .where(task_table.c.created_at.between(sa.bindparam("since"), sa.bindparam("now")))
)


def signals_in(earlier: EarlierEvents, event: LoggedEvent) -> Iterator[Signal]:
    for rule in _RULES:
        signal = rule(earlier, event)
        if signal:
            yield signal


def _burst_kind(event: LoggedEvent) -> str | None:
    if event["type"] == events.StepUpFailed.type:
        return "failed_step_ups"
    if event["type"] != events.Denied.type or event["status"] >= 500:
        return None
    if event["route"].endswith("{ticket}") and event["status"] in (401, 404):
        return "bad_tickets"
    if event["status"] in (413, 422):
        return "refused_parameters"
    if event["status"] in (401, 403, 404) and event["code"] not in _IGNORED_DENIALS:
        return "repeated_denials"
    return None


def _subject(event: LoggedEvent) -> str:
    return subject_of(event["tenant"], event["account_id"], event["ip"])


def _seqs(found: Iterable[LoggedEvent]) -> list[int]:
    return [event["seq"] for event in found]


def _paging_through(earlier: EarlierEvents, event: LoggedEvent) -> Signal | None:
    if event["type"] != events.ListRead.type:
        return None
    at = datetime.fromisoformat(event["at"])
    usage = ListUsage(event["tenant"], event["account_id"])
    rows = usage.rows_between(earlier.connection, at - _PAGING_WINDOW, at)
    if rows <= _MAX_LISTED_ROWS:
        return None
    message = Message("signal.paging_through", rows=rows)
    pages = earlier.alike(event, _PAGING_WINDOW)
    return Signal("paging_through", _subject(event), message, _seqs(pages))


def _burst(earlier: EarlierEvents, event: LoggedEvent) -> Signal | None:
    kind = _burst_kind(event)
    if kind is None:
        return None
    recent = earlier.alike(event, _BURST_WINDOW)
    subject = _subject(event)
    threshold = _BURST_THRESHOLDS[kind]
    same = (one for one in recent if _burst_kind(one) == kind and _subject(one) == subject)
    evidence = _seqs(islice(same, threshold))
    if len(evidence) < threshold:
        return None
    message = Message(f"signal.{kind}", count=threshold)
    return Signal(kind, subject, message, evidence, quiet_for=_BURST_QUIET)


def _flood(earlier: EarlierEvents, event: LoggedEvent) -> Signal | None:
    if event["type"] != events.DenialsSummed.type:
        return None
    message = Message("signal.flood", count=event["count"])
    return Signal("flood", _subject(event), message, [event["seq"]], quiet_for=_BURST_QUIET)


def _never_downloaded(earlier: EarlierEvents, event: LoggedEvent) -> Signal | None:
    if event["type"] != events.ExportExpired.type or event["downloaded"] or not event["sha256"]:
        return None
    story = earlier.of_task(event)
    if any(one.get("destination") for one in story):  # Its owner could not download it.
        return None
    message = Message("signal.never_downloaded", file=event["file_name"], rows=event["row_count"])
    return Signal("never_downloaded", event["task_id"], message, _seqs(story))


def _own_role(earlier: EarlierEvents, event: LoggedEvent) -> Signal | None:
    if not event.get("own_role") or event["before"] == event["after"]:
        return None
    message = Message("signal.own_role_changed", role=event["role_name"], scene=event["scene"])
    return Signal("own_role_changed", str(event["seq"]), message, [event["seq"]])


def _other_address(earlier: EarlierEvents, event: LoggedEvent) -> Signal | None:
    if event["type"] != events.ExportDownloaded.type:
        return None
    requests = [one for one in earlier.of_task(event) if one["type"] == events.ExportRequested.type]
    if not requests or requests[0]["ip"] == event["ip"]:
        return None
    asked = requests[0]["ip"]
    message = Message("signal.other_address", file=event["file_name"], asked=asked, got=event["ip"])
    subject = f"{event['task_id']} {event['ip']}"
    return Signal("other_address", subject, message, _seqs([*requests, event]))


def _unusual_volume(earlier: EarlierEvents, event: LoggedEvent) -> Signal | None:
    """Compare the account's rows in the last 24 hours with its baseline.

    The baseline is the median of its other days with exports. It takes a few such days to have one.
    """
    if event["type"] != events.ExportRequested.type:
        return None
    by_day = _rows_by_days_ago(earlier.connection, event)
    today = by_day.pop(0, 0)
    if len(by_day) < _MIN_BASELINE_DAYS or today < _MIN_UNUSUAL_ROWS:
        return None
    baseline = statistics.median(by_day.values())
    if today <= _UNUSUAL_FACTOR * baseline:
        return None
    message = Message("signal.unusual_volume", rows=today, habit=round(baseline))
    return Signal("unusual_volume", _subject(event), message, _seqs(earlier.alike(event, DAY)))


def _rows_by_days_ago(connection: sa.Connection, event: LoggedEvent) -> Counter[int]:
    # An event's time is cut to milliseconds. Round it up, to include the event's own task.
    now = datetime.fromisoformat(event["at"]) + timedelta(milliseconds=1)
    parameters = {
        "tenant": tenant_key(event["tenant"]),
        "owner_id": event["account_id"],
        "since": now - _BASELINE_DAYS * DAY,
        "now": now,
    }
    by_day: Counter[int] = Counter()
    for created_at, rows in connection.execute(_REQUESTED_ROWS, parameters):
        by_day[(now - created_at) // DAY] += rows
    return by_day


def _log_restored(earlier: EarlierEvents, event: LoggedEvent) -> Signal | None:
    if event["type"] != events.LogRestored.type:
        return None
    message = Message("signal.log_restored", reason=event["reason"])
    return Signal("log_restored", event["trace_id"], message, [event["seq"]])


_RULES: list[Callable[[EarlierEvents, LoggedEvent], Signal | None]] = [
    _burst,
    _paging_through,
    _flood,
    _never_downloaded,
    _own_role,
    _other_address,
    _unusual_volume,
    _log_restored,
]
