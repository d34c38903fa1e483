"""Which role may export which field of which scene, and how many rows at once.

Grants decide columns, and never access or rows. Over a cap is a refusal, never a cut file.
"""

import hashlib
import json
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import sqlalchemy as sa
from pydantic import BeforeValidator, ConfigDict, Field, with_config

from exportgate.access.grant_log import Grant, GrantLog, LoggedGrants, RoleInScene, differences
from exportgate.access.grant_tables import confirmed, stored_grants, write_grant
from exportgate.audit.events import Actor, CapChanged, Event, GrantsChanged
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import problems, shown
from exportgate.identity import Account, Caller, Identity, Permission, Role, asking_host
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.state import State, lock, tenant_key


@dataclass(frozen=True)
class Holdings:
    """What an account's roles hold in one scene."""

    scene: Scene
    roles_by_key: Mapping[str, set[str]]
    """In catalogue order. A super admin has every key, through no role."""
    caps_by_role: Mapping[str, int]

    def cap_for(self, keys: Iterable[str]) -> int | None:
        """A field has the largest cap of the roles that grant it, and an export the least of its fields' caps."""
        least = math.inf
        for key in keys:
            plain_key = self.scene.catalogue[
                key
            ].plain_key  # Whoever has the plain value has the masked one too.
            roles = self.roles_by_key.get(key, set()) | self.roles_by_key.get(plain_key, set())
            least = min(
                least,
                max((self.caps_by_role.get(role, math.inf) for role in roles), default=math.inf),
            )
        return None if least == math.inf else int(least)


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number of rows, or null for no cap")
    return value


Cap = Annotated[Annotated[int, Field(ge=0, lt=10**12)] | None, BeforeValidator(_not_a_flag)]


@with_config(ConfigDict(revalidate_instances="always"))
@dataclass(frozen=True, kw_only=True)
class GrantChange:
    """A role's new fields in a scene, its new cap, or both."""

    role_id: str
    scene: str
    field_keys: Sequence[str] | None = None
    sets_cap: bool = False
    max_rows: Cap = None


