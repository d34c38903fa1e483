"""Which role may export which field of which scene, and how many rows at once.

Grants decide the columns, and never access or rows. An export over its cap is refused. It is never
cut short.
"""

import hashlib
import json
import math
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter

import sqlalchemy as sa

from exportgate.access.grant_changes import (
    Cap,
    GrantChange,
    check_expiry,
    events_for,
    refuse_stale_file,
)
from exportgate.access.grant_expiry import as_of, missing_expiry_events
from exportgate.access.grant_log import ByRole, Grant, GrantLog, LoggedGrants, RoleInScene
from exportgate.access.grant_tables import read_confirmed, tenants_with_grants, write_grant
from exportgate.audit.events import Actor, Event
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import problems, shown
from exportgate.identity import Account, Caller, Identity, Permission, Role, asking_host
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.state import State, lock, tenant_key

# Callers need `Cap` and `GrantChange` to call `Grants`, so they find them here too.
__all__ = ["Cap", "GrantChange", "Grants", "Holdings", "RoleGrants"]


@dataclass(frozen=True)
class Holdings:
    """What an account's roles hold in one scene."""

    scene: Scene
    roles_by_key: Mapping[str, set[str]]
    """In catalogue order. A super admin has every key, through no role."""
    caps_by_role: Mapping[str, int]

    def cap_for(self, keys: Iterable[str]) -> int | None:
        """Find the cap of an export, which is the lowest of its fields' caps. None is no cap."""
        lowest = min((self._cap_of_field(key) for key in keys), default=math.inf)
        return None if lowest == math.inf else int(lowest)

    def _cap_of_field(self, key: str) -> float:
        """A field has the highest cap of the roles that grant it."""
        # A role that grants the plain value grants the masked one too.
        plain_key = self.scene.catalogue[key].plain_key
        roles = self.roles_by_key.get(key, set()) | self.roles_by_key.get(plain_key, set())
        return max((self.caps_by_role.get(role, math.inf) for role in roles), default=math.inf)


@dataclass(frozen=True)
class RoleGrants:
    """What some roles hold."""

    roles: Sequence[Role]
    by_role: ByRole
    revision: int
    """The number of the audit event with the tenant's last change."""

    def of(self, role_id: str, scene: str) -> Grant:
        return self.by_role.get((role_id, scene), Grant())

    @property
    def version(self) -> str:
        """Changes whenever one of the grants does."""
        return _version_of(self.by_role)


