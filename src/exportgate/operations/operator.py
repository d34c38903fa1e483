"""What an operator does from a server's command line.

Whoever has the master secret is an operator. Their actions are recorded in the audit log.
"""

import getpass
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from exportgate.access.grant_log import GrantLog
from exportgate.audit import events
from exportgate.audit.checkpoints import CHECKPOINTS_FILE, newest_copy
from exportgate.audit.log import AuditLog
from exportgate.audit.lost_events import LostEvents
from exportgate.audit.restores import set_aside_if_restored
from exportgate.clock import Clock
from exportgate.errors import failures
from exportgate.keys import Keys
from exportgate.operations.carried_schedules import CarriedSchedules
from exportgate.operations.carried_tasks import CarriedTasks, find_ledgers
from exportgate.operations.carry_over import CarriedOver, CarryOver
from exportgate.settings import Settings
from exportgate.state import State
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.pause import Pause, current_pause, set_pause
from exportgate.tasks.status import UNFINISHED
from exportgate.tasks.store import SELECT_TASKS, find_task, read_tasks
from exportgate.tasks.sweeper import Sweeper
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import Task


def operator_actor(tenant: str | None = None) -> events.Actor:
    name = f"{getpass.getuser()}@{socket.gethostname()}"
    return events.Actor(trace_id=secrets.token_hex(16), tenant=tenant, account_name=name)


@dataclass(frozen=True)
class Operator:
    state: State
    log: AuditLog
    lifecycle: Lifecycle
    sweeper: Sweeper
    keys: Keys
    settings: Settings
    clock: Clock

    def paused(self) -> Pause | None:
        with self.state.reading() as connection:
            return current_pause(connection)

    def pause(self, reason: str | None = None, allowed: Sequence[str] = ()) -> None:
        with self.state.writing() as connection:
            earlier = current_pause(connection)
            if not reason:
                reason = earlier.reason if earlier else "maintenance"
            set_pause(connection, Pause(self.clock(), reason, list(allowed)))
            event = events.IntakePaused(reason=reason, allowed=list(allowed))
            self.log.append(connection, operator_actor(), event)

    def resume(self) -> None:
        with self.state.writing() as connection:
            set_pause(connection, None)
            self.log.append(connection, operator_actor(), events.IntakeResumed())

    def unfinished(self) -> list[Task]:
        """Of all tenants, oldest first."""
        tasks = SELECT_TASKS.where(task_table.c.status.in_(UNFINISHED))
        with self.state.reading() as connection:
            found = read_tasks(connection, tasks.order_by(task_table.c.created_at))
        return [task for task in found if task.status_at(self.clock()) in UNFINISHED]

    def cancel(self, task_id: str) -> Task | None:
        """The task as it is afterwards. One that has ended meanwhile stays as it ended."""
        with self.state.writing() as connection:
            task = find_task(connection, task_id, lock=True)
            if task is None:
                return None
            if task.status in UNFINISHED:
                task = self.lifecycle.cancel(connection, task, operator_actor(task.tenant or None))
        self.sweeper.tidy(task)
        return task

    def record_restore(self, reason: str, shipped: Path | None) -> CarriedOver:
        """Carry over the shipped file's events since the backup, and record the restore.

        Both happen in one transaction.
        """
        lost = LostEvents(shipped, self.state, self.keys) if shipped else None
        ledger_keys = find_ledgers(lost, self.sweeper.storage) if lost else {}
        with self.state.writing() as connection:
            carried = self._carry_over(connection, lost, ledger_keys) if lost else CarriedOver()
            event = events.LogRestored(reason=reason, carried_events=carried.events)
            self.log.append(connection, operator_actor(), event)
        checkpoints = self.settings.checkpoint_folder / CHECKPOINTS_FILE
        set_aside_if_restored(self.state, self.keys, checkpoints, self.settings.shipped_file)
        return carried

    def _carry_over(
        self, connection: sa.Connection, lost: LostEvents, ledger_keys: dict[str, str]
    ) -> CarriedOver:
        tasks = CarriedTasks(
            connection=connection, keys=self.keys, settings=self.settings, ledger_keys=ledger_keys
        )
        carry_over = CarryOver(
            connection=connection,
            lost=lost,
            log=self.log,
            grant_log=GrantLog(self.keys),
            tasks=tasks,
            schedules=CarriedSchedules(connection=connection),
        )
        carried = carry_over.run()
        for task_id in tasks.with_delivery:
            task = find_task(connection, task_id, lock=True)
            if task:
                self.lifecycle.give_up_delivery(connection, task)
        return carried

    def fail_restored_tasks(self) -> int:
        """Fail the tasks that are unfinished in the backup, and return their number.

        They may have been completed, cancelled or rejected since the backup.
        """
        unfinished = sa.select(task_table.c.id).where(task_table.c.status.in_(UNFINISHED))
        with self.state.reading() as connection:
            task_ids = connection.scalars(unfinished).all()
        for task_id in task_ids:
            with self.state.writing() as connection:
                task = find_task(connection, task_id, lock=True)
                if task and task.status in UNFINISHED:
                    self.lifecycle.fail(connection, task, failures.STATE_RESTORED())
        return len(task_ids)

    def unknown_files(self, *, delete: bool) -> int:
        """The number of exports that the store has files of, but the database does not know."""
        return self.sweeper.strays(delete=delete)

    def is_marked_as_tampered(self) -> bool:
        return newest_copy(self.state, self.keys).first_bad is not None
