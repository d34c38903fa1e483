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

# These reach across all shops, so no role can give them to an agent.
_STAFF_ONLY = {*Permission, SEE_WECOM_SYNC}


def view_permission(scene: str) -> str:
    """It opens the scene's list, and with it the export."""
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
        return None if account_id is None else self.account(str(account_id), None)

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        with self._database.reading() as connection:
            found = connection.execute(
                account.select().where(ACTIVE, account.c.id == int(account_id))
            ).first()
            if found is None:
                return None
            roles = effective_roles(connection, found)
            permissions = permissions_of(connection, roles)
            shop_id = found.shop_id if found.kind == AccountKind.AGENT else None
            shop_ids = None if shop_id is None else _shop_tree(connection, shop_id)
        if found.kind == AccountKind.AGENT:
            permissions -= _STAFF_ONLY
        elif found.kind not in (AccountKind.SUPER_ADMIN, AccountKind.PLATFORM):
            permissions = set()
        return Account(
            str(found.id),
            found.real_name,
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
        with_it = sa.select(role_permission.c.role_id).filter_by(permission=permission)
        assigned = sa.select(account_role.c.account_id).where(account_role.c.role_id.in_(with_it))
        shops = sa.select(shop_role.c.shop_id).where(shop_role.c.role_id.in_(with_it))
        likely = sa.select(account.c.id).where(
            (account.c.kind == AccountKind.SUPER_ADMIN)
            | account.c.id.in_(assigned)
            | account.c.shop_id.in_(shops)
        )
        with self._database.reading() as connection:
            ids = connection.scalars(likely).all()
        # Only the one resolver can say which of those assignments are in force.
        return [
            found
            for id_ in ids
            if (found := self.account(str(id_), tenant)) and found.can(permission)
        ]

    def check_password(self, caller: Caller, password: str) -> bool:
        with self._database.reading() as connection:
            stored = connection.execute(
                sa.select(account.c.password_hash).filter_by(id=int(caller.account.id))
            ).scalar_one()
        return self._logins.matches(password, stored)


def _shop_tree(connection: sa.Connection, shop_id: int) -> list[int]:
    """`ScopeShopIDs`: the shop and the undeleted shops below it."""
    tree = (
        sa.select(shop.c.id, shop.c.deleted_at)
        .filter_by(id=shop_id, deleted_at=None)
        .cte(recursive=True)
    )
    # UNION drops repeats, so a cycle among the parents ends the walk.
    tree = tree.union(sa.select(shop.c.id, shop.c.deleted_at).where(shop.c.parent_id == tree.c.id))
    return sorted(connection.scalars(sa.select(tree.c.id).where(tree.c.deleted_at.is_(None))))
