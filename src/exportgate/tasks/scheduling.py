"""Which step runs next, and for which steps a broker's message is sent.

The steps of lost workers go first, then retries. The rest go by their number, so a small export
overtakes a large one.

Two limits apply to reads: the queries on one business database, and the number of long reads.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.settings import Settings
from exportgate.state import Instant, State, lock
from exportgate.tasks.live_workers import worker_name, workers_on
from exportgate.tasks.steps import (
    LONGEST_PAUSE,
    QUEUE_STAGES,
    Lease,
    Queue,
    Stage,
    StepName,
    step_table,
    update_held,
)
from exportgate.tasks.tables import task_table

RESEND_AFTER = timedelta(seconds=3)

_step = step_table.c
_NAME = _step["task_id", "stage", "generation", "number"]
_PRIORITY = (_step.worker.is_(None), _step.attempt == 0, _step.number, _step.id)
_IS_READ = _step.stage == Stage.DISPATCH

# Every request and every step runs these, and building one takes longer than running it.
# `_due_parameters` gives the values for `_IS_DUE`.
_LATEST_POSSIBLE = sa.case(
    (_step.attempt == 0, sa.bindparam("latest_if_new", type_=Instant)),
    else_=sa.bindparam("latest_if_retried", type_=Instant),
)
# A step that waits for an impossibly late time is due as well: the clock has been set back.
_IS_DUE = sa.and_(
    (_step.due_at <= sa.bindparam("due_by"))
    | (_step.worker.is_(None) & (_step.due_at > _LATEST_POSSIBLE)),
    _step.stage.in_(sa.bindparam("stages")),
)
_DUE = sa.select(_step.id).where(_IS_DUE)
_IS_UNSENT = _step.sent_at.is_(None)
_IS_STALE = _step.sent_at <= sa.bindparam("stale_by")
_MESSAGES = sa.select(
    sa.func.count().label("due"),
    sa.func.count().filter(_IS_UNSENT).label("unsent"),
    sa.func.count().filter(_IS_STALE).label("stale"),
).where(_IS_DUE)
_BUSY_WORKERS = sa.select(_step.worker).where(_step.due_at > sa.bindparam("now"))
_RUNNING_READS = (
    sa.select(task_table.c.scene, _step.is_long)
    .join_from(step_table, task_table)
    .where(_IS_READ, _step.worker.is_not(None), _step.due_at > sa.bindparam("now"))
)


@dataclass(frozen=True)
class Selection:
    """The steps that a worker is ready to take."""

    stages: Collection[Stage]
    only: StepName | None = None
    """The one that a message named."""
    overdue_by: timedelta = timedelta(0)
    only_short: bool = False


@dataclass(frozen=True)
class _Reads:
    """The reads that are running now."""

    scenes: list[str]
    long_scenes: list[str]
    workers: int

    @property
    def room_for_long(self) -> int:
        """How many more long reads may start.

        One worker is kept for small exports. If there is only one, its spare thread takes them.
        """
        return max(1, self.workers - 1) - len(self.long_scenes)


class Scheduler:
    """`sources` are the names of each business database's scenes."""

    def __init__(
        self, state: State, sources: Collection[Collection[str]], settings: Settings, clock: Clock
    ) -> None:
        self._state = state
        self._sources = sources
        self._max_queries = settings.source_queries
        self._clock = clock
        self.lease_seconds = settings.lease_seconds

    def take(self, selection: Selection) -> Lease | None:
        """Take a lease on the first selected step that is due. None if there is none."""
        now = self._clock()
        parameters = _due_parameters(now, selection.stages, selection.overdue_by)
        due = _DUE
        if selection.only:
            due = due.filter_by(**vars(selection.only))
        if selection.only_short:
            due = due.where(~_step.is_long)
        with self._state.reading() as connection:  # An idle worker takes no write lock.
            if connection.scalar(due.limit(1), parameters) is None:
                return None
        with self._state.writing() as connection:
            if Stage.DISPATCH in selection.stages:
                lock(connection, "steps")
                due = due.where(self._within_limits(_running_reads(connection, now)))
            lease = self._lease_first(connection, due, parameters)
            if lease is None and selection.only:
                # A limit holds the step back. Its message is sent again once there is room.
                named = step_table.update().filter_by(**vars(selection.only))
                connection.execute(named.values(sent_at=None))
        return lease

    def _lease_first(
        self, connection: sa.Connection, due: sa.Select[Any], parameters: dict[str, Any]
    ) -> Lease | None:
        first = due.order_by(*_PRIORITY).limit(1).with_for_update(skip_locked=True)
        update = step_table.update().where(_step.id == first.correlate(None).scalar_subquery())
        update = update.values(
            attempt=_step.attempt + 1,
            due_at=self._lease_end(),
            worker=worker_name(),
            sent_at=None,
        )
        update = update.returning(*_NAME, _step.attempt, _step.input)
        taken = connection.execute(update, parameters).all()
        return Lease(**taken[0]._asdict()) if taken else None

    def renew(self, lease: Lease) -> bool:
        """Extend the lease. Return False if it is lost.

        A read that lasts until its first renewal counts as long from then on. If long reads would
        then occupy every worker, it gives up its lease, and starts again when there is room.
        """
        with self._state.writing() as connection:
            if lease.stage == Stage.DISPATCH and self._must_give_way(connection, lease):
                now = self._clock()
                update_held(connection, lease, due_at=now, worker=None, input={"gave_way": True})
                return False
            return update_held(connection, lease, due_at=self._lease_end())

    def _must_give_way(self, connection: sa.Connection, lease: Lease) -> bool:
        lock(connection, "steps")
        was_long = sa.select(_step.is_long).filter_by(task_id=lease.task_id, stage=lease.stage)
        if connection.scalar(was_long) or not update_held(connection, lease, is_long=True):
            return False
        # Giving way later, when a small export has come, would throw away a read that is far along.
        return _running_reads(connection, self._clock()).room_for_long < 0

    def claim_messages(self, queue: Queue) -> list[StepName]:
        """The steps to send a message for now. They are marked as sent.

        A queue holds only a few messages, so we decide the order of steps and the broker does not.
        A message counts as lost when it has waited for `RESEND_AFTER` although a worker is idle.
        """
        now = self._clock()
        parameters = _due_parameters(now, QUEUE_STAGES[queue]) | {"stale_by": now - RESEND_AFTER}
        with self._state.reading() as connection:  # Under load, the queue is mostly full.
            if _free_places(connection, queue, now, parameters) is None:
                return []
        with self._state.writing() as connection:
            lock(connection, "messages", queue)
            places = _free_places(connection, queue, now, parameters)
            if places is None:
                return []
            sending = sa.select(_step.id, *_NAME).where(_IS_DUE, places.for_steps)
            if queue is Queue.READ:
                sending = sending.where(self._within_limits(_running_reads(connection, now)))
            sending = sending.order_by(*_PRIORITY).limit(places.count)
            rows = connection.execute(sending.with_for_update(skip_locked=True), parameters).all()
            if rows:
                is_claimed = _step.id.in_([row.id for row in rows])
                connection.execute(step_table.update().where(is_claimed).values(sent_at=now))
        return [StepName(row.task_id, row.stage, row.generation, row.number) for row in rows]

    def _within_limits(self, reads: _Reads) -> sa.ColumnElement[bool]:
        """True for steps that are not reads, and for reads that may start now."""
        allowed: sa.ColumnElement[bool] = sa.true() if reads.room_for_long > 0 else ~_step.is_long
        full = self._scenes_of_sources_with(self._max_queries, reads.scenes)
        if full:
            allowed &= ~_is_of(full)
        # One of a database's queries is kept for small exports too.
        max_long = max(1, self._max_queries - 1)
        full_for_long = self._scenes_of_sources_with(max_long, reads.long_scenes)
        if full_for_long:
            allowed &= ~(_step.is_long & _is_of(full_for_long))
        return ~_IS_READ | allowed

    def _scenes_of_sources_with(self, count: int, being_read: Sequence[str]) -> list[str]:
        """All scenes of the databases that have at least `count` of these reads."""
        full: list[str] = []
        for scenes in self._sources:
            reads = sum(name in scenes for name in being_read)
            if reads >= count:
                full.extend(scenes)
        return full

    def _lease_end(self) -> datetime:
        return self._clock() + timedelta(seconds=self.lease_seconds)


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


def _running_reads(connection: sa.Connection, now: datetime) -> _Reads:
    rows = connection.execute(_RUNNING_READS, {"now": now}).all()
    return _Reads(
        scenes=[row.scene for row in rows],
        long_scenes=[row.scene for row in rows if row.is_long],
        workers=len(workers_on(connection, Queue.READ, now)),
    )


def _due_parameters(
    now: datetime, stages: Collection[Stage], overdue_by: timedelta = timedelta(0)
) -> dict[str, Any]:
    soon = now + timedelta(seconds=2)  # A step may have been added since `now` was read.
    return {
        "stages": list(stages),
        "due_by": now - overdue_by,
        "latest_if_new": soon,
        "latest_if_retried": soon + LONGEST_PAUSE,
    }


def _is_of(scenes: Sequence[str]) -> sa.ColumnElement[bool]:
    return sa.exists().where(task_table.c.id == _step.task_id, task_table.c.scene.in_(scenes))
