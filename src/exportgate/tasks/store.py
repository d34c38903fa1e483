"""Reading and writing a task's tables.

To change a task, first lock it with `find_task(..., lock=True)`. That lock covers all its tables.
"""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import Any

import sqlalchemy as sa

from exportgate.errors import problems
from exportgate.identity import Account
from exportgate.state import tenant_key
from exportgate.tasks.status import TRANSITIONS, UNFINISHED, Status
from exportgate.tasks.tables import (
    approval_table,
    delivery_table,
    file_table,
    marks_table,
    task_table,
)
from exportgate.tasks.task import Approval, Delivery, File, Marks, Task, is_task_id

Part = Approval | File | Marks | Delivery

# By the member of `Task` that holds each.
_PARTS: Mapping[str, tuple[type[Part], sa.Table]] = {
    "approval": (Approval, approval_table),
    "file": (File, file_table),
    "marks": (Marks, marks_table),
    "delivery": (Delivery, delivery_table),
}

SELECT_TASKS = sa.select(
    task_table,
    *(
        column.label(f"{name}_part_{column.name}")
        for name, (_, table) in _PARTS.items()
        for column in table.c
    ),
).select_from(
    task_table.outerjoin(approval_table)
    .outerjoin(file_table)
    .outerjoin(marks_table)
    .outerjoin(delivery_table)
)
"""Narrow it with `.where()`, and run it with `read_tasks`."""

# Every poll and every step runs these, and building one takes longer than running it.
_IS_THE_TASK = task_table.c.id == sa.bindparam("task_id")
_FIND = SELECT_TASKS.where(_IS_THE_TASK)
_LOCK = sa.select(task_table.c.id).where(_IS_THE_TASK).with_for_update(key_share=True)
_ADD = task_table.insert()
_UPDATE = task_table.update().where(_IS_THE_TASK)


def read_tasks(connection: sa.Connection, statement: sa.Select[Any]) -> list[Task]:
    return [_as_task(row) for row in connection.execute(statement).mappings()]


def find_task(connection: sa.Connection, task_id: str, *, lock: bool = False) -> Task | None:
    if not is_task_id(task_id):
        return None
    if lock:
        lock_task(connection, task_id)
    row = connection.execute(_FIND, {"task_id": task_id}).mappings().first()
    return _as_task(row) if row else None


def lock_task(connection: sa.Connection, task_id: str) -> None:
    """It is a statement of its own: after a wait, PostgreSQL would not read joined rows again."""
    if connection.dialect.name == "postgresql":  # On SQLite, a writing transaction is alone.
        connection.execute(_LOCK, {"task_id": task_id})


def lock_live_tasks(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Task]:
    """The matching tasks that are unfinished or have a file.

    All are locked before any is changed, since the audit lock must come last.
    """
    live = (*UNFINISHED, Status.COMPLETED)
    found = sa.select(task_table.c.id).where(condition, task_table.c.status.in_(live))
    tasks = [find_task(connection, one, lock=True) for one in sorted(connection.scalars(found))]
    return [task for task in tasks if task and task.status in live]


def find_own_task(
    connection: sa.Connection, account: Account, task_id: str, *, lock: bool = False
) -> Task:
    """Anyone else's task is refused like one that does not exist, for a super admin too."""
    task = find_task(connection, task_id, lock=lock)
    if task is None or (task.tenant, task.owner_id) != (tenant_key(account.tenant), account.id):
        raise problems.TASK_NOT_FOUND()
    return task


def own_tasks(
    connection: sa.Connection, account: Account, *, after: str | None, limit: int
) -> list[Task]:
    """Newest first, starting below the task `after`."""
    task = task_table.c
    tasks = SELECT_TASKS.where(
        task.tenant == tenant_key(account.tenant), task.owner_id == account.id
    )
    if after:
        last = find_own_task(connection, account, after)
        tasks = tasks.where(sa.tuple_(task.created_at, task.id) < (last.created_at, last.id))
    newest_first = tasks.order_by(task.created_at.desc(), task.id.desc())
    return read_tasks(connection, newest_first.limit(limit))


def add_task(connection: sa.Connection, task: Task) -> None:
    connection.execute(_ADD, {column.name: getattr(task, column.name) for column in task_table.c})
    for name, (_, table) in _PARTS.items():
        part = getattr(task, name)
        if part is not None:
            connection.execute(table.insert(), {"task_id": task.id, **asdict(part)})


def delete_task(connection: sa.Connection, task: Task) -> None:
    for _, table in reversed(list(_PARTS.values())):
        connection.execute(table.delete().filter_by(task_id=task.id))
    connection.execute(task_table.delete().filter_by(id=task.id))


def update_task(connection: sa.Connection, task: Task, **columns: Any) -> Task:
    """Change columns of the task's own row. For its status, use `change_status`."""
    if "status" in columns:
        raise TypeError("A task's status changes only through change_status.")
    return _update(connection, task, columns)


def change_status(connection: sa.Connection, task: Task, status: Status, **columns: Any) -> Task:
    if status not in TRANSITIONS[Status(task.status)]:
        raise RuntimeError(f"A task cannot go from {task.status} to {status}.")
    return _update(connection, task, {"status": status, **columns})


def save_part(connection: sa.Connection, task: Task, part: Part) -> Task:
    """Add or replace the task's approval, file, marks or delivery."""
    name = next(name for name, (kind, _) in _PARTS.items() if isinstance(part, kind))
    _, table = _PARTS[name]
    if getattr(task, name) is None:
        connection.execute(table.insert(), {"task_id": task.id, **asdict(part)})
    else:
        connection.execute(table.update().filter_by(task_id=task.id).values(asdict(part)))
    changes: dict[str, Any] = {name: part}
    return replace(task, **changes)


def _update(connection: sa.Connection, task: Task, columns: dict[str, Any]) -> Task:
    connection.execute(_UPDATE, {"task_id": task.id, **columns})
    return replace(task, **columns)


def _as_task(row: sa.RowMapping) -> Task:
    members = {column.name: row[column.name] for column in task_table.c}
    for name, (kind, _) in _PARTS.items():
        if row[f"{name}_part_task_id"] is not None:
            values = {field.name: row[f"{name}_part_{field.name}"] for field in fields(kind)}
            members[name] = kind(**values)
    return Task(**members)
