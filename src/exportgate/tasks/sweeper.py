"""Deleting what tasks no longer need. Any number of sweepers may run at once."""

import logging
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import sqlalchemy as sa

from exportgate.clock import LARGEST_ORDINARY_GAP
from exportgate.errors import ProblemError, causes_of, failures
from exportgate.state import State
from exportgate.state.steady_clock import ClockReading
from exportgate.storage import Storage
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.task import EXPORTS_FOLDER, UNFINISHED, Status, Task, find_task, task_table

logger = logging.getLogger(__name__)

_AT_ONCE = 1000


@dataclass(frozen=True)
class Sweeper:
    state: State
    storage: Storage
    lifecycle: Lifecycle

    def tidy(self, task: Task) -> None:
        """Delete all that an ended task has stored, but for its ledger and a file on offer. `sweep` tries again."""
        if task.status in UNFINISHED:
            return
        try:
            # A task that a restore has failed may have given a file after the backup.
            if (task.error or {}).get("code") != failures.STATE_RESTORED.code:
                self.storage.clear(task.ledger_folder, keep=task.ledger_key)
            self.storage.clear(task.folder, keep=task.file_key)
        except ProblemError as error:
            logger.warning(
                "files could not be deleted",
                extra={"trace_id": task.trace_id, "causes": causes_of(error)},
            )

    def sweep(self, clock: ClockReading) -> None:
        if clock.is_settled:
            self._expire_overdue(clock.now)
        if (
            clock.is_trusted
        ):  # A smaller jump than that gap goes unnoticed, and must not end a ledger early.
            self._expire_ledgers(clock.now - LARGEST_ORDINARY_GAP)
        # Going by what is in storage also finds what a worker wrote after its task had ended.
        for keys, task in self._stored().values():
            if (
                task is not None
                and keys != [task.file_key]
                and not _is_carried_over_with_file(task, clock.now)
            ):
                self.tidy(task)

    def strays(self, *, delete: bool) -> int:
        """The number of tasks that have files but, after a restore, no row. Those files would never expire."""
        unknown = [task_id for task_id, (_, task) in self._stored().items() if task is None]
        for task_id in unknown if delete else ():
            self.storage.clear(f"{EXPORTS_FOLDER}/{task_id}")
        return len(unknown)

    def _stored(self) -> dict[str, tuple[list[str], Task | None]]:
        keys = sorted(self.storage.keys(EXPORTS_FOLDER))
        by_id = {
            task_id: list(found) for task_id, found in groupby(keys, lambda key: key.split("/")[1])
        }
        tasks: dict[str, Task] = {}
        ids = list(by_id)
        with self.state.reading() as connection:
            for start in range(0, len(ids), _AT_ONCE):
                found = task_table.select().where(
                    task_table.c.id.in_(ids[start : start + _AT_ONCE])
                )
                tasks |= {row["id"]: Task(**row) for row in connection.execute(found).mappings()}
        return {task_id: (keys, tasks.get(task_id)) for task_id, keys in by_id.items()}

    def _expire_overdue(self, now: datetime) -> None:
        expiring = (Status.COMPLETED, Status.AWAITING_APPROVAL)
        tasks = task_table.c
        with self.state.reading() as connection:
            overdue = connection.scalars(
                sa.select(tasks.id).where(tasks.status.in_(expiring), tasks.expires_at <= now)
            )
            task_ids = overdue.all()
        for task_id in task_ids:
            with self.state.writing() as connection:
                task = find_task(connection, task_id, lock=True)
                if task and task.status in expiring and task.status_at(now) is Status.EXPIRED:
                    self.lifecycle.expire(connection, task)

    def _expire_ledgers(self, before: datetime) -> None:
        overdue = (
            sa.select(task_table.c.id)
            .where(task_table.c.ledger_expires_at <= before)
            .limit(_AT_ONCE)
        )
        with self.state.reading() as connection:
            task_ids = connection.scalars(overdue).all()
        for task_id in task_ids:
            with self.state.writing() as connection:
                if (task := find_task(connection, task_id, lock=True)) and task.ledger_key:
                    self.storage.clear(
                        task.ledger_folder
                    )  # First, so that a fault here is tried again.
                    self.lifecycle.expire_ledger(connection, task)


def _is_carried_over_with_file(task: Task, now: datetime) -> bool:
    """In the rehearsal of a restore, the live service may still offer that file."""
    return task.snapshot_json is None and task.expires_at is not None and task.expires_at > now
