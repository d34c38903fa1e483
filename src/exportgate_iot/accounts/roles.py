"""Resolves an account's roles. Menu permissions and export grants both use this."""

from typing import Any

import sqlalchemy as sa

from exportgate_iot.constants import AccountKind
from exportgate_iot.tables.people import account_role, role, role_permission, shop, shop_role


def effective_roles(connection: sa.Connection, account: sa.Row[Any]) -> list[int]:
    """Return the ids of the roles that are in force for an account.

    An account with any assignment has its own enabled roles. Only an agent with no assignment
    inherits the roles of its shop.

    A disabled assignment, or one to a disabled role, still counts as an assignment. Otherwise,
    disabling someone's only role would give them the shop's roles.
    """
    assignments = _assignments(connection, account_role, account_role.c.account_id == account.id)
    if not assignments and account.kind == AccountKind.AGENT:
        shop_exists = sa.exists().where(shop.c.id == account.shop_id, shop.c.deleted_at.is_(None))
        of_shop = (shop_role.c.shop_id == account.shop_id) & shop_exists
        assignments = _assignments(connection, shop_role, of_shop)
    return sorted({role_id for role_id, in_force in assignments if in_force})


def permissions_of(connection: sa.Connection, roles: list[int]) -> set[str]:
    query = sa.select(role_permission.c.permission).where(role_permission.c.role_id.in_(roles))
    return set(connection.scalars(query))


def _assignments(
    connection: sa.Connection, table: sa.Table, of_owner: sa.ColumnElement[bool]
) -> list[tuple[int, bool]]:
    """Return the role id of each undeleted assignment, and whether it is in force."""
    is_in_force = table.c.enabled & role.c.enabled & role.c.deleted_at.is_(None)
    query = (
        sa.select(table.c.role_id, is_in_force)
        .outerjoin(role, role.c.id == table.c.role_id)
        .where(of_owner, table.c.deleted_at.is_(None))
    )
    return [(role_id, bool(in_force)) for role_id, in_force in connection.execute(query)]
