"""What an account has asked for lately."""

from datetime import datetime

import sqlalchemy as sa

from exportgate.access.policy import History
from exportgate.identity import Account
from exportgate.tasks.task import DAY, UNFINISHED, Status, owned_by, task_table


def history_of(connection: sa.Connection, account: Account, scene: str, now: datetime) -> History:
    """A task that ended with no byte downloaded took no rows, and no longer counts."""
    task = task_table.c
    on_its_way = task.status.in_([Status.PENDING, Status.PROCESSING])
    on_offer = (task.status == Status.COMPLETED) & (task.expires_at > now)

    def rows(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
        return sa.func.coalesce(sa.func.sum(sa.case((sa.and_(*conditions), task.row_count))), 0)

    sums = sa.select(rows(task.scene == scene, task.step_up.is_(None)), rows(task.approved_at.is_(None)))
    recent = sums.where(owned_by(account), task.created_at > now - DAY, on_its_way | on_offer | task.downloaded)
    return History(*map(int, connection.execute(recent).one()))


def count_unfinished(connection: sa.Connection, account: Account, now: datetime) -> int:
    task = task_table.c
    unfinished = task.status.in_(UNFINISHED) & (task.expires_at.is_(None) | (task.expires_at > now))
    return connection.execute(sa.select(sa.func.count()).where(owned_by(account), unfinished)).scalar_one()
