"""The steps of unfinished tasks, and the leases under which workers run them.

Taking a step raises its `attempt`, which is also the fencing token. Only the newest attempt can
renew the lease, give the step back or finish it. A worker that wakes late can change nothing.

A new read adds its shards' steps again, so their attempts start again too. The `generation` keeps
them apart from those of the earlier read.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.state import Instant, Serial, State, metadata
from exportgate.tasks.store import find_task
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import Task


class Stage(StrEnum):
    DISPATCH = "dispatch"
    SHARD = "shard"
    FINALIZE = "finalize"
    PASSWORD = "password"  # noqa: S105
    """A periodic job runs it, so that a mail server that hangs blocks no worker."""


class Queue(StrEnum):
    READ = "read"
    RENDER = "render"
    """Its steps need neither the application nor the business database."""


QUEUE_STAGES = {Queue.READ: (Stage.DISPATCH,), Queue.RENDER: (Stage.SHARD, Stage.FINALIZE)}

LONGEST_PAUSE = timedelta(seconds=30)
"""Before a step is tried again."""

Wake = Callable[[], None]
"""Tells the workers that there may be new steps. It is only a hint."""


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
    sa.Column(
        "due_at",
        Instant,
        comment="When a worker may take the step: its lease's end, or null once it is done",
    ),
    sa.Column("worker", sa.Text),
    sa.Column("generation", sa.Integer, nullable=False, server_default="0"),
    sa.Column("is_long", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("sent_at", Instant),
    sa.UniqueConstraint("task_id", "stage", "number", name="uq_step"),
    sa.Index("ix_step_due", "due_at"),
)

_ADD = step_table.insert()
_LEASE_COLUMNS = ("task_id", "stage", "generation", "number", "attempt")
_UPDATE_HELD = step_table.update().where(
    *(step_table.c[name] == sa.bindparam(f"held_{name}") for name in _LEASE_COLUMNS),
    step_table.c.worker.is_not(None),
    step_table.c.due_at.is_not(None),
)
_OUTPUTS = (
    sa.select(step_table.c.output)
    .filter_by(task_id=sa.bindparam("task_id"), stage=sa.bindparam("stage"))
    .order_by(step_table.c.number)
)


@dataclass(frozen=True)
class StepName:
    task_id: str
    stage: str
    generation: int
    number: int


@dataclass(frozen=True)
class Lease(StepName):
    attempt: int
    input: dict[str, Any]

    @property
    def tries(self) -> int:
        """The attempts that count towards the limit. Giving way to small exports is no failure."""
        return self.attempt - 1 if self.input.get("gave_way") else self.attempt

    def folder(self, task: Task) -> str:
        """No other attempt writes here."""
        return f"{task.folder}/{self.stage}-{self.generation}-{self.number}-{self.attempt}"


class LeaseLostError(Exception):
    """Another worker has the step now, or the task has ended."""


class Steps:
    def __init__(self, state: State, clock: Clock) -> None:
        self._state = state
        self._clock = clock

    def add(
        self,
        connection: sa.Connection,
        task: Task,
        stage: Stage,
        *,
        number: int = 0,
        input: dict[str, Any] | None = None,
        is_long: bool = False,
    ) -> None:
        name = StepName(task.id, stage, task.generation, number)
        connection.execute(
            _ADD, vars(name) | {"input": input or {}, "is_long": is_long, "due_at": self._clock()}
        )

    def give_back(self, lease: Lease, pause_seconds: float) -> None:
        due_at = self._clock() + timedelta(seconds=pause_seconds)
        with self._state.writing() as connection:
            update_held(connection, lease, due_at=due_at, worker=None)

    @contextmanager
    def under(self, lease: Lease) -> Iterator[tuple[sa.Connection, Task]]:
        """A transaction with the task's row locked. Raises LeaseLostError if the lease is lost."""
        with self._state.writing() as connection:
            task = find_task(connection, lease.task_id, lock=True)
            if task is None:
                raise LeaseLostError
            # This changes no value. It tests the lease, and locks the step against a takeover.
            if not update_held(connection, lease, attempt=lease.attempt):
                raise LeaseLostError
            yield connection, task

    def keep_output(self, connection: sa.Connection, lease: Lease, output: dict[str, Any]) -> None:
        update_held(connection, lease, output=output)

    def finish(
        self, connection: sa.Connection, lease: Lease, output: dict[str, Any] | None = None
    ) -> None:
        if output is None:
            update_held(connection, lease, due_at=None)
        else:
            update_held(connection, lease, due_at=None, output=output)

    def dispatch_output(self, task: Task) -> dict[str, Any] | None:
        with self._state.reading() as connection:
            output: dict[str, Any] | None = connection.scalar(
                _OUTPUTS, {"task_id": task.id, "stage": Stage.DISPATCH}
            )
        return output

    def shard_outputs(self, task: Task) -> list[dict[str, Any]]:
        with self._state.reading() as connection:
            return list(connection.scalars(_OUTPUTS, {"task_id": task.id, "stage": Stage.SHARD}))

    def drop_shards(self, connection: sa.Connection, task: Task) -> None:
        connection.execute(step_table.delete().filter_by(task_id=task.id, stage=Stage.SHARD))

    def drop(self, connection: sa.Connection, task: Task) -> None:
        """An ended task has no steps, which ends every lease on it."""
        connection.execute(step_table.delete().filter_by(task_id=task.id))


def update_held(connection: sa.Connection, lease: Lease, **columns: Any) -> bool:
    """Change the step's columns. If the lease is lost, change nothing and return False."""
    of_lease = {f"held_{name}": getattr(lease, name) for name in _LEASE_COLUMNS}
    return connection.execute(_UPDATE_HELD, of_lease | columns).rowcount == 1
