"""Searching the audit log. Every event that is found is checked before it is given out."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import sqlalchemy as sa

from exportgate.audit.checked import CheckedEvent, events_numbered, first_bad_among
from exportgate.audit.events import Actor, AuditRead
from exportgate.audit.log import AuditLog, audit_event
from exportgate.identity import Caller, Permission
from exportgate.keys import Keys
from exportgate.state import State, tenant_key

_MAX_STORY_EVENTS = 2_000

# A search walks the index of the first of these columns that it names. SQLite has no statistics
# here, so left to itself it might walk a quarter of the log to find one task.
_MOST_SELECTIVE_FIRST = (
    "seq",
    "task_id",
    "trace_id",
    "sha256",
    "content_sha256",
    "account_id",
    "type",
    "scene",
)

_events = audit_event.c


@dataclass(frozen=True)
class Match:
    """Conditions that an event must all meet."""

    equal: Mapping[str, str | int | None]
    """By column."""
    in_text: tuple[str, str] | None = None
    """A member that has no column, and its value in lower case."""
    between: tuple[int, int] | None = None
    """The first and the last number that the event can have."""


@dataclass(frozen=True, kw_only=True)
class Search:
    all_of: Sequence[Sequence[Match]] = ()
    """An event must fit one match of each list."""
    since: str | None = None
    until: str | None = None
    """Events at this time and later are left out."""
    cursor: int | None = None
    """The page begins after the event with this number."""
    newest_first: bool = False
    limit: int = 100
    except_trace_id: str | None = None
    """That of the search's own event. Otherwise paging through the log would never end."""


def matches_of_hash(sha256: str) -> list[Match]:
    """An encrypted file is also found by the hash of its content."""
    return [Match({"sha256": sha256}), Match({"content_sha256": sha256})]


@dataclass(frozen=True, kw_only=True)
class AuditReader:
    state: State
    log: AuditLog
    keys: Keys
    report_tampering: Callable[[int], None]
    report_unknown_key: Callable[[], None]

    def record_reading(self, caller: Caller, what: dict[str, Any]) -> None:
        """The log holds personal data, so reading it needs a permission and is itself recorded."""
        caller.account.require(Permission.READ_AUDIT)
        with self.state.writing() as connection:
            self.log.append(connection, Actor.of(caller), AuditRead(search=what))

    def search(self, tenant: str | None, search: Search) -> list[CheckedEvent]:
        with self.state.reading() as connection:
            seqs = _find(connection, tenant_key(tenant), search)
        events = self.numbered(tenant, seqs)
        return events[::-1] if search.newest_first else events

    def story(self, tenant: str | None, trace_or_task_id: str) -> list[CheckedEvent]:
        """All events about one export: its step-up, its own, and others' attempts on its task."""
        related = [Match({"trace_id": trace_or_task_id}), Match({"task_id": trace_or_task_id})]
        found = self.search(tenant, Search(all_of=[related], limit=_MAX_STORY_EVENTS))
        first = next((event.members for event in found if event.is_intact), None)
        if first is None:
            return found
        related.append(Match({"trace_id": first["trace_id"]}))
        if first.get("task_id"):
            related.append(Match({"task_id": first["task_id"]}))
        if first.get("step_up"):
            related.append(Match({"trace_id": first["step_up"]["trace_id"]}))
        return self.search(tenant, Search(all_of=[related], limit=_MAX_STORY_EVENTS))

    def numbered(self, tenant: str | None, seqs: Collection[int]) -> list[CheckedEvent]:
        """The tenant's events among these, oldest first."""
        with self.state.reading() as connection:
            found = events_numbered(connection, self.keys, seqs)
            events = [event for event in found if event.row.tenant == tenant_key(tenant)]
            first_bad = first_bad_among(connection, events)
        if first_bad:
            self.report_tampering(first_bad)
        elif not all(event.is_intact for event in events):
            self.report_unknown_key()
        return events


def _find(connection: sa.Connection, tenant: str, search: Search) -> list[int]:
    """The numbers of one page. Each combination of matches is a statement with its own index."""
    page = sa.select(_events.seq).where(_events.tenant == tenant)
    page = page.where(*_in_period(connection, tenant, search))
    if search.except_trace_id:
        page = page.where(_events.trace_id.is_distinct_from(search.except_trace_id))
    if search.cursor is not None:
        is_past = (
            _events.seq < search.cursor if search.newest_first else _events.seq > search.cursor
        )
        page = page.where(is_past)
    page = page.order_by(_events.seq.desc() if search.newest_first else _events.seq)
    seqs: set[int] = set()
    for matches in product(*search.all_of):
        seqs.update(connection.scalars(page.where(*_conditions(matches)).limit(search.limit)))
    return sorted(seqs, reverse=search.newest_first)[: search.limit]


def _in_period(connection: sa.Connection, tenant: str, search: Search) -> list[Any]:
    """Times mostly rise with numbers. So the period's range of numbers narrows any other index."""

    def bounds(at: sa.ColumnElement[str]) -> list[sa.ColumnElement[bool]]:
        since = [at >= search.since] if search.since else []
        until = [at < search.until] if search.until else []
        return since + until

    if not (search.since or search.until):
        return []
    seq = _events.seq + 0  # This keeps the database on the index of times.
    ends = sa.select(sa.func.min(seq), sa.func.max(seq)).where(_events.tenant == tenant)
    first, last = connection.execute(ends.where(*bounds(_events.at))).one()
    return [_events.seq.between(first or 1, last or 0), *bounds(_unindexed(_events.at))]


def _conditions(matches: Iterable[Match]) -> list[sa.ColumnElement[bool]]:
    conditions: list[sa.ColumnElement[bool]] = []
    pairs: list[tuple[str, Any]] = []
    for match in matches:
        pairs += match.equal.items()
        if match.between:
            conditions.append(_events.seq.between(*match.between))
        if match.in_text:
            member, value = match.in_text
            as_stored = f'"{member}":{json.dumps(value, ensure_ascii=False)}'
            conditions.append(sa.func.lower(_events.body).contains(as_stored, autoescape=True))
    pairs.sort(key=lambda pair: _MOST_SELECTIVE_FIRST.index(pair[0]))
    for place, (name, value) in enumerate(pairs):
        column = _events[name] if place == 0 else _unindexed(_events[name])
        conditions.append(column == value)
    return conditions


def _unindexed(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    return column.concat(sa.literal_column("''"))
