"""What the audit log says that each role was granted.

The log protects the grants. Each save writes an event that only the service can seal. A field
counts only if both the table and the newest such event have it. So a row that someone inserts into
the table grants nothing. Unlike a seal on the row, this also stops an old row that is put back.
In the same way, a grant ends at the earlier of the table's expiry and the event's.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import CapChanged, GrantsChanged, GrantsExpired
from exportgate.audit.log import audit_event, is_sealed
from exportgate.audit.records import Stored
from exportgate.keys import Keys

RoleInScene = tuple[str, str]
"""A role's id and a scene's name."""

CAP = "(cap)"
"""Stands for the cap in a set of field keys."""

EXPIRY = "(expiry)"
"""Stands for the expiry in a set of field keys."""

_EVENT_TYPES = (GrantsChanged.type, CapChanged.type, GrantsExpired.type)
_events = audit_event.c
_CHANGES_FROM = (
    sa.select(_events.seq, _events.hash, _events.body, _events.seal)
    .filter_by(tenant=sa.bindparam("tenant"))
    .where(_events.type.in_(_EVENT_TYPES), _events.seq >= sa.bindparam("seq"))
    .order_by(_events.seq)
)


@dataclass(frozen=True)
class Grant:
    """What one role holds in one scene."""

    field_keys: frozenset[str] = frozenset()
    max_rows: int | None = None
    expires_at: datetime | None = None
    """When the fields end. The cap stays, but counts only for fields that the role grants."""
    is_expired: bool = False
    """It is not stored. `Grants` sets it when it reads a grant."""

    def within(self, other: "Grant") -> "Grant":
        """Only the fields that both have, the lower cap, and the earlier expiry."""
        caps = [cap for cap in (self.max_rows, other.max_rows) if cap is not None]
        ends = [end for end in (self.expires_at, other.expires_at) if end is not None]
        return Grant(
            field_keys=self.field_keys & other.field_keys,
            max_rows=min(caps, default=None),
            expires_at=min(ends, default=None),
        )


ByRole = Mapping[RoleInScene, Grant]


@dataclass(frozen=True)
class LoggedGrant(Grant):
    last_event: Mapping[str, Any] = field(default_factory=dict)
    changed_by: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """For each key, and for `CAP` and `EXPIRY`, the last event that changed it."""
    ordered_keys: tuple[str, ...] = ()
    recorded_expiry: datetime | None = None
    """The time in the newest `grants.expired` event."""


@dataclass(frozen=True)
class LoggedGrants:
    """One tenant's grants, as of the event `seq`."""

    by_role: Mapping[RoleInScene, LoggedGrant] = field(default_factory=dict)
    seq: int = 0
    hash: str | None = None

    def of(self, role_id: str, scene: str) -> LoggedGrant:
        return self.by_role.get((role_id, scene), LoggedGrant())


class GrantLog:
    """Reads the grants from the log. It caches them, so a request reads only the newest event."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._by_tenant: dict[str, LoggedGrants] = {}

    def read(self, connection: sa.Connection, tenant: str) -> LoggedGrants:
        known = self._by_tenant.get(tenant, LoggedGrants())
        rows = connection.execute(_CHANGES_FROM, {"tenant": tenant, "seq": known.seq}).all()
        if known.seq and rows and rows[0].hash == known.hash:
            rows = rows[1:]  # The first row is the last one that the cache has.
        elif known.seq:
            # The log was truncated or restored, so its numbers may now belong to other events.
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
        """Return the event if the service wrote it at this place in the log, or else None."""
        stored = Stored(str(row.body).encode(), row.hash, seal=row.seal)
        if not is_sealed(self._keys, stored):
            return None
        event: dict[str, Any] = stored.members()
        # Only the body is sealed. The columns that selected this row could have been changed.
        if event["seq"] != row.seq or (event["tenant"] or "") != tenant:
            return None
        if event["type"] not in _EVENT_TYPES:
            return None
        return event


def _apply(by_role: dict[RoleInScene, LoggedGrant], event: dict[str, Any]) -> None:
    role_in_scene = (event["role_id"], event["scene"])
    before = by_role.get(role_in_scene, LoggedGrant())
    if event["type"] == GrantsExpired.type:
        by_role[role_in_scene] = replace(before, recorded_expiry=expiry_in(event))
        return
    if event["type"] == GrantsChanged.type:
        keys = tuple(event["after"])
        after = replace(
            before, field_keys=frozenset(keys), ordered_keys=keys, expires_at=expiry_in(event)
        )
    else:
        after = replace(before, max_rows=event["after"])
    changed = dict.fromkeys(differences(before, after), event)
    changed_by = {**before.changed_by, **changed}
    by_role[role_in_scene] = replace(after, last_event=event, changed_by=changed_by)


def expiry_in(event: Mapping[str, Any]) -> datetime | None:
    if "expires_at" not in event:
        return None
    return datetime.fromisoformat(event["expires_at"])


def differences(one: Grant, other: Grant) -> set[str]:
    """The keys that only one of them has, and `CAP` and `EXPIRY` if those differ."""
    keys = set(one.field_keys ^ other.field_keys)
    if one.max_rows != other.max_rows:
        keys.add(CAP)
    if one.expires_at != other.expires_at:
        keys.add(EXPIRY)
    return keys
