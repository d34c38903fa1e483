"""Who can export which fields, for an auditor."""

from dataclasses import dataclass

from exportgate.access.grant_log import Grant
from exportgate.access.grants import Grants
from exportgate.access.planner import can_access
from exportgate.identity import Identity, asking_host
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene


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
    grants: Grants
    scenes: Registry
    identity: Identity

    def of(self, tenant: str | None) -> list[SceneAccess]:
        grants = sorted(self.grants.of_tenant(tenant).items())
        return [
            self._of_scene(
                scene, tenant, {role: grant for (role, name), grant in grants if name == scene.name}
            )
            for scene in self.scenes
            if scene.serves_tenant(tenant)
        ]

    def _of_scene(self, scene: Scene, tenant: str | None, grants: dict[str, Grant]) -> SceneAccess:
        held = {role: grant.field_keys for role, grant in grants.items()}
        roles = [
            RoleAccess(role, list(scene.resolve(held[role])), grant.max_rows)
            for role, grant in grants.items()
        ]
        with asking_host():
            holders = self.identity.holders(scene.permission, tenant)
        accounts = []
        for account in (
            one for one in holders or () if one.tenant == tenant and can_access(one, scene)
        ):
            with asking_host():
                counting = self.identity.roles_in(account, scene.name)
            granted = (
                scene.catalogue
                if account.super_admin
                else set().union(*(held.get(r, ()) for r in counting))
            )
            if keys := list(scene.resolve(granted)):
                accounts.append(
                    AccountAccess(account.id, account.name, bool(account.super_admin), keys)
                )
        return SceneAccess(
            scene.name,
            scene.label,
            [role for role in roles if role.field_keys],
            None if holders is None else accounts,
        )
