"""Each change of a task's status, with its message and its audit event. The caller has locked the task's row."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.events import Actor
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock, timestamp
from exportgate.errors import ProblemError, causes_of
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox, Recipient
from exportgate.notify.templates import Template
from exportgate.settings import Settings
from exportgate.state.steady_clock import not_set_back
from exportgate.tasks.seal import unsealed
from exportgate.tasks.steps import Stage, Steps
from exportgate.tasks.task import Status, Task, update_task


@dataclass(frozen=True)
class StoredFile:
    key: str
    name: str
    size: int
    sha256: str
    content_sha256: str
    """Before any encryption."""
    row_count: int
    marks: dict[str, Any]


@dataclass(frozen=True)
class CompletionTerms:
    """What completing a task needs from the application, which a worker that only renders does not have."""

    plain_fields: list[str]
    recipient: Recipient | None
    file_minutes: float
    ledger_days: int


@dataclass(frozen=True)
class Lifecycle:
    steps: Steps
    log: AuditLog
    outbox: Outbox
    keys: Keys
    clock: Clock
    settings: Settings

    def requested(self, connection: sa.Connection, task: Task, scope: Any) -> None:
        if task.status == Status.PENDING:
            self._add_read(connection, task)
        guarded = {
            "guards": task.guards_for_the_log(),
            "step_up": task.step_up,
            "rerun_of": task.rerun_of,
        }
        asked = {"reason": task.reason, "order": task.given_order}
        event = task.event(
            events.ExportRequested, scope=scope, approval=task.decision, **asked, **guarded
        )
        self.log.append(connection, task.owner, event)

    def approve(
        self,
        connection: sa.Connection,
        task: Task,
        by: Actor,
        comment: str | None,
        seal: dict[str, Any],
    ) -> Task:
        decision = self._decision(by, comment)
        task = update_task(
            connection, task, status=Status.PENDING, expires_at=None, decision=decision, **seal
        )
        self._add_read(connection, task)
        self._decided(connection, task, by, templates.APPROVED, events.ExportApproved)
        return task

    def reject(self, connection: sa.Connection, task: Task, by: Actor, comment: str | None) -> Task:
        task = self._end(connection, task, Status.REJECTED, decision=self._decision(by, comment))
        self._decided(connection, task, by, templates.REJECTED, events.ExportRejected)
        return task

    def start(self, connection: sa.Connection, task: Task) -> Task:
        task = update_task(connection, task, status=Status.PROCESSING)
        self.log.append(connection, task.owner, task.event(events.ExportStarted))
        return task

    def complete(
        self,
        connection: sa.Connection,
        task: Task,
        file: StoredFile,
        terms: CompletionTerms,
        **values: Any,
    ) -> Task:
        now = self.clock()
        ledger_expires_at = not_set_back(connection, now) + timedelta(terms.ledger_days)
        key = self.keys.that_made(task.snapshot_seal)
        task = self._end(
            connection,
            task,
            Status.COMPLETED,
            file_key=file.key,
            file_name=file.name,
            file_size=file.size,
            sha256=file.sha256,
            content_sha256=file.content_sha256,
            row_count=file.row_count,
            vanished_rows=max(0, task.counted_rows - file.row_count),
            ledger_expires_at=ledger_expires_at if "ledger_key" in file.marks else None,
            expires_at=now + timedelta(minutes=terms.file_minutes),
            **file.marks,
            **values,
        )
        if terms.recipient:
            mail = templates.COMPLETED_WITH_FEWER_ROWS if task.shrank else templates.COMPLETED
            facts = {
                "rows": task.row_count,
                "approved_rows": task.approved_rows,
                "minutes": terms.file_minutes,
            }
            self.outbox.post_to(
                connection, terms.recipient, mail(file_name=task.file_name, **facts)
            )
        completed = task.event(
            events.ExportCompleted,
            file_size=file.size,
            read_at=task.read_at and timestamp(task.read_at),
            counted_rows=task.counted_rows,
            vanished_rows=task.vanished_rows,
            encrypted=task.has_guard("encryption"),
            content_sha256=file.content_sha256,
            marks=task.marks,
            ledger_sha256=task.ledger_sha256,
            key_id=key and key.id,
        )
        self.log.append(connection, task.owner, completed)
        if task.shrank:
            self.log.append(
                connection,
                task.owner,
                task.event(events.ExportShrank, approved_rows=task.approved_rows),
            )
        if terms.plain_fields:
            self.log.append(
                connection,
                task.owner,
                task.event(events.PlainTextAccess, plain_fields=terms.plain_fields),
            )
        return task

    def fail(self, connection: sa.Connection, task: Task, error: ProblemError) -> Task:
        told = {"code": error.code, "message": error.detail.to_json()}
        task = self._end(connection, task, Status.FAILED, error=told)
        event = task.event(
            events.ExportFailed,
            code=error.code,
            detail=str(error),
            message=error.detail.to_json(),
            causes=causes_of(error),
        )
        self.log.append(connection, task.owner, event)
        return task

    def cancel(self, connection: sa.Connection, task: Task, by: Actor) -> Task:
        task = self._end(connection, task, Status.CANCELLED)
        self.log.append(
            connection, replace(by, trace_id=task.trace_id), task.event(events.ExportCancelled)
        )
        return task

    def expire(self, connection: sa.Connection, task: Task) -> Task:
        """A file's time has run out, or a request's for approval."""
        if task.status == Status.AWAITING_APPROVAL:
            self._tell_owner(connection, task, templates.REQUEST_EXPIRED)
        task = update_task(connection, task, status=Status.EXPIRED, file_key=None)
        self.log.append(
            connection, task.owner, task.event(events.ExportExpired, downloaded=task.downloaded)
        )
        return task

    def expire_ledger(self, connection: sa.Connection, task: Task) -> Task:
        task = update_task(connection, task, ledger_key=None, ledger_expires_at=None)
        self.log.append(
            connection, task.owner, events.LedgerExpired(task_id=task.id, scene=task.scene)
        )
        return task

    def _add_read(self, connection: sa.Connection, task: Task) -> None:
        self.steps.add(
            connection, task, Stage.DISPATCH, is_long=task.counted_rows > self.settings.shard_rows
        )

    def _end(self, connection: sa.Connection, task: Task, status: Status, **values: Any) -> Task:
        self.steps.drop(connection, task)
        return update_task(
            connection,
            task,
            status=status,
            finished_at=self.clock(),
            **{"expires_at": None} | values,
        )

    def _decision(self, by: Actor, comment: str | None) -> dict[str, str | None]:
        return {
            "account_id": by.account_id,
            "name": by.account_name,
            "comment": comment,
            "at": timestamp(self.clock()),
        }

    def _decided(
        self,
        connection: sa.Connection,
        task: Task,
        by: Actor,
        mail: Template,
        kind: type[events.ExportDecided],
    ) -> None:
        comment = (task.decision or {}).get("comment")
        self._tell_owner(connection, task, mail, name=by.account_name, comment=comment or "-")
        whose = {"owner_id": task.owner_id, "own_request": by.account_id == task.owner_id}
        event = task.event(kind, comment=comment, guards=task.guards_for_the_log(), **whose)
        self.log.append(connection, replace(by, trace_id=task.trace_id), event)

    def _tell_owner(
        self, connection: sa.Connection, task: Task, mail: Template, **facts: object
    ) -> None:
        with suppress(
            ProblemError
        ):  # A damaged plan's address cannot be trusted, and fails the task anyway.
            contact = unsealed(self.keys, task).contact
            self.outbox.post(connection, [contact], mail(file_name=task.file_name, **facts))
