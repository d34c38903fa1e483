"""Who can export which fields, for an auditor."""

from dataclasses import dataclass

from exportgate.access.grant_log import Grant
from exportgate.access.grants import Grants
from exportgate.access.planner import can_access
from exportgate.identity import Account, Identity, asking_host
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
        """Report on each scene that the tenant can use."""
        grants = sorted(self.grants.of_tenant(tenant).items())
        report = []
        for scene in self.scenes:
            if not scene.serves_tenant(tenant):
                continue
            by_role = {role: grant for (role, name), grant in grants if name == scene.name}
            access = SceneAccess(
                scene=scene.name,
                label=scene.label,
                roles=_roles_with_access(scene, by_role),
                accounts=self._accounts_with_access(scene, tenant, by_role),
            )
            report.append(access)
        return report

    def _accounts_with_access(
        self, scene: Scene, tenant: str | None, by_role: dict[str, Grant]
    ) -> list[AccountAccess] | None:
        with asking_host():
            holders = self.identity.holders(scene.permission, tenant)
        if holders is None:
            return None
        accounts = []
        for account in holders:
            # The host's list is checked again, with the rule that a request would meet.
            if account.tenant != tenant or not can_access(account, scene):
                continue
            field_keys = self._field_keys_of(account, scene, by_role)
            if field_keys:
                access = AccountAccess(
                    account_id=account.id,
                    name=account.name,
                    super_admin=bool(account.super_admin),
                    field_keys=field_keys,
                )
                accounts.append(access)
        return accounts

    def _field_keys_of(
        self, account: Account, scene: Scene, by_role: dict[str, Grant]
    ) -> list[str]:
        with asking_host():
            roles = self.identity.roles_in(account, scene.name)
        if account.super_admin:
            return list(scene.resolve(scene.catalogue))
        granted: set[str] = set()
        for role in roles:
            if role in by_role:
                granted |= by_role[role].field_keys
        return list(scene.resolve(granted))


def _roles_with_access(scene: Scene, by_role: dict[str, Grant]) -> list[RoleAccess]:
    roles = []
    for role_id, grant in by_role.items():
        field_keys = list(scene.resolve(grant.field_keys))
        if field_keys:
            roles.append(RoleAccess(role_id, field_keys, grant.max_rows))
    return roles
