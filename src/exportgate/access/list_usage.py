"""How many rows of a scene's list each account has been shown.

Without a budget, a list would be an export with no guards.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa

from exportgate.clock import LARGEST_ORDINARY_GAP
from exportgate.errors import problems
from exportgate.state import Instant, lock, metadata, tenant_column, tenant_key

_WINDOW = timedelta(hours=24)

list_usage_table = sa.Table(
    "tb_export_list_usage",
    metadata,
    tenant_column(),
    sa.Column("account_id", sa.Text, nullable=False),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("minute", Instant, nullable=False),
    sa.Column("row_count", sa.BigInteger, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "account_id", "scene", "minute"),
)
_usage = list_usage_table.c


class ListUsage:
    """One account's usage, counted by the minute."""

    def __init__(self, tenant: str | None, account_id: str) -> None:
        self._owner = {"tenant": tenant_key(tenant), "account_id": account_id}

    def require_room(
        self, connection: sa.Connection, scene: str, rows: int, budget: int | None, now: datetime
    ) -> None:
        if budget is None:
            return
        # The window has an upper end. Otherwise rows that were counted while the clock was years
        # ahead would use the budget up for years.
        shown = self.rows_between(connection, now - _WINDOW, now + LARGEST_ORDINARY_GAP, scene)
        if shown + rows > budget:
            raise problems.LIST_BUDGET_SPENT(limit=budget)

    def spend(
        self, connection: sa.Connection, scene: str, rows: int, budget: int | None, now: datetime
    ) -> None:
        """Take rows from the budget.

        It holds a lock, so that pages requested at the same time cannot exceed the budget together.
        """
        if not rows:
            return
        lock(connection, "list usage", *self._owner.values(), scene)
        self.require_room(connection, scene, rows, budget, now)
        key = {**self._owner, "scene": scene, "minute": _minute_of(now)}
        update = list_usage_table.update().filter_by(**key)
        result = connection.execute(update.values(row_count=_usage.row_count + rows))
        if not result.rowcount:
            connection.execute(list_usage_table.insert().values(row_count=rows, **key))

    def rows_between(
        self, connection: sa.Connection, start: datetime, end: datetime, scene: str | None = None
    ) -> int:
        """Add up the rows in one scene, or in all. The minutes at both ends count in full."""
        total = sa.select(sa.func.sum(_usage.row_count)).filter_by(**self._owner)
        total = total.where(_usage.minute.between(_minute_of(start), end))
        if scene is not None:
            total = total.where(_usage.scene == scene)
        return int(connection.scalar(total) or 0)


def forget_old_list_usage(connection: sa.Connection, now: datetime) -> None:
    connection.execute(list_usage_table.delete().where(_usage.minute < _minute_of(now - _WINDOW)))


def _minute_of(moment: datetime) -> datetime:
    return moment.replace(second=0, microsecond=0)
