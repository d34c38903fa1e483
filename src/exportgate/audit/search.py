"""Reading the log. It holds personal data, so that needs a permission and is itself recorded."""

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

_LONGEST_STORY = 2_000

_events = audit_event.c


@dataclass(frozen=True)
class Search:
    """Events whose members equal those in `equal`, from `since` and before `until`, past the event `cursor`."""

    equal: dict[str, str]
    since: datetime | None = None
    until: datetime | None = None
    cursor: int | None = None
    newest_first: bool = False
    limit: int = 100

    def statement(self, tenant: str | None) -> sa.Select[Any]:
        found = _of_tenant(tenant)
        for name, value in self.equal.items():
            # An encrypted file is found by the hash of what is inside it too.
            names = (name, "content_sha256") if name == "sha256" else (name,)
            found = found.where(
                _events.seq.in_(_any_of(tenant, dict.fromkeys(names, value)))
                if len(names) > 1
                else _events[name] == value
            )
        if self.since:
            found = found.where(_events.at >= timestamp(self.since))
        if self.until:
            found = found.where(_events.at < timestamp(self.until))
        # Each search walks one index in its own order: that of the time, or else that of a member and the number.
        order = (
            (_events.at, _events.seq)
            if (self.since or self.until) and not self.equal
            else (_events.seq,)
        )
        if self.cursor is not None:
            last = audit_event.alias()
            place = sa.tuple_(
                *(
                    sa.select(last.c[part.name]).filter_by(seq=self.cursor).scalar_subquery()
                    for part in order
                )
            )
            found = found.where(
                sa.tuple_(*order) < place if self.newest_first else sa.tuple_(*order) > place
            )
        return found.order_by(
            *(part.desc() if self.newest_first else part for part in order)
        ).limit(self.limit)

    def described(self) -> dict[str, Any]:
        bounds = {
            name: timestamp(bound)
            for name, bound in (("since", self.since), ("until", self.until))
            if bound
        }
        return {**self.equal, **bounds, "cursor": self.cursor}


@dataclass(frozen=True)
class AuditReader:
    state: State
    log: AuditLog

    def search(self, caller: Caller, search: Search) -> list[dict[str, Any]]:
        self.record_reading(caller, search.described())
        return self._read(search.statement(caller.account.tenant), but=caller)

    def timeline(self, caller: Caller, trace_or_task_id: str) -> list[dict[str, Any]]:
        self.record_reading(caller, {"timeline": trace_or_task_id})
        if not (story := self.story(caller.account.tenant, trace_or_task_id)):
            raise problems.STORY_NOT_FOUND()
        return story

    def story(self, tenant: str | None, trace_or_task_id: str) -> list[dict[str, Any]]:
        """All about one export: its step-up, its own events, and whatever anyone else tried with its task."""
        either = _any_of(tenant, dict.fromkeys(["trace_id", "task_id"], trace_or_task_id))
        start = _of_tenant(tenant).where(_events.seq.in_(either)).order_by(_events.seq).limit(1)
        if not (found := self._read(start)):
            return []
        first = found[0]
        related = [_events.trace_id == first["trace_id"]]
        if task_id := first.get("task_id"):
            related.append(_events.task_id == task_id)
        if step_up := first.get("step_up"):
            related.append(_events.trace_id == step_up["trace_id"])
        seqs = sa.union(*(_seqs(tenant).where(condition) for condition in related))
        return self._read(
            _of_tenant(tenant)
            .where(_events.seq.in_(seqs))
            .order_by(_events.seq)
            .limit(_LONGEST_STORY)
        )

    def record_reading(self, caller: Caller, what: dict[str, Any]) -> None:
        caller.account.require(Permission.READ_AUDIT)
        with self.state.writing() as connection:
            self.log.append(connection, Actor.of(caller), AuditRead(search=what))

    def _read(self, statement: sa.Select[Any], but: Caller | None = None) -> list[dict[str, Any]]:
        """Without the record of this very reading, or paging through the log would never end."""
        if but is not None:
            statement = statement.where(_events.trace_id != but.origin.trace_id)
        with self.state.reading() as connection:
            return [
                {**json.loads(row.body), "hash": row.hash} for row in connection.execute(statement)
            ]


def _of_tenant(tenant: str | None) -> sa.Select[Any]:
    return sa.select(_events.body, _events.hash).filter_by(tenant=tenant_key(tenant))


def _seqs(tenant: str | None) -> sa.Select[Any]:
    return sa.select(_events.seq).filter_by(tenant=tenant_key(tenant)).correlate(None)


def _any_of(tenant: str | None, members: dict[str, str]) -> sa.CompoundSelect[Any]:
    """A union, since each part then uses its own index on every database."""
    return sa.union(
        *(_seqs(tenant).where(_events[name] == value) for name, value in members.items())
    )
