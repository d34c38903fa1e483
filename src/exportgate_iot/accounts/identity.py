"""The platform's accounts, as the engine asks for them."""

import sqlalchemy as sa

from exportgate import ALL, Account, Caller, Identity, In, Permission, Role, Scope, Viewer
from exportgate_iot import problems
from exportgate_iot.accounts.logins import ACTIVE, Logins
from exportgate_iot.accounts.roles import effective_roles, permissions_of
from exportgate_iot.constants import AccountKind
from exportgate_iot.database import Database
from exportgate_iot.tables.people import (
    account,
    account_role,
    role,
    role_permission,
    shop,
    shop_role,
)

SEE_WECOM_SYNC = "wecom:view"

# These permissions cover all shops, so no role can give them to an agent.
_STAFF_ONLY = {*Permission, SEE_WECOM_SYNC}


def view_permission(scene: str) -> str:
    """Name the permission that opens the scene's list, and with it the export."""
    return f"{scene}:view"


def voucher_permission(scene: str) -> str:
    return f"{scene}:voucher"


def is_staff(who: Viewer | Account) -> bool:
    return who.attributes.get("kind") in (AccountKind.SUPER_ADMIN, AccountKind.PLATFORM)


class PlatformIdentity(Identity):
    def __init__(self, database: Database, logins: Logins) -> None:
        self._database = database
        self._logins = logins

    def authenticate(self, token: str) -> Account | None:
        with self._database.reading() as connection:
            account_id = self._logins.account_id(connection, token)
        if account_id is None:
            return None
        return self.account(str(account_id), tenant=None)

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        query = account.select().where(ACTIVE, account.c.id == int(account_id))
        with self._database.reading() as connection:
            found = connection.execute(query).first()
            if found is None:
                return None
            roles = effective_roles(connection, found)
            permissions = permissions_of(connection, roles)
            shop_id = None
            shop_ids = None
            if found.kind == AccountKind.AGENT and found.shop_id is not None:
                shop_id = found.shop_id
                shop_ids = _shop_tree(connection, shop_id)
        if found.kind == AccountKind.AGENT:
            permissions -= _STAFF_ONLY
        elif found.kind not in (AccountKind.SUPER_ADMIN, AccountKind.PLATFORM):
            permissions = set()
        return Account(
            str(found.id),
            found.real_name,
            login=found.username,
            roles=[str(role_id) for role_id in roles],
            permissions=permissions,
            super_admin=found.kind == AccountKind.SUPER_ADMIN,
            email=found.email,
            phone=found.phone,
            attributes={"kind": found.kind, "shop_id": shop_id, "shop_ids": shop_ids},
        )

    def scope(self, account: Account, scene: str) -> Scope:
        if is_staff(account):
            return ALL
        if account.attributes["shop_id"] is None:
            raise problems.AGENT_WITHOUT_SHOP()
        return In("shop", account.attributes["shop_ids"])

    def manageable_roles(self, account: Account) -> list[Role]:
        with self._database.reading() as connection:
            roles = connection.execute(role.select().filter_by(deleted_at=None).order_by(role.c.id))
            return [Role(str(found.id), found.name) for found in roles]

    def holders(self, permission: str, tenant: str | None) -> list[Account]:
        roles = sa.select(role_permission.c.role_id).filter_by(permission=permission)
        assigned = sa.select(account_role.c.account_id).where(account_role.c.role_id.in_(roles))
        shops = sa.select(shop_role.c.shop_id).where(shop_role.c.role_id.in_(roles))
        candidates = sa.select(account.c.id).where(
            (account.c.kind == AccountKind.SUPER_ADMIN)
            | account.c.id.in_(assigned)
            | account.c.shop_id.in_(shops)
        )
        with self._database.reading() as connection:
            candidate_ids = connection.scalars(candidates).all()
        # The query finds too many. Only `effective_roles` knows which assignments are in force.
        holders = []
        for account_id in candidate_ids:
            found = self.account(str(account_id), tenant)
            if found is not None and found.can(permission):
                holders.append(found)
        return holders

    def check_password(self, caller: Caller, password: str) -> bool:
        query = sa.select(account.c.password_hash).filter_by(id=int(caller.account.id))
        with self._database.reading() as connection:
            password_hash = connection.execute(query).scalar_one()
        return self._logins.matches(password, password_hash)


def _shop_tree(connection: sa.Connection, shop_id: int) -> list[int]:
    """Return the ids of the shop and of the undeleted shops below it (`ScopeShopIDs`)."""
    shops = sa.select(shop.c.id, shop.c.deleted_at)
    tree = shops.filter_by(id=shop_id, deleted_at=None).cte(recursive=True)
    # UNION drops duplicates, so the recursion ends even if the parents form a cycle.
    tree = tree.union(shops.where(shop.c.parent_id == tree.c.id))
    return sorted(connection.scalars(sa.select(tree.c.id).where(tree.c.deleted_at.is_(None))))
