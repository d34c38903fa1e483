"""What is worth a signal. Each rule looks at one event, and may look back from it."""

import json
import statistics
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import sqlalchemy as sa

from exportgate.access.list_usage import ListUsage
from exportgate.audit import events
from exportgate.audit.denials import subject_of
from exportgate.audit.log import audit_event
from exportgate.clock import timestamp
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.state import tenant_key
from exportgate.tasks.store import find_task
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import DAY

Seen = dict[str, Any]


@dataclass(frozen=True)
class Signal:
    """Another of the same kind and subject is not raised within `quiet_for`."""

    kind: str
    subject: str
    what: Message
    quiet_for: timedelta = DAY


_BURST_WITHIN, _BURST_QUIET = timedelta(minutes=10), timedelta(hours=1)
_LOOK_BACK_EVENTS = 2_000
_BURSTS = {
    "repeated_denials": 5,
    "refused_parameters": 10,
    "bad_tickets": 3,
    "failed_step_ups": 3,
}
_OWN_COUNT = {
    problems.STEP_UP_REQUIRED.code,
    problems.STEP_UP_FAILED.code,
    problems.UNAUTHENTICATED.code,
}

_PAGING_WITHIN, _MOST_LISTED_ROWS = timedelta(hours=1), 2_000
_HABIT_DAYS, _FEWEST_DAYS, _TIMES_THE_HABIT, _FEWEST_ROWS = 30, 3, 10, 1_000
_ASKED_FOR = (
    sa.select(task_table.c.created_at, task_table.c.counted_rows)
    .filter_by(tenant=sa.bindparam("tenant"), owner_id=sa.bindparam("owner_id"))
    .where(task_table.c.created_at.between(sa.bindparam("since"), sa.bindparam("now")))
)


def signals_in(connection: sa.Connection, event: Seen) -> Iterator[Signal]:
    for rule in _RULES:
        if signal := rule(connection, event):
            yield signal


def _burst_kind(event: Seen) -> str | None:
    if event["type"] == events.StepUpFailed.type:
        return "failed_step_ups"
    if event["type"] != events.Denied.type or event["status"] >= 500:
        return None
    if event["route"].endswith("{ticket}") and event["status"] in (401, 404):
        return "bad_tickets"
    if event["status"] in (413, 422):
        return "refused_parameters"
    # Being asked for step-up is routine, and so is a login that has run out.
    return (
        "repeated_denials"
        if event["status"] in (401, 403, 404) and event["code"] not in _OWN_COUNT
        else None
    )


def _subject(event: Seen) -> str:
    return subject_of(event["tenant"], event["account_id"], event["ip"])


def _recent_alike(connection: sa.Connection, event: Seen, within: timedelta) -> Iterator[Seen]:
    """The account's events of the same type, up to this one."""
    log = audit_event.c
    since = timestamp(datetime.fromisoformat(event["at"]) - within)
    alike = sa.select(log.body).filter_by(
        tenant=tenant_key(event["tenant"]), account_id=event["account_id"], type=event["type"]
    )
    recent = alike.where(log.at > since, log.at <= event["at"], log.seq <= event["seq"])
    return map(
        json.loads,
        connection.scalars(recent.order_by(log.at.desc()).limit(_LOOK_BACK_EVENTS)).all(),
    )


def _paging_through(connection: sa.Connection, event: Seen) -> Signal | None:
    if event["type"] != events.ListRead.type:
        return None
    at = datetime.fromisoformat(event["at"])
    rows = ListUsage(event["tenant"], event["account_id"]).rows_between(
        connection, at - _PAGING_WITHIN, at
    )
    if rows <= _MOST_LISTED_ROWS:
        return None
    return Signal("paging_through", _subject(event), Message("signal.paging_through", rows=rows))


def _burst(connection: sa.Connection, event: Seen) -> Signal | None:
    if (kind := _burst_kind(event)) is None:
        return None
    alike = _recent_alike(connection, event, _BURST_WITHIN)
    threshold = _BURSTS[kind]
    same = (one for one in alike if _burst_kind(one) == kind and _subject(one) == _subject(event))
    count = len(list(islice(same, threshold)))
    return (
        Signal(kind, _subject(event), Message(f"signal.{kind}", count=count), _BURST_QUIET)
        if count >= threshold
        else None
    )


def _flood(connection: sa.Connection, event: Seen) -> Signal | None:
    if event["type"] != events.DenialsSummed.type:
        return None
    return Signal(
        "flood", _subject(event), Message("signal.flood", count=event["count"]), _BURST_QUIET
    )


def _never_downloaded(connection: sa.Connection, event: Seen) -> Signal | None:
    if event["type"] != events.ExportExpired.type or event["downloaded"] or not event["sha256"]:
        return None
    return Signal(
        "never_downloaded",
        event["task_id"],
        Message("signal.never_downloaded", file=event["file_name"], rows=event["row_count"]),
    )


def _own_role(connection: sa.Connection, event: Seen) -> Signal | None:
    if not event.get("own_role") or event["before"] == event["after"]:
        return None
    return Signal(
        "own_role_changed",
        str(event["seq"]),
        Message("signal.own_role_changed", role=event["role_name"], scene=event["scene"]),
    )


def _other_address(connection: sa.Connection, event: Seen) -> Signal | None:
    task = (
        find_task(connection, event["task_id"])
        if event["type"] == events.ExportDownloaded.type
        else None
    )
    if task is None or task.ip == event["ip"]:
        return None
    return Signal(
        "other_address",
        f"{task.id} {event['ip']}",
        Message("signal.other_address", file=task.file_name, asked=task.ip, got=event["ip"]),
    )


def _unusual_volume(connection: sa.Connection, event: Seen) -> Signal | None:
    """The habit is the median of the account's other days with exports. Without a few of those there is none."""
    if event["type"] != events.ExportRequested.type:
        return None
    now = datetime.fromisoformat(event["at"]) + timedelta(milliseconds=1)
    own = {"tenant": tenant_key(event["tenant"]), "owner_id": event["account_id"]}
    by_day: Counter[int] = Counter()
    for created_at, rows in connection.execute(
        _ASKED_FOR, own | {"since": now - _HABIT_DAYS * DAY, "now": now}
    ):
        by_day[(now - created_at) // DAY] += rows
    today = by_day.pop(0, 0)
    if (
        len(by_day) < _FEWEST_DAYS
        or today < _FEWEST_ROWS
        or today <= _TIMES_THE_HABIT * (habit := statistics.median(by_day.values()))
    ):
        return None
    return Signal(
        "unusual_volume",
        _subject(event),
        Message("signal.unusual_volume", rows=today, habit=round(habit)),
    )


def _log_restored(connection: sa.Connection, event: Seen) -> Signal | None:
    if event["type"] != events.LogRestored.type:
        return None
    return Signal(
        "log_restored", event["trace_id"], Message("signal.log_restored", reason=event["reason"])
    )


_RULES: list[Callable[[sa.Connection, Seen], Signal | None]] = [
    _burst,
    _paging_through,
    _flood,
    _never_downloaded,
    _own_role,
    _other_address,
    _unusual_volume,
    _log_restored,
]
