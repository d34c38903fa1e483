"""The two limits on reads: the queries on one business database, and the number of long reads."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from exportgate.tasks.live_workers import workers_on
from exportgate.tasks.steps import Queue, Stage, step_table
from exportgate.tasks.tables import task_table

_step = step_table.c
_IS_READ = _step.stage == Stage.DISPATCH
_RUNNING_READS = (
    sa.select(task_table.c.scene, _step.is_long)
    .join_from(step_table, task_table)
    .where(_IS_READ, _step.worker.is_not(None), _step.due_at > sa.bindparam("now"))
)


@dataclass(frozen=True)
class Reads:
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


def running_reads(connection: sa.Connection, now: datetime) -> Reads:
    rows = connection.execute(_RUNNING_READS, {"now": now}).all()
    return Reads(
        scenes=[row.scene for row in rows],
        long_scenes=[row.scene for row in rows if row.is_long],
        workers=len(workers_on(connection, Queue.READ, now)),
    )


@dataclass(frozen=True)
class ReadLimits:
    sources: Collection[Collection[str]]
    """The names of each business database's scenes."""
    max_queries: int

    def allows(self, reads: Reads) -> sa.ColumnElement[bool]:
        """True for steps that are not reads, and for reads that may start now."""
        allowed: sa.ColumnElement[bool] = sa.true() if reads.room_for_long > 0 else ~_step.is_long
        full = self._scenes_of_sources_with(self.max_queries, reads.scenes)
        if full:
            allowed &= ~_is_of(full)
        # One of a database's queries is kept for small exports too.
        max_long = max(1, self.max_queries - 1)
        full_for_long = self._scenes_of_sources_with(max_long, reads.long_scenes)
        if full_for_long:
            allowed &= ~(_step.is_long & _is_of(full_for_long))
        return ~_IS_READ | allowed

    def _scenes_of_sources_with(self, count: int, being_read: Sequence[str]) -> list[str]:
        """All scenes of the databases that have at least `count` of these reads."""
        full: list[str] = []
        for scenes in self.sources:
            reads = sum(name in scenes for name in being_read)
            if reads >= count:
                full.extend(scenes)
        return full


def _is_of(scenes: Sequence[str]) -> sa.ColumnElement[bool]:
    return sa.exists().where(task_table.c.id == _step.task_id, task_table.c.scene.in_(scenes))
