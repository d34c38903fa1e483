"""The SQL that finds the steps that are due, and their order.

The steps of lost workers go first, then retries. The rest go by their number, so a small export
overtakes a large one.

Every request and every step uses this SQL, and building it is slow. So it is built once.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.state import Instant
from exportgate.tasks.steps import LONGEST_PAUSE, Stage, step_table

_step = step_table.c

NAME_COLUMNS = _step["task_id", "stage", "generation", "number"]
PRIORITY = (_step.worker.is_(None), _step.attempt == 0, _step.number, _step.id)

_LATEST_POSSIBLE = sa.case(
    (_step.attempt == 0, sa.bindparam("latest_if_new", type_=Instant)),
    else_=sa.bindparam("latest_if_retried", type_=Instant),
)
# A step that waits for an impossibly late time is due as well: the clock has been set back.
IS_DUE = sa.and_(
    (_step.due_at <= sa.bindparam("due_by"))
    | (_step.worker.is_(None) & (_step.due_at > _LATEST_POSSIBLE)),
    _step.stage.in_(sa.bindparam("stages")),
)


def due_parameters(
    now: datetime, stages: Collection[Stage], overdue_by: timedelta = timedelta(0)
) -> dict[str, Any]:
    """The values for `IS_DUE`."""
    soon = now + timedelta(seconds=2)  # A step may have been added since `now` was read.
    return {
        "stages": list(stages),
        "due_by": now - overdue_by,
        "latest_if_new": soon,
        "latest_if_retried": soon + LONGEST_PAUSE,
    }