@dataclass(frozen=True, kw_only=True)
class Grants:
    state: State
    scenes: Registry
    identity: Identity
    log: AuditLog
    grant_log: GrantLog
    clock: Clock

    def of_account(self, account: Account, scene: Scene) -> Holdings:
        """A super admin has the whole catalogue and no cap, whatever the tables hold."""
        if account.super_admin:
            return Holdings(scene, {key: set() for key in scene.catalogue}, caps_by_role={})
        with asking_host():
            roles = list(self.identity.roles_in(account, scene.name))
        with self.state.reading() as connection:
            grants, _ = self._read(connection, account.tenant, roles, scene.name)
        grants = _in_force(grants)
        roles_by_key = {}
        for key in scene.catalogue:
            granting = {role for (role, _), grant in grants.items() if key in grant.field_keys}
            if granting:
                roles_by_key[key] = granting
        caps = {
            role: grant.max_rows
            for (role, _), grant in grants.items()
            if grant.max_rows is not None
        }
        return Holdings(scene, roles_by_key, caps)

    def of_tenant(self, tenant: str | None) -> dict[RoleInScene, Grant]:
        """Read the grants that have not expired."""
        with self.state.reading() as connection:
            grants, _ = self._read(connection, tenant, roles=None)
        return _in_force(grants)

    def role_names(self, tenant: str | None) -> dict[str, str]:
        """By id, each role's name as it was when its grants were last saved."""
        with self.state.reading() as connection:
            logged = self.grant_log.read(connection, tenant_key(tenant))
        saves = [grant.last_event for grant in logged.by_role.values() if grant.last_event]
        saves.sort(key=itemgetter("seq"))
        return {event["role_id"]: event["role_name"] for event in saves}

    def manageable_roles(self, account: Account) -> Sequence[Role]:
        account.require(Permission.MANAGE_GRANTS)
        with asking_host():
            return list(self.identity.manageable_roles(account))

    def of_roles(self, account: Account, role_id: str | None = None) -> RoleGrants:
        """Read the grants of one role, or of all that the account manages."""
        roles = self._managed(account, role_id)
        with self.state.reading() as connection:
            grants, logged = self._read(connection, account.tenant, roles)
        return RoleGrants(list(roles.values()), grants, logged.seq)

    def save(
        self, caller: Caller, change: GrantChange, versions: Collection[str] | None = None
    ) -> RoleGrants:
        """Save all of the change or nothing.

        With `versions`, the role's grants must still be at one of them.
        """
        roles = self._managed(caller.account, change.role_id)
        return self._save(caller, roles, [change], versions, from_file=False)

    def save_file(
        self,
        caller: Caller,
        changes: Sequence[GrantChange],
        versions: Collection[str] | None,
        dumped_at: int | None,
    ) -> RoleGrants:
        """Like `save`, for any of the managed roles.

        `dumped_at` is the revision that the file was made from.
        """
        roles = self._managed(caller.account, role_id=None)
        return self._save(caller, roles, changes, versions, from_file=True, dumped_at=dumped_at)

    def check_file(
        self, account: Account, changes: Sequence[GrantChange], dumped_at: int | None
    ) -> None:
        """Raise what `save_file` would, and save nothing."""
        roles = self._managed(account, role_id=None)
        for change in changes:
            self._check(change, roles)
        with self.state.reading() as connection:
            grants, logged = self._read(connection, account.tenant, roles)
        refuse_stale_file(account, changes, logged, dumped_at)
        for change in changes:
            before = self._before(change, grants, logged)
            check_expiry(change, before, self.clock(), from_file=True)

    def record_expiries(self) -> None:
        """Write `grants.expired` for each grant that has expired since the last call."""
        with self.state.reading() as connection:
            tenants = tenants_with_grants(connection)
        for tenant in tenants:
            with self.state.reading() as connection:
                grants, logged = self._read(connection, tenant, roles=None)
            if not missing_expiry_events(grants, logged):
                continue
            with self.state.writing() as connection:
                lock(connection, "grants", tenant)
                grants, logged = self._read(connection, tenant, roles=None)
                self._record_expiries(connection, tenant, grants, logged)

    def _record_expiries(
        self, connection: sa.Connection, tenant: str, grants: ByRole, logged: LoggedGrants
    ) -> None:
        for event in missing_expiry_events(grants, logged):
            service = Actor(trace_id=secrets.token_hex(16), tenant=tenant or None)
            self.log.append(connection, service, event)

    def _save(
        self,
        caller: Caller,
        roles: Mapping[str, Role],
        changes: Sequence[GrantChange],
        versions: Collection[str] | None,
        *,
        from_file: bool,
        dumped_at: int | None = None,
    ) -> RoleGrants:
        account = caller.account
        tenant = tenant_key(account.tenant)
        for change in changes:
            self._check(change, roles)
        with self.state.writing() as connection:
            lock(connection, "grants", tenant)
            grants, logged = self._read(connection, account.tenant, roles)
            if versions is not None and _version_of(grants) not in versions:
                raise problems.GRANTS_STALE()
            refuse_stale_file(account, changes, logged, dumped_at)
            events: list[Event] = []
            old_grants = dict(grants)
            for change in changes:
                place = (change.role_id, change.scene)
                before = self._before(change, grants, logged)
                check_expiry(change, before, self.clock(), from_file=from_file)
                after = as_of(self.clock(), change.applied_to(before), logged.of(*place))
                grants[place] = after
                write_grant(connection, tenant, place, after, by=account.id, now=self.clock())
                events += events_for(
                    change,
                    before=before,
                    scene=self.scenes[change.scene],
                    role=roles[change.role_id],
                    account=account,
                    from_file=from_file,
                )
            # The save may replace an expired grant that the periodic job has not seen yet.
            self._record_expiries(connection, tenant, old_grants, logged)
            for event in events:
                self.log.append(connection, Actor.of(caller), event)
        return RoleGrants(list(roles.values()), grants, logged.seq)

    def _before(self, change: GrantChange, grants: ByRole, logged: LoggedGrants) -> Grant:
        """A cap or an expiry is in the log also while the role has no row in the tables."""
        place = (change.role_id, change.scene)
        if place in grants:
            return grants[place]
        return as_of(self.clock(), Grant().within(logged.of(*place)), logged.of(*place))

    def _check(self, change: GrantChange, roles: Mapping[str, Role]) -> None:
        if change.role_id not in roles:
            raise problems.ROLE_NOT_FOUND()
        scene = self.scenes[change.scene]
        for key in change.field_keys or ():
            if key not in scene.catalogue:
                known = ", ".join(scene.catalogue)
                raise problems.UNKNOWN_FIELD(scene=shown(scene.name), field=shown(key), known=known)

    def _managed(self, account: Account, role_id: str | None) -> dict[str, Role]:
        """Find the one role, or all roles, that the account manages, by id."""
        roles = {role.id: role for role in self.manageable_roles(account)}
        if role_id is None:
            return roles
        if role_id not in roles:
            raise problems.ROLE_NOT_FOUND()
        return {role_id: roles[role_id]}

    def _read(
        self,
        connection: sa.Connection,
        tenant: str | None,
        roles: Collection[str] | None,
        scene: str | None = None,
    ) -> tuple[dict[RoleInScene, Grant], LoggedGrants]:
        """Read the grants as they stand now, with those that have expired."""
        grants, logged = read_confirmed(
            connection, self.grant_log, tenant_key(tenant), roles, scene
        )
        now = self.clock()
        current = {place: as_of(now, grant, logged.of(*place)) for place, grant in grants.items()}
        return current, logged


def _in_force(grants: ByRole) -> dict[RoleInScene, Grant]:
    return {place: grant for place, grant in grants.items() if not grant.is_expired}


def _version_of(grants: ByRole) -> str:
    held = [
        [*place, sorted(grant.field_keys), grant.max_rows, _expiry_of(grant)]
        for place, grant in grants.items()
        if grant != Grant()
    ]
    return hashlib.sha256(json.dumps(sorted(held)).encode()).hexdigest()[:32]


def _expiry_of(grant: Grant) -> float | None:
    return grant.expires_at.timestamp() if grant.expires_at else None
