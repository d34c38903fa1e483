"""Who can export which fields, and when they last did, for an auditor."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from exportgate.access.grant_log import Grant
from exportgate.access.grant_use import GrantUse, uses_of_tenant
from exportgate.access.grants import Grants
from exportgate.access.planner import can_access
from exportgate.access.suspensions import suspensions
from exportgate.clock import timestamp
from exportgate.i18n import Language, in_language
from exportgate.identity import Account, Identity, asking_host
from exportgate.keys import Keys
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.state import State


@dataclass(frozen=True, kw_only=True)
class FieldAccess:
    key: str
    label: str
    is_masked: bool
    """This key gives the values only behind their mask."""
    is_plain: bool
    """This key gives the plain values of a masked field."""


@dataclass(frozen=True, kw_only=True)
class RoleAccess:
    role_id: str
    name: str
    field_keys: list[str]
    max_rows: int | None
    expires_at: str | None
    last_used: dict[str, str]
    """By field key, when an export last had it through this role. A key without one is left out."""


@dataclass(frozen=True, kw_only=True)
class AccountAccess:
    account_id: str
    name: str
    login: str | None
    super_admin: bool
    is_suspended: bool
    field_keys: list[str]
    roles: dict[str, list[str]]
    """By field key, the ids of the account's roles that grant it."""
    last_used: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class SceneAccess:
    scene: str
    label: str
    fields: list[FieldAccess]
    roles: list[RoleAccess]
    accounts: list[AccountAccess] | None
    """None if the host cannot list its accounts."""


@dataclass(frozen=True, kw_only=True)
class AccessReport:
    state: State
    keys: Keys
    grants: Grants
    scenes: Registry
    identity: Identity

    def of(self, tenant: str | None, language: Language) -> list[SceneAccess]:
        """Report on each scene that the tenant can use."""
        grants = sorted(self.grants.of_tenant(tenant).items())
        role_names = self.grants.role_names(tenant)
        uses_by_scene = defaultdict(list)
        with self.state.reading() as connection:
            for use in uses_of_tenant(connection, tenant):
                uses_by_scene[use.scene].append(use)
        report = []
        for scene in self.scenes:
            if not scene.serves_tenant(tenant):
                continue
            by_role = {role: grant for (role, name), grant in grants if name == scene.name}
            uses = uses_by_scene[scene.name]
            accounts = self._accounts_with_access(scene, tenant, by_role, uses)
            access = SceneAccess(
                scene=scene.name,
                label=in_language(scene.label, language),
                fields=_fields_of(scene, language),
                roles=_roles_with_access(
                    scene, by_role, role_names, self._with_roles(scene, tenant, uses)
                ),
                accounts=accounts,
            )
            report.append(access)
        return report

    def _accounts_with_access(
        self, scene: Scene, tenant: str | None, by_role: dict[str, Grant], uses: list[GrantUse]
    ) -> list[AccountAccess] | None:
        with asking_host():
            holders = self.identity.holders(scene.permission, tenant)
        if holders is None:
            return None
        with self.state.reading() as connection:
            suspended = suspensions(connection, self.keys, tenant)
        uses_by_account = defaultdict(list)
        for use in uses:
            uses_by_account[use.account_id].append(use)
        accounts = []
        for account in holders:
            # The host's list is checked again, with the rule that a request would meet.
            if account.tenant != tenant or not can_access(account, scene):
                continue
            roles_by_key = self._roles_by_key(account, scene, by_role)
            if roles_by_key:
                access = AccountAccess(
                    account_id=account.id,
                    name=account.name,
                    login=account.login,
                    super_admin=bool(account.super_admin),
                    is_suspended=account.id in suspended,
                    field_keys=list(scene.resolve(roles_by_key)),
                    roles=roles_by_key,
                    last_used=_last_used(uses_by_account[account.id]),
                )
                accounts.append(access)
        return accounts

    def _with_roles(self, scene: Scene, tenant: str | None, uses: list[GrantUse]) -> list[GrantUse]:
        """A use whose roles were not recorded counts for those that its account has today."""
        roles_by_account: dict[str, list[str]] = {}
        for account_id in {use.account_id for use in uses if use.role_id is None}:
            with asking_host():
                account = self.identity.account(account_id, tenant)
                if account and not account.super_admin:
                    roles_by_account[account_id] = list(self.identity.roles_in(account, scene.name))
        return [
            replace(use, role_id=role_id)
            for use in uses
            for role_id in (
                [use.role_id] if use.role_id else roles_by_account.get(use.account_id, [])
            )
        ]

    def _roles_by_key(
        self, account: Account, scene: Scene, by_role: dict[str, Grant]
    ) -> dict[str, list[str]]:
        if account.super_admin:
            return {key: [] for key in scene.catalogue}
        with asking_host():
            roles = [
                role for role in self.identity.roles_in(account, scene.name) if role in by_role
            ]
        granting = {
            key: [role for role in roles if key in by_role[role].field_keys]
            for key in scene.catalogue
        }
        return {key: role_ids for key, role_ids in granting.items() if role_ids}


def _fields_of(scene: Scene, language: Language) -> list[FieldAccess]:
    return [
        FieldAccess(
            key=key,
            label=field.label_of(key, language),
            is_masked=field.masked and key == field.key,
            is_plain=field.masked and key == field.plain_key,
        )
        for key, field in scene.catalogue.items()
    ]


def _roles_with_access(
    scene: Scene,
    by_role: dict[str, Grant],
    names: dict[str, str],
    uses: list[GrantUse],
) -> list[RoleAccess]:
    uses_by_role = defaultdict(list)
    for use in uses:
        uses_by_role[use.role_id].append(use)
    return [
        RoleAccess(
            role_id=role_id,
            name=names.get(role_id, role_id),
            field_keys=list(scene.resolve(grant.field_keys)),
            max_rows=grant.max_rows,
            expires_at=timestamp(grant.expires_at) if grant.expires_at else None,
            last_used=_last_used(uses_by_role[role_id]),
        )
        for role_id, grant in by_role.items()
        if scene.resolve(grant.field_keys)
    ]


def _last_used(uses: Iterable[GrantUse]) -> dict[str, str]:
    return {use.key: use.at for use in sorted(uses, key=lambda use: use.at)}
