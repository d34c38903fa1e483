"""What an account has asked for lately."""

from datetime import datetime

import sqlalchemy as sa

from exportgate.access.policy import History
from exportgate.clock import LARGEST_ORDINARY_GAP
from exportgate.identity import Account
from exportgate.state import Instant, tenant_key
from exportgate.tasks.task import DAY, UNFINISHED, Status, task_table

_task, _now = task_table.c, sa.bindparam("now", type_=Instant)
_unfinished = _task.status.in_(UNFINISHED) & (
    _task.expires_at.is_(None) | (_task.expires_at > _now)
)
# A task that ended with no byte downloaded took no rows, and no longer counts.
_is_recent = (_task.created_at > sa.bindparam("since", type_=Instant)) & (
    _task.created_at
    < sa.bindparam("until", type_=Instant)  # What was asked for under a clock years ahead is not.
)
_took_rows = _is_recent & (
    _task.status.in_([Status.PENDING, Status.PROCESSING])
    | ((_task.status == Status.COMPLETED) & (_task.expires_at > _now))
    | _task.downloaded
)


def _rows(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[int]:
    return sa.func.coalesce(sa.func.sum(_task.row_count).filter(_took_rows, *conditions), 0)


# Each request runs it twice, and building it takes longer than that.
_SUMS = sa.select(
    sa.func.count().filter(_unfinished),
    _rows(_task.scene == sa.bindparam("scene"), _task.step_up.is_(None)),
    _rows(_task.approved_at.is_(None)),
).filter_by(tenant=sa.bindparam("tenant"), owner_id=sa.bindparam("owner_id"))


def history_of(
    connection: sa.Connection, account: Account, scene: str, now: datetime
) -> tuple[int, History]:
    """The number of its unfinished tasks, and the rows that it has taken."""
    asked = {"tenant": tenant_key(account.tenant), "owner_id": account.id, "scene": scene}
    times = {"now": now, "since": now - DAY, "until": now + LARGEST_ORDINARY_GAP}
    unfinished, *rows = map(int, connection.execute(_SUMS, asked | times).one())
    return unfinished, History(*rows)
