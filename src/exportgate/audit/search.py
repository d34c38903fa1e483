"""Searching the audit log.

The log holds personal data, so reading it needs a permission and is itself recorded.
"""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import Actor, AuditRead
from exportgate.audit.log import AuditLog, audit_event
from exportgate.clock import timestamp
from exportgate.errors import problems
from exportgate.identity import Caller, Permission
from exportgate.state import State, tenant_key

_MAX_STORY_EVENTS = 2_000

_events = audit_event.c


@dataclass(frozen=True)
class Search:
    """A search for events whose members equal those in `equal`.

    `since` is inclusive and `until` is exclusive. The page begins after event number `cursor`.
    """

    equal: dict[str, str]
    since: datetime | None = None
    until: datetime | None = None
    cursor: int | None = None
    newest_first: bool = False
    limit: int = 100

    def statement(self, tenant: str | None) -> sa.Select[Any]:
        query = _of_tenant(tenant)
        for name, value in self.equal.items():
            query = query.where(_member_equals(tenant, name, value))
        if self.since:
            query = query.where(_events.at >= timestamp(self.since))
        if self.until:
            query = query.where(_events.at < timestamp(self.until))
        order = self._order()
        if self.cursor is not None:
            query = query.where(self._is_past_cursor(order))
        if self.newest_first:
            order = [column.desc() for column in order]
        return query.order_by(*order).limit(self.limit)

    def described(self) -> dict[str, Any]:
        """The search as the audit log records it."""
        described: dict[str, Any] = dict(self.equal)
        if self.since:
            described["since"] = timestamp(self.since)
        if self.until:
            described["until"] = timestamp(self.until)
        described["cursor"] = self.cursor
        return described

    def _order(self) -> list[sa.ColumnElement[Any]]:
        """The order of the one index that the search walks: that of the time, or of a member."""
        if (self.since or self.until) and not self.equal:
            return [_events.at, _events.seq]
        return [_events.seq]

    def _is_past_cursor(self, order: list[sa.ColumnElement[Any]]) -> sa.ColumnElement[bool]:
        last = audit_event.alias()
        at_cursor = [
            sa.select(last.c[column.name]).filter_by(seq=self.cursor).scalar_subquery()
            for column in order
        ]
        if self.newest_first:
            return sa.tuple_(*order) < sa.tuple_(*at_cursor)
        return sa.tuple_(*order) > sa.tuple_(*at_cursor)


@dataclass(frozen=True)
class AuditReader:
    state: State
    log: AuditLog

    def search(self, caller: Caller, search: Search) -> list[dict[str, Any]]:
        self.record_reading(caller, search.described())
        return self._read(search.statement(caller.account.tenant), reader=caller)

    def timeline(self, caller: Caller, trace_or_task_id: str) -> list[dict[str, Any]]:
        self.record_reading(caller, {"timeline": trace_or_task_id})
        story = self.story(caller.account.tenant, trace_or_task_id)
        if not story:
            raise problems.STORY_NOT_FOUND()
        return story

    def story(self, tenant: str | None, trace_or_task_id: str) -> list[dict[str, Any]]:
        """All events about one export: its step-up, its own, and others' attempts on its task."""
        matching = _any_of(tenant, ["trace_id", "task_id"], trace_or_task_id)
        found = self._read(_in_order(tenant, matching).limit(1))
        if not found:
            return []
        first = found[0]
        related = [_events.trace_id == first["trace_id"]]
        if first.get("task_id"):
            related.append(_events.task_id == first["task_id"])
        if first.get("step_up"):
            related.append(_events.trace_id == first["step_up"]["trace_id"])
        seqs = sa.union(*(_seqs(tenant).where(condition) for condition in related))
        return self._read(_in_order(tenant, seqs).limit(_MAX_STORY_EVENTS))

    def record_reading(self, caller: Caller, what: dict[str, Any]) -> None:
        caller.account.require(Permission.READ_AUDIT)
        with self.state.writing() as connection:
            self.log.append(connection, Actor.of(caller), AuditRead(search=what))

    def _read(
        self, statement: sa.Select[Any], reader: Caller | None = None
    ) -> list[dict[str, Any]]:
        if reader is not None:
            # Leave out the record of this very search, or paging through the log would never end.
            statement = statement.where(_events.trace_id != reader.origin.trace_id)
        with self.state.reading() as connection:
            rows = connection.execute(statement)
            return [{**json.loads(row.body), "hash": row.hash} for row in rows]


def _of_tenant(tenant: str | None) -> sa.Select[Any]:
    return sa.select(_events.body, _events.hash).filter_by(tenant=tenant_key(tenant))


def _seqs(tenant: str | None) -> sa.Select[Any]:
    return sa.select(_events.seq).filter_by(tenant=tenant_key(tenant)).correlate(None)


def _in_order(tenant: str | None, seqs: sa.CompoundSelect[Any]) -> sa.Select[Any]:
    return _of_tenant(tenant).where(_events.seq.in_(seqs)).order_by(_events.seq)


def _member_equals(tenant: str | None, name: str, value: str) -> sa.ColumnElement[bool]:
    if name == "sha256":
        # An encrypted file is also found by the hash of its content.
        return _events.seq.in_(_any_of(tenant, ["sha256", "content_sha256"], value))
    return _events[name] == value


def _any_of(tenant: str | None, names: list[str], value: str) -> sa.CompoundSelect[Any]:
    """The numbers of the events in which any of these members has the value.

    It is a union and not an OR, so that each part uses its own index on every database.
    """
    parts = [_seqs(tenant).where(_events[name] == value) for name in names]
    return sa.union(*parts)
