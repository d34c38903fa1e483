"""For which steps a message is sent to the broker."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.state import lock
from exportgate.tasks.due_steps import IS_DUE, NAME_COLUMNS, PRIORITY, due_parameters
from exportgate.tasks.leases import Leases
from exportgate.tasks.live_workers import workers_on
from exportgate.tasks.read_limits import running_reads
from exportgate.tasks.steps import QUEUE_STAGES, Queue, StepName, step_table

RESEND_AFTER = timedelta(seconds=3)

_step = step_table.c
_IS_UNSENT = _step.sent_at.is_(None)
_IS_STALE = _step.sent_at <= sa.bindparam("stale_by")
_MESSAGES = sa.select(
    sa.func.count().label("due"),
    sa.func.count().filter(_IS_UNSENT).label("unsent"),
    sa.func.count().filter(_IS_STALE).label("stale"),
).where(IS_DUE)
_BUSY_WORKERS = sa.select(_step.worker).where(_step.due_at > sa.bindparam("now"))


def claim_messages(leases: Leases, queue: Queue) -> list[StepName]:
    """The steps to send a message for now. They are marked as sent.

    A queue holds only a few messages, so we decide the order of steps and the broker does not.
    A message counts as lost when it has waited for `RESEND_AFTER` although a worker is idle.
    """
    now = leases.clock()
    parameters = due_parameters(now, QUEUE_STAGES[queue]) | {"stale_by": now - RESEND_AFTER}
    with leases.state.reading() as connection:  # Under load, the queue is mostly full.
        if _free_places(connection, queue, now, parameters) is None:
            return []
    with leases.state.writing() as connection:
        lock(connection, "messages", queue)
        places = _free_places(connection, queue, now, parameters)
        if places is None:
            return []
        sending = sa.select(_step.id, *NAME_COLUMNS).where(IS_DUE, places.for_steps)
        if queue is Queue.READ:
            sending = sending.where(leases.read_limits.allows(running_reads(connection, now)))
        sending = sending.order_by(*PRIORITY).limit(places.count)
        rows = connection.execute(sending.with_for_update(skip_locked=True), parameters).all()
        if rows:
            is_claimed = _step.id.in_([row.id for row in rows])
            connection.execute(step_table.update().where(is_claimed).values(sent_at=now))
    return [StepName(row.task_id, row.stage, row.generation, row.number) for row in rows]


@dataclass(frozen=True)
class _Places:
    """How many more messages a queue takes, and which steps may have them."""

    count: int
    for_steps: sa.ColumnElement[bool]


def _free_places(
    connection: sa.Connection, queue: Queue, now: datetime, parameters: dict[str, Any]
) -> _Places | None:
    """None if the queue is full, or if no step needs a message."""
    messages = connection.execute(_MESSAGES, parameters).one()
    if not messages.unsent and not messages.stale:
        return None
    workers = workers_on(connection, queue, now)
    queued = messages.due - messages.unsent
    for_steps: sa.ColumnElement[bool] = _IS_UNSENT
    if messages.stale and set(workers).difference(connection.scalars(_BUSY_WORKERS, {"now": now})):
        queued -= messages.stale
        for_steps |= _IS_STALE
    count = max(1, len(workers)) - queued
    return _Places(count, for_steps) if count > 0 else None
