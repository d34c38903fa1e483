"""An account's own tasks. Anyone else's, to a super admin too, are just like ones that do not exist."""

from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.audit.events import Actor
from exportgate.clock import Clock
from exportgate.errors import problems
from exportgate.identity import Account, Caller
from exportgate.state import State, tenant_key
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.sweeper import Sweeper
from exportgate.tasks.task import UNFINISHED, Status, Task, find_task, owned_by, task_table


@dataclass(frozen=True)
class OwnTasks:
    state: State
    lifecycle: Lifecycle
    sweeper: Sweeper
    clock: Clock

    def get(self, account: Account, task_id: str) -> Task:
        with self.state.reading() as connection:
            return own_task(connection, account, task_id)

    def page(self, account: Account, after: str | None, limit: int) -> list[Task]:
        """Newest first, starting below the task `after`."""
        place = (task_table.c.created_at, task_table.c.id)
        tasks = (
            task_table.select()
            .where(owned_by(account))
            .order_by(*(part.desc() for part in place))
            .limit(limit)
        )
        with self.state.reading() as connection:
            if after is not None:
                last = own_task(connection, account, after)
                tasks = tasks.where(sa.tuple_(*place) < (last.created_at, last.id))
            return [Task(**row) for row in connection.execute(tasks).mappings()]

    def cancel(self, caller: Caller, task_id: str) -> Task:
        with self.state.writing() as connection:
            task = own_task(connection, caller.account, task_id, lock=True)
            if task.status != Status.CANCELLED:
                task.require_status(self.clock(), *UNFINISHED)
                task = self.lifecycle.cancel(connection, task, Actor.of(caller))
        self.sweeper.tidy(task)
        return task


def own_task(
    connection: sa.Connection, account: Account, task_id: str, *, lock: bool = False
) -> Task:
    task = find_task(connection, task_id, lock=lock)
    if task is None or (task.tenant, task.owner_id) != (tenant_key(account.tenant), account.id):
        raise problems.TASK_NOT_FOUND()
    return task