@dataclass(frozen=True)
class RoleGrants:
    """What some roles hold."""

    roles: Sequence[Role]
    by_role: Mapping[RoleInScene, Grant]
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
            return Holdings(scene, {key: set() for key in scene.catalogue}, {})
        with asking_host():
            roles = list(self.identity.roles_in(account, scene.name))
        with self.state.reading() as connection:
            grants, _ = self._read(connection, account.tenant, roles, scene.name)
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
        with self.state.reading() as connection:
            grants, _ = self._read(connection, tenant, None)
        return grants

    def manageable_roles(self, account: Account) -> Sequence[Role]:
        account.require(Permission.MANAGE_GRANTS)
        with asking_host():
            return list(self.identity.manageable_roles(account))

    def of_roles(self, account: Account, role_id: str | None = None) -> RoleGrants:
        """Of one role, or of all that the account manages."""
        roles = self._managed(account, role_id)
        with self.state.reading() as connection:
            grants, logged = self._read(connection, account.tenant, roles)
        return RoleGrants(list(roles.values()), grants, logged.seq)

    def save(
        self, caller: Caller, change: GrantChange, versions: Collection[str] | None = None
    ) -> RoleGrants:
        """Save all of the change or nothing. With `versions`, the role's grants must still be at one of them."""
        roles = self._managed(caller.account, change.role_id)
        return self._save(caller, roles, [change], versions, from_file=False)

    def save_file(
        self,
        caller: Caller,
        changes: Sequence[GrantChange],
        versions: Collection[str] | None,
        dumped_at: int | None,
    ) -> RoleGrants:
        """As `save`, for any of the managed roles. `dumped_at` is the revision that the file was made from."""
        roles = self._managed(caller.account, None)
        return self._save(caller, roles, changes, versions, from_file=True, dumped_at=dumped_at)

    def check_file(
        self, account: Account, changes: Sequence[GrantChange], dumped_at: int | None
    ) -> None:
        """Raise what `save_file` would."""
        roles = self._managed(account, None)
        for change in changes:
            self._check(change, roles)
        with self.state.reading() as connection:
            _refuse_undoing(
                account,
                changes,
                self.grant_log.read(connection, tenant_key(account.tenant)),
                dumped_at,
            )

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
        for change in changes:
            self._check(change, roles)
        with self.state.writing() as connection:
            lock(connection, "grants", tenant_key(account.tenant))
            grants, logged = self._read(connection, account.tenant, roles)
            if versions is not None and _version_of(grants) not in versions:
                raise problems.GRANTS_STALE()
            _refuse_undoing(account, changes, logged, dumped_at)
            events: list[Event] = []
            for change in changes:
                place = (change.role_id, change.scene)
                # A cap is in the log also while the role has no row in the tables.
                before = grants.get(place, Grant(max_rows=logged.of(*place).max_rows))
                grants[place] = after = _changed(before, change)
                write_grant(
                    connection, tenant_key(account.tenant), place, after, account.id, self.clock()
                )
                events += self._events(account, roles[change.role_id], change, before, from_file)
            for event in events:
                self.log.append(connection, Actor.of(caller), event)
        return RoleGrants(list(roles.values()), grants, logged.seq)

    def _events(
        self, account: Account, role: Role, change: GrantChange, before: Grant, from_file: bool
    ) -> list[Event]:
        catalogue = self.scenes[change.scene].catalogue
        events: list[Event] = []
        sets_fields = change.field_keys is not None
        if change.field_keys is not None and not (
            change.sets_cap and set(change.field_keys) == before.field_keys
        ):
            events.append(
                GrantsChanged(
                    role_id=role.id,
                    role_name=role.name,
                    own_role=role.id in account.roles,
                    scene=change.scene,
                    from_file=from_file,
                    before=[key for key in catalogue if key in before.field_keys]
                    + sorted(before.field_keys.difference(catalogue)),
                    after=[key for key in catalogue if key in change.field_keys],
                )
            )
        if change.sets_cap and (not sets_fields or change.max_rows != before.max_rows):
            events.append(
                CapChanged(
                    role_id=role.id,
                    role_name=role.name,
                    own_role=role.id in account.roles,
                    scene=change.scene,
                    from_file=from_file,
                    before=before.max_rows,
                    after=change.max_rows,
                )
            )
        return events

    def _check(self, change: GrantChange, roles: Mapping[str, Role]) -> None:
        if change.role_id not in roles:
            raise problems.ROLE_NOT_FOUND()
        scene = self.scenes[change.scene]
        for key in change.field_keys or ():
            if key not in scene.catalogue:
                known = ", ".join(scene.catalogue)
                raise problems.UNKNOWN_FIELD(scene=shown(scene.name), field=shown(key), known=known)

    def _managed(self, account: Account, role_id: str | None) -> dict[str, Role]:
        roles = {
            role.id: role for role in self.manageable_roles(account) if role_id in (None, role.id)
        }
        if role_id is not None and not roles:
            raise problems.ROLE_NOT_FOUND()
        return roles

    def _read(
        self,
        connection: sa.Connection,
        tenant: str | None,
        roles: Collection[str] | None,
        scene: str | None = None,
    ) -> tuple[dict[RoleInScene, Grant], LoggedGrants]:
        """A save between the two statements would give a mix of its before and after, so then they are run again."""
        logged = self.grant_log.read(connection, tenant_key(tenant))
        while True:
            stored = stored_grants(connection, tenant_key(tenant), roles, scene)
            if confirmed(stored, logged) == stored:
                return stored, logged
            newest = self.grant_log.read(connection, tenant_key(tenant))
            if newest.hash == logged.hash:
                return confirmed(stored, logged), logged
            logged = newest


def _version_of(grants: Mapping[RoleInScene, Grant]) -> str:
    held = [
        [*place, sorted(grant.field_keys), grant.max_rows]
        for place, grant in grants.items()
        if grant != Grant()
    ]
    return hashlib.sha256(json.dumps(sorted(held)).encode()).hexdigest()[:32]


def _changed(grant: Grant, change: GrantChange) -> Grant:
    if change.field_keys is not None:
        grant = replace(grant, field_keys=frozenset(change.field_keys))
    if change.sets_cap:
        grant = replace(grant, max_rows=change.max_rows)
    return grant


def _refuse_undoing(
    account: Account, changes: Sequence[GrantChange], logged: LoggedGrants, dumped_at: int | None
) -> None:
    """The account's own earlier runs of `grants apply` do not count, so that a file can be edited and applied again."""
    if dumped_at is None:
        return
    for change in changes:
        before = logged.of(change.role_id, change.scene)
        for key in differences(before, _changed(before, change)).intersection(before.changed_by):
            event = before.changed_by[key]
            is_own_apply = event.get("from_file") and event["account_id"] == account.id
            if event["seq"] > dumped_at and not is_own_apply:
                raise problems.GRANTS_FILE_STALE(
                    name=event["account_name"],
                    role=shown(change.role_id),
                    scene=shown(change.scene),
                )
