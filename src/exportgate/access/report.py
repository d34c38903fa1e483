"""Who can export which fields, for an auditor."""

from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.access.admission import can_access
from exportgate.access.caps import cap_table
from exportgate.access.grants import grant
from exportgate.identity import Identity, asking_host
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.state import State, tenant_key


@dataclass(frozen=True)
class RoleAccess:
    role_id: str
    field_keys: list[str]
    max_rows: int | None


@dataclass(frozen=True)
class AccountAccess:
    account_id: str
    name: str
    super_admin: bool
    field_keys: list[str]


@dataclass(frozen=True)
class SceneAccess:
    scene: str
    label: str
    roles: list[RoleAccess]
    accounts: list[AccountAccess] | None
    """None if the host cannot list its accounts."""


@dataclass(frozen=True)
class AccessReport:
    state: State
    scenes: Registry
    identity: Identity

    def of(self, tenant: str | None) -> list[SceneAccess]:
        return [self._of_scene(scene, tenant) for scene in self.scenes if scene.serves_tenant(tenant)]

    def _of_scene(self, scene: Scene, tenant: str | None) -> SceneAccess:
        place = {"tenant": tenant_key(tenant), "scene": scene.name}
        held: dict[str, set[str]] = {}
        with self.state.reading() as connection:
            for row in connection.execute(grant.select().filter_by(deleted_at=None, **place).order_by(grant.c.role_id)):
                held.setdefault(row.role_id, set()).add(row.field_key)
            caps = {row.role_id: row.max_rows for row in connection.execute(sa.select(cap_table).filter_by(**place))}
        roles = [RoleAccess(role, list(scene.resolve(keys)), caps.get(role)) for role, keys in held.items()]
        with asking_host():
            holders = self.identity.holders(scene.permission, tenant)
        accounts = []
        for account in (one for one in holders or () if one.tenant == tenant and can_access(one, scene)):
            with asking_host():
                counting = self.identity.roles_in(account, scene.name)
            granted = scene.catalogue if account.super_admin else set().union(*(held.get(r, ()) for r in counting))
            if keys := list(scene.resolve(granted)):
                accounts.append(AccountAccess(account.id, account.name, bool(account.super_admin), keys))
        return SceneAccess(
            scene.name, scene.label, [role for role in roles if role.field_keys], None if holders is None else accounts
        )
