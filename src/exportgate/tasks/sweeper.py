"""Deleting what tasks no longer need. Any number of sweepers may run at once."""

import logging
from collections.abc import Callable, Iterator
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
from exportgate.tasks.status import UNFINISHED, Status
from exportgate.tasks.store import find_task
from exportgate.tasks.tables import marks_table, task_table
from exportgate.tasks.task import EXPORTS_FOLDER, Task

logger = logging.getLogger(__name__)

_AT_ONCE = 1000
_CAN_EXPIRE = (Status.COMPLETED, Status.AWAITING_APPROVAL)

_Action = Callable[[str, datetime], None]
"""What is done to one task. It takes the task's id and the time."""


@dataclass(frozen=True, kw_only=True)
class Sweeper:
    state: State
    storage: Storage
    lifecycle: Lifecycle

    def sweep(self, clock: ClockReading) -> None:
        """A task that cannot be swept holds up no other. Its error is raised at the end."""
        errors = []
        for action, task_id in self._work(clock):
            try:
                action(task_id, clock.now)
            except ProblemError:  # The database or the store is down, for every task.
                raise
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def tidy(self, task: Task) -> None:
        """Delete what a finished task has stored, except its ledger and a file on offer."""
        if task.status in UNFINISHED:
            return
        # A task that a restore has failed may have given a file after the backup.
        may_have_ledger = task.error and task.error["code"] == failures.STATE_RESTORED.code
        ledger_key = task.marks.ledger_key if task.marks else None
        try:
            if not may_have_ledger:
                self.storage.clear(task.ledger_folder, keep=ledger_key)
            self.storage.clear(task.folder, keep=task.file_key)
        except ProblemError as error:  # The next sweep tries again.
            details = {"trace_id": task.trace_id, "causes": causes_of(error)}
            logger.warning("files could not be deleted", extra=details)

    def strays(self, *, delete: bool) -> int:
        """The number of tasks that have files but, after a restore, no row."""
        stored = self._stored_keys()
        unknown = stored.keys() - self._file_keys(list(stored)).keys()
        if delete:
            for task_id in unknown:
                self.storage.clear(f"{EXPORTS_FOLDER}/{task_id}")
        return len(unknown)

    def _work(self, clock: ClockReading) -> Iterator[tuple[_Action, str]]:
        if clock.is_settled:
            task = task_table.c
            is_overdue = task.status.in_(_CAN_EXPIRE) & (task.expires_at <= clock.now)
            for task_id in self._ids(sa.select(task.id).where(is_overdue)):
                yield self._expire, task_id
        if clock.is_trusted:
            # A smaller jump of the clock goes unnoticed, and must not end a ledger early.
            has_expired = marks_table.c.ledger_expires_at <= clock.now - LARGEST_ORDINARY_GAP
            overdue = sa.select(marks_table.c.task_id).where(has_expired).limit(_AT_ONCE)
            for task_id in self._ids(overdue):
                yield self._expire_ledger, task_id
        # Going by what is in the store also finds what a worker wrote after its task had ended.
        stored = self._stored_keys()
        for task_id, file_key in self._file_keys(list(stored)).items():
            if stored[task_id] != [file_key]:
                yield self._tidy_stored, task_id

    def _expire(self, task_id: str, now: datetime) -> None:
        try:
            with self.state.writing() as connection:
                task = find_task(connection, task_id, lock=True)
                if task and task.status in _CAN_EXPIRE and task.status_at(now) is Status.EXPIRED:
                    self.lifecycle.expire(connection, task)
        except (ValueError, LookupError, TypeError):
            # The row cannot be read. Its file is past its time all the same.
            self.storage.clear(f"{EXPORTS_FOLDER}/{task_id}")
            raise

    def _expire_ledger(self, task_id: str, now: datetime) -> None:
        with self.state.writing() as connection:
            task = find_task(connection, task_id, lock=True)
            if task and task.marks and task.marks.ledger_key:
                self.storage.clear(task.ledger_folder)  # First, so that a fault is tried again.
                self.lifecycle.expire_ledger(connection, task, task.marks)

    def _tidy_stored(self, task_id: str, now: datetime) -> None:
        with self.state.reading() as connection:
            task = find_task(connection, task_id)
        if task and not _is_carried_over_with_file(task, now):
            self.tidy(task)

    def _ids(self, statement: sa.Select[str]) -> list[str]:
        with self.state.reading() as connection:
            return list(connection.scalars(statement))

    def _stored_keys(self) -> dict[str, list[str]]:
        """What the store holds, by task id."""
        keys = sorted(self.storage.keys(EXPORTS_FOLDER))
        by_task = groupby(keys, lambda key: key.split("/")[1])
        return {task_id: list(own_keys) for task_id, own_keys in by_task}

    def _file_keys(self, task_ids: list[str]) -> dict[str, str | None]:
        """For those of the tasks that exist, the key of the file that each offers."""
        found: dict[str, str | None] = {}
        with self.state.reading() as connection:
            for start in range(0, len(task_ids), _AT_ONCE):
                is_wanted = task_table.c.id.in_(task_ids[start : start + _AT_ONCE])
                rows = sa.select(task_table.c.id, task_table.c.file_key).where(is_wanted)
                found |= {row.id: row.file_key for row in connection.execute(rows)}
        return found


def _is_carried_over_with_file(task: Task, now: datetime) -> bool:
    """In the rehearsal of a restore, the live service may still offer that file."""
    return task.snapshot_json is None and task.expires_at is not None and task.expires_at > now
