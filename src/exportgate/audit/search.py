"""Reading the log. It holds personal data, so that needs a permission and is itself recorded."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import Actor, AuditRead
from exportgate.audit.log import AuditLog, audit_event
from exportgate.clock import timestamp
from exportgate.identity import Caller, Permission
from exportgate.state import State, tenant_key


@dataclass(frozen=True)
class Search:
    """Events whose members equal those in `equal`, from `since` and before `until`, after the event `after`."""

    equal: dict[str, str]
    since: datetime | None = None
    until: datetime | None = None
    after: int = 0
    limit: int = 100

    def statement(self, tenant: str | None) -> sa.Select[Any]:
        events = audit_event.c
        found = sa.select(events.body, events.hash).filter_by(tenant=tenant_key(tenant), **self.equal)
        if self.since:
            found = found.where(events.at >= timestamp(self.since))
        if self.until:
            found = found.where(events.at < timestamp(self.until))
        return found.where(events.seq > self.after).order_by(events.seq).limit(self.limit)

    def described(self) -> dict[str, Any]:
        bounds = {name: timestamp(bound) for name, bound in (("since", self.since), ("until", self.until)) if bound}
        return {**self.equal, **bounds, "after": self.after}


class AuditReader:
    def __init__(self, state: State, log: AuditLog) -> None:
        self._state = state
        self._log = log

    def search(self, caller: Caller, search: Search) -> list[dict[str, Any]]:
        """The tenant's matching events, oldest first."""
        caller.account.require(Permission.READ_AUDIT)
        with self._state.reading() as connection:
            rows = connection.execute(search.statement(caller.account.tenant)).all()
        with self._state.writing() as connection:
            self._log.append(connection, Actor.of(caller), AuditRead(search=search.described()))
        return [{**json.loads(row.body), "hash": row.hash} for row in rows]
