"""Each change of a task's status, together with its audit event. The caller has locked the task's row."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.events import Actor
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import ProblemError, causes_of
from exportgate.tasks.steps import Stage, Steps
from exportgate.tasks.task import Status, Task, update_task


@dataclass(frozen=True)
class StoredFile:
    key: str
    size: int
    sha256: str
    row_count: int


class Lifecycle:
    def __init__(self, steps: Steps, log: AuditLog, clock: Clock, file_lifetime: timedelta) -> None:
        self._steps = steps
        self._log = log
        self._clock = clock
        self._file_lifetime = file_lifetime

    def requested(self, connection: sa.Connection, task: Task, scope: Any) -> None:
        self._steps.add(connection, task, Stage.DISPATCH)
        self._log.append(connection, task.owner, task.event(events.ExportRequested, reason=task.reason, scope=scope))

    def start(self, connection: sa.Connection, task: Task) -> Task:
        task = update_task(connection, task, status=Status.PROCESSING)
        self._log.append(connection, task.owner, task.event(events.ExportStarted))
        return task

    def complete(self, connection: sa.Connection, task: Task, file: StoredFile) -> Task:
        task = self._end(
            connection,
            task,
            Status.COMPLETED,
            file_key=file.key,
            file_size=file.size,
            sha256=file.sha256,
            row_count=file.row_count,
            vanished_rows=task.row_count - file.row_count,
            expires_at=self._clock() + self._file_lifetime,
        )
        event = task.event(events.ExportCompleted, file_size=file.size, vanished_rows=task.vanished_rows)
        self._log.append(connection, task.owner, event)
        return task

    def fail(self, connection: sa.Connection, task: Task, error: ProblemError) -> Task:
        told = {"code": error.code, "en": error.detail.en, "zh": error.detail.zh}
        task = self._end(connection, task, Status.FAILED, error=told)
        event = task.event(events.ExportFailed, code=error.code, detail=error.detail.en, causes=causes_of(error))
        self._log.append(connection, task.owner, event)
        return task

    def cancel(self, connection: sa.Connection, task: Task, by: Actor) -> Task:
        task = self._end(connection, task, Status.CANCELLED)
        self._log.append(connection, replace(by, trace_id=task.trace_id), task.event(events.ExportCancelled))
        return task

    def expire(self, connection: sa.Connection, task: Task) -> Task:
        self._steps.drop(connection, task)
        task = update_task(connection, task, status=Status.EXPIRED, file_key=None)
        self._log.append(connection, task.owner, task.event(events.ExportExpired))
        return task

    def _end(self, connection: sa.Connection, task: Task, status: Status, **values: Any) -> Task:
        self._steps.drop(connection, task)
        return update_task(connection, task, status=status, finished_at=self._clock(), **values)
