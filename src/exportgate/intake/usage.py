"""What an account has asked for lately."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from exportgate.access.policy import History
from exportgate.clock import LARGEST_ORDINARY_GAP
from exportgate.identity import Account
from exportgate.state import Instant, tenant_key
from exportgate.tasks.status import UNFINISHED, Status
from exportgate.tasks.tables import approval_table, file_table, task_table
from exportgate.tasks.task import DAY


@dataclass(frozen=True)
class Usage:
    unfinished_tasks: int
    history: History


_task = task_table.c
_now = sa.bindparam("now", type_=Instant)
_is_own = (_task.tenant == sa.bindparam("tenant")) & (_task.owner_id == sa.bindparam("owner_id"))

# Each of the two parts has an index of its own, so neither reads the account's old tasks.
_UNFINISHED_TASKS = (
    sa.select(sa.func.count())
    .where(_is_own, _task.status.in_(UNFINISHED))
    .where(_task.expires_at.is_(None) | (_task.expires_at > _now))
    .correlate(None)
    .scalar_subquery()
)

# A task that ended with no byte downloaded took no rows.
_took_rows = (
    _task.status.in_([Status.PENDING, Status.PROCESSING])
    | ((_task.status == Status.COMPLETED) & (_task.expires_at > _now))
    | file_table.c.downloaded
)
_rows = sa.func.sum(_task.row_count)
_USAGE = (
    sa.select(
        _UNFINISHED_TASKS.label("unfinished"),
        _rows.filter(_task.scene == sa.bindparam("scene"), _task.step_up.is_(None)).label("scene"),
        _rows.filter(approval_table.c.approved_at.is_(None)).label("unapproved"),
    )
    .select_from(task_table.outerjoin(approval_table).outerjoin(file_table))
    .where(_is_own, _took_rows)
    .where(_task.created_at > sa.bindparam("since"), _task.created_at < sa.bindparam("until"))
)


def usage_of(connection: sa.Connection, account: Account, scene: str, now: datetime) -> Usage:
    parameters = {
        "tenant": tenant_key(account.tenant),
        "owner_id": account.id,
        "scene": scene,
        "now": now,
        "since": now - DAY,
        # What was asked for while the clock was years ahead must not count for years.
        "until": now + LARGEST_ORDINARY_GAP,
    }
    sums = connection.execute(_USAGE, parameters).one()
    history = History(
        without_step_up=int(sums.scene or 0), without_approval=int(sums.unapproved or 0)
    )
    return Usage(sums.unfinished, history)
