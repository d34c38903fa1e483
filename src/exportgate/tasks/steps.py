"""The steps of unfinished tasks, and the leases under which workers run them.

Taking a step raises its `attempt`, which is also the fencing number: only the newest attempt can renew, give back or
finish it. A worker that wakes late finds nothing that it may change.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.state import Instant, Serial, State, lock, metadata
from exportgate.tasks.presence import worker_name
from exportgate.tasks.task import Task, find_task, task_table


class Stage(StrEnum):
    DISPATCH = "dispatch"
    SHARD = "shard"
    FINALIZE = "finalize"
    PASSWORD = "password"  # noqa: S105
    """It waits on a mail server, so a chore runs it, and a server that hangs holds up no worker."""


WORKERS_STAGES = (Stage.DISPATCH, Stage.SHARD, Stage.FINALIZE)
_QUERYING = (Stage.DISPATCH, Stage.SHARD)

Wake = Callable[[int], None]
"""Tells so many workers that there are steps. It is only a hint."""


step_table = sa.Table(
    "tb_export_step",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("task_id", sa.ForeignKey(task_table.c.id), nullable=False),
    sa.Column("stage", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("input", sa.JSON, nullable=False),
    sa.Column("output", sa.JSON(none_as_null=True)),
    sa.Column("attempt", sa.Integer, nullable=False, server_default="0"),
    sa.Column("due_at", Instant, comment="When a worker may take the step: its lease's end, or null once it is done"),
    sa.Column("worker", sa.Text),
    sa.UniqueConstraint("task_id", "stage", "number", name="uq_step"),
    sa.Index("ix_step_due", "due_at"),
)

_ADD = step_table.insert()


@dataclass(frozen=True)
class Lease:
    task_id: str
    stage: str
    number: int
    attempt: int
    input: dict[str, Any]

    def folder(self, task: Task) -> str:
        """No other attempt writes here."""
        return f"{task.folder}/{self.stage}-{self.number}-{self.attempt}"


class LeaseLostError(Exception):
    """Another worker has the step now, or the task has ended."""


class Steps:
    def __init__(self, state: State, clock: Clock, lease_seconds: float) -> None:
        self._state = state
        self._clock = clock
        self.lease_seconds = lease_seconds

    def add(
        self, connection: sa.Connection, task: Task, stage: Stage, inputs: Sequence[dict[str, Any]] = ({},)
    ) -> None:
        alike = {"task_id": task.id, "stage": stage, "due_at": self._clock()}
        connection.execute(_ADD, [alike | {"number": number, "input": given} for number, given in enumerate(inputs)])

    def take(self, stages: Collection[Stage], sources: Collection[Collection[str]], most_queries: int) -> Lease | None:
        """Lease a due step: a lost worker's, then a retry, then by number, so a small export passes a large one.

        `sources` are the scenes of each source. No more than `most_queries` steps read one source at a time.
        """
        step, now = step_table.c, self._clock()
        due = sa.select(step.id).where(step.due_at <= now, step.stage.in_(stages))
        with self._state.reading() as connection:  # An idle worker takes no write lock.
            if connection.scalar(due.limit(1)) is None:
                return None
        with self._state.writing() as connection:
            lock(connection, "steps")
            if busy := _scenes_of_busy_sources(connection, sources, most_queries, now):
                of_busy = sa.exists().where(task_table.c.id == step.task_id, task_table.c.scene.in_(busy))
                due = due.where(~(step.stage.in_(_QUERYING) & of_busy))
            first = (
                due.order_by(step.worker.is_(None), step.attempt == 0, step.number, step.id)
                .limit(1)
                .with_for_update(skip_locked=True)
                .correlate(None)
            )
            taking = step_table.update().where(step.id == first.scalar_subquery())
            taking = taking.values(attempt=step.attempt + 1, due_at=self._in(self.lease_seconds), worker=worker_name())
            taken = connection.execute(taking.returning(*step["task_id", "stage", "number", "attempt", "input"]))
            return next((Lease(*row) for row in taken.all()), None)

    def renew(self, lease: Lease) -> bool:
        """False if the lease is lost."""
        with self._state.writing() as connection:
            return connection.execute(_held(lease).values(due_at=self._in(self.lease_seconds))).rowcount == 1

    def give_back(self, lease: Lease, pause_seconds: float) -> None:
        with self._state.writing() as connection:
            connection.execute(_held(lease).values(due_at=self._in(pause_seconds), worker=None))

    @contextmanager
    def under(self, lease: Lease) -> Iterator[tuple[sa.Connection, Task]]:
        """A transaction with the task's row locked, that takes place only if the lease is still the newest."""
        with self._state.writing() as connection:
            task = find_task(connection, lease.task_id, lock=True)
            if task is None or not connection.execute(_held(lease).values(attempt=lease.attempt)).rowcount:
                raise LeaseLostError
            yield connection, task

    def finish(self, connection: sa.Connection, lease: Lease, output: dict[str, Any]) -> None:
        connection.execute(_held(lease).values(due_at=None, output=output))

    def shard_outputs(self, task: Task) -> list[dict[str, Any]]:
        outputs = sa.select(step_table.c.output).filter_by(task_id=task.id, stage=Stage.SHARD)
        with self._state.reading() as connection:
            return list(connection.scalars(outputs.order_by(step_table.c.number)))

    def drop(self, connection: sa.Connection, task: Task) -> None:
        """An ended task has no steps, which ends every lease on it."""
        connection.execute(step_table.delete().filter_by(task_id=task.id))

    def _in(self, seconds: float) -> datetime:
        return self._clock() + timedelta(seconds=seconds)


def _held(lease: Lease) -> sa.Update:
    step = {"task_id": lease.task_id, "stage": lease.stage, "number": lease.number, "attempt": lease.attempt}
    return step_table.update().filter_by(**step).where(step_table.c.due_at.is_not(None))


def _scenes_of_busy_sources(
    connection: sa.Connection, sources: Collection[Collection[str]], most_queries: int, now: datetime
) -> list[str]:
    step = step_table.c
    leased = sa.select(task_table.c.scene).join_from(step_table, task_table).where(step.due_at > now)
    reading = connection.scalars(leased.where(step.stage.in_(_QUERYING), step.worker.is_not(None))).all()
    return [name for scenes in sources if sum(one in scenes for one in reading) >= most_queries for name in scenes]
