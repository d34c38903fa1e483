"""The one role resolver, for menu permissions and for export grants alike."""

from typing import Any

import sqlalchemy as sa

from exportgate_iot.constants import AccountKind
from exportgate_iot.tables.people import account_role, role, role_permission, shop, shop_role


def effective_roles(connection: sa.Connection, account: sa.Row[Any]) -> list[int]:
    """An account with any assignment has its own enabled roles. Only an agent with none has its shop's.

    A disabled assignment, or one to a disabled role, is still an assignment: disabling someone's only role must not
    hand them the shop's.
    """
    own = _assignments(connection, account_role, account_role.c.account_id == account.id)
    if not own and account.kind == AccountKind.AGENT:
        standing = sa.exists().where(shop.c.id == account.shop_id, shop.c.deleted_at.is_(None))
        own = _assignments(
            connection, shop_role, (shop_role.c.shop_id == account.shop_id) & standing
        )
    return sorted({role_id for role_id, in_force in own if in_force})


def permissions_of(connection: sa.Connection, roles: list[int]) -> set[str]:
    return set(
        connection.scalars(
            sa.select(role_permission.c.permission).where(role_permission.c.role_id.in_(roles))
        )
    )


def _assignments(
    connection: sa.Connection, table: sa.Table, whose: sa.ColumnElement[bool]
) -> list[tuple[int, bool]]:
    in_force = table.c.enabled & role.c.enabled & role.c.deleted_at.is_(None)
    found = sa.select(table.c.role_id, in_force).outerjoin(role, role.c.id == table.c.role_id)
    return [
        (role_id, bool(on))
        for role_id, on in connection.execute(found.where(whose, table.c.deleted_at.is_(None)))
    ]
