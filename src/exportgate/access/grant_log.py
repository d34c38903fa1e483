"""What the audit log says that each role was granted.

The log is the seal on the grants. Each save writes an event that only the service can seal, and a
field counts only if both the table and the newest such event have it. So a row that someone inserts
into the table gives nothing. Unlike a seal on the row, this also holds against an old row that is put back.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import CapChanged, GrantsChanged
from exportgate.audit.log import audit_event, is_sealed
from exportgate.audit.records import Stored
from exportgate.keys import Keys

RoleInScene = tuple[str, str]
"""A role's id and a scene's name."""

CAP = "(cap)"

_events = audit_event.c
_CHANGES_FROM = (
    sa.select(_events.seq, _events.hash, _events.body, _events.seal)
    .filter_by(tenant=sa.bindparam("tenant"))
    .where(
        _events.type.in_([GrantsChanged.type, CapChanged.type]), _events.seq >= sa.bindparam("seq")
    )
    .order_by(_events.seq)
)


@dataclass(frozen=True)
class Grant:
    """What one role holds in one scene."""

    field_keys: frozenset[str] = frozenset()
    max_rows: int | None = None

    def within(self, other: "Grant") -> "Grant":
        """Only the fields that both have, and the lower cap."""
        caps = [cap for cap in (self.max_rows, other.max_rows) if cap is not None]
        return Grant(self.field_keys & other.field_keys, min(caps, default=None))


@dataclass(frozen=True)
class LoggedGrant(Grant):
    last_event: Mapping[str, Any] = field(default_factory=dict)
    changed_by: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each key, and for `CAP`, the last event that changed it."""


@dataclass(frozen=True)
class LoggedGrants:
    """One tenant's, as of the event `seq`."""

    by_role: Mapping[RoleInScene, LoggedGrant] = field(default_factory=dict)
    seq: int = 0
    hash: str | None = None

    def of(self, role_id: str, scene: str) -> LoggedGrant:
        return self.by_role.get((role_id, scene), LoggedGrant())


class GrantLog:
    """It remembers what it has read, so that a request reads only the newest event."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._by_tenant: dict[str, LoggedGrants] = {}

    def read(self, connection: sa.Connection, tenant: str) -> LoggedGrants:
        known = self._by_tenant.get(tenant, LoggedGrants())
        rows = connection.execute(_CHANGES_FROM, {"tenant": tenant, "seq": known.seq}).all()
        if known.seq and rows and rows[0].hash == known.hash:
            rows = rows[1:]
        elif known.seq:  # The log was cut or restored, and its numbers are in use again.
            known = LoggedGrants()
            rows = connection.execute(_CHANGES_FROM, {"tenant": tenant, "seq": 0}).all()
        if not rows:
            return known
        by_role = dict(known.by_role)
        for row in rows:
            event = self._sealed_event(row, tenant)
            if event is not None:
                _apply(by_role, event)
        logged = LoggedGrants(by_role, rows[-1].seq, rows[-1].hash)
        self._by_tenant[tenant] = logged
        return logged

    def _sealed_event(self, row: sa.Row[*tuple[Any, ...]], tenant: str) -> dict[str, Any] | None:
        """None unless the service wrote this event, at this place in the log."""
        stored = Stored(str(row.body).encode(), row.hash, seal=row.seal)
        if not is_sealed(self._keys, stored):
            return None
        event: dict[str, Any] = stored.members()
        is_in_place = event["seq"] == row.seq and (event["tenant"] or "") == tenant
        return (
            event
            if is_in_place and event["type"] in (GrantsChanged.type, CapChanged.type)
            else None
        )


def _apply(by_role: dict[RoleInScene, LoggedGrant], event: dict[str, Any]) -> None:
    place = (event["role_id"], event["scene"])
    before = by_role.get(place, LoggedGrant())
    if event["type"] == GrantsChanged.type:
        after = replace(before, field_keys=frozenset(event["after"]))
    else:
        after = replace(before, max_rows=event["after"])
    changed = dict.fromkeys(differences(before, after), event)
    by_role[place] = replace(after, last_event=event, changed_by={**before.changed_by, **changed})


def differences(one: Grant, other: Grant) -> set[str]:
    """The keys that only one of them has, and `CAP` if their caps differ."""
    keys = set(one.field_keys ^ other.field_keys)
    return keys if one.max_rows == other.max_rows else keys | {CAP}
