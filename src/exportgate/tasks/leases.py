"""Giving a worker the lease on the next step, and renewing it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.state import State, lock
from exportgate.tasks.due_steps import IS_DUE, NAME_COLUMNS, PRIORITY, due_parameters
from exportgate.tasks.live_workers import worker_name
from exportgate.tasks.read_limits import ReadLimits, running_reads
from exportgate.tasks.steps import Lease, Stage, StepName, step_table, update_held

_step = step_table.c
_DUE = sa.select(_step.id).where(IS_DUE)


@dataclass(frozen=True)
class Selection:
    """The steps that a worker is ready to take."""

    stages: Collection[Stage]
    only: StepName | None = None
    """The one that a message named."""
    overdue_by: timedelta = timedelta(0)
    only_short: bool = False


@dataclass(frozen=True, kw_only=True)
class Leases:
    state: State
    read_limits: ReadLimits
    lease_seconds: float
    clock: Clock

    def take(self, selection: Selection) -> Lease | None:
        """Take a lease on the first selected step that is due. None if there is none."""
        now = self.clock()
        parameters = due_parameters(now, selection.stages, selection.overdue_by)
        due = _DUE
        if selection.only:
            due = due.filter_by(**vars(selection.only))
        if selection.only_short:
            due = due.where(~_step.is_long)
        with self.state.reading() as connection:  # An idle worker takes no write lock.
            if connection.scalar(due.limit(1), parameters) is None:
                return None
        with self.state.writing() as connection:
            if Stage.DISPATCH in selection.stages:
                lock(connection, "steps")
                due = due.where(self.read_limits.allows(running_reads(connection, now)))
            lease = self._lease_first(connection, due, parameters)
            if lease is None and selection.only:
                # A limit holds the step back. Its message is sent again once there is room.
                named = step_table.update().filter_by(**vars(selection.only))
                connection.execute(named.values(sent_at=None))
        return lease

    def _lease_first(
        self, connection: sa.Connection, due: sa.Select[Any], parameters: dict[str, Any]
    ) -> Lease | None:
        first = due.order_by(*PRIORITY).limit(1).with_for_update(skip_locked=True)
        update = step_table.update().where(_step.id == first.correlate(None).scalar_subquery())
        update = update.values(
            attempt=_step.attempt + 1,
            due_at=self._lease_end(),
            worker=worker_name(),
            sent_at=None,
        )
        update = update.returning(*NAME_COLUMNS, _step.attempt, _step.input)
        taken = connection.execute(update, parameters).all()
        return Lease(**taken[0]._asdict()) if taken else None

    def renew(self, lease: Lease) -> bool:
        """Extend the lease. Return False if it is lost.

        A read that lasts until its first renewal counts as long from then on. If long reads would
        then occupy every worker, it gives up its lease, and starts again when there is room.
        """
        with self.state.writing() as connection:
            if lease.stage == Stage.DISPATCH and self._must_give_way(connection, lease):
                now = self.clock()
                update_held(connection, lease, due_at=now, worker=None, input={"gave_way": True})
                return False
            return update_held(connection, lease, due_at=self._lease_end())

    def _must_give_way(self, connection: sa.Connection, lease: Lease) -> bool:
        lock(connection, "steps")
        was_long = sa.select(_step.is_long).filter_by(task_id=lease.task_id, stage=lease.stage)
        if connection.scalar(was_long) or not update_held(connection, lease, is_long=True):
            return False
        # Giving way later, when a small export has come, would throw away a read that is far along.
        return running_reads(connection, self.clock()).room_for_long < 0

    def _lease_end(self) -> datetime:
        return self.clock() + timedelta(seconds=self.lease_seconds)
