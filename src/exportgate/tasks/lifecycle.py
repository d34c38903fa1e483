"""Each change of a task's status, with its message and its audit event.

Every method runs in the caller's transaction, and the caller has locked the task.
"""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.events import Actor
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock, timestamp
from exportgate.errors import ProblemError, causes_of, problems
from exportgate.i18n import Message
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox, Recipient
from exportgate.notify.templates import Template
from exportgate.scope import scope_to_json
from exportgate.settings import Settings
from exportgate.state.steady_clock import not_set_back
from exportgate.tasks.decisions import decision_by
from exportgate.tasks.seal import is_intact, sealed_approval, sealed_first_approval, unsealed
from exportgate.tasks.status import Status
from exportgate.tasks.steps import Stage, Steps
from exportgate.tasks.store import add_task, change_status, save_part
from exportgate.tasks.task import DELIVERY_TIME, Approval, File, Marks, Task, stored_error


@dataclass(frozen=True, kw_only=True)
class StoredFile:
    """What finalize has written. It is kept as JSON while the file's password is being sent."""

    key: str
    name: str
    size: int
    sha256: str
    content_sha256: str
    row_count: int
    marks: dict[str, Any] | None
    """The members of `Marks`."""


@dataclass(frozen=True)
class CompletionTerms:
    """What completing a task needs from the application, which a render worker does not have."""

    plain_fields: list[str]
    recipient: Recipient | None
    file_minutes: float
    ledger_days: int


@dataclass(frozen=True, kw_only=True)
class Lifecycle:
    steps: Steps
    log: AuditLog
    outbox: Outbox
    keys: Keys
    clock: Clock
    settings: Settings

    def create(
        self, connection: sa.Connection, task: Task, by: Actor, approval: dict[str, Any] | None
    ) -> None:
        """`approval` is the decision that covers the task already, if there is one."""
        plan = unsealed(self.keys, task)
        add_task(connection, task)
        if task.status == Status.PENDING:
            self._add_read(connection, task)
        event = task.event(
            events.ExportRequested,
            reason=task.request.reason,
            order=list(task.request.order),
            options=task.request.options,
            scope=scope_to_json(plan.scope),
            guards=_logged_guards(task),
            step_up=task.step_up,
            rerun_of=task.rerun_of,
            approval=approval,
            schedule_id=plan.run.schedule_id if plan.run else None,
            period=timestamp(plan.run.period) if plan.run and plan.run.period else None,
            destination=plan.destination.name if plan.destination else None,
        )
        self.log.append(connection, by, event)

    def approve_first(
        self, connection: sa.Connection, task: Task, by: Actor, comment: str | None
    ) -> Task:
        """The first of two approvals. The task goes on waiting."""
        first = sealed_first_approval(self.keys, task, decision_by(by, comment, self.clock()))
        task = save_part(connection, task, Approval(approved_rows=task.counted_rows, first=first))
        self._log_decision(connection, task, by, comment, events.ExportFirstApproval)
        return task

    def approve(
        self, connection: sa.Connection, task: Task, by: Actor, comment: str | None
    ) -> Task:
        approval = sealed_approval(self.keys, task, self._decided(task, by, comment), self.clock())
        task = save_part(connection, task, approval)
        task = change_status(connection, task, Status.PENDING, expires_at=None)
        self._add_read(connection, task)
        self._announce(connection, task, by, comment, templates.APPROVED, events.ExportApproved)
        return task

    def reject(self, connection: sa.Connection, task: Task, by: Actor, comment: str | None) -> Task:
        task = save_part(connection, task, self._decided(task, by, comment))
        task = self._finish(connection, task, Status.REJECTED, expires_at=None)
        self._announce(connection, task, by, comment, templates.REJECTED, events.ExportRejected)
        return task

    def start(self, connection: sa.Connection, task: Task) -> Task:
        task = change_status(connection, task, Status.PROCESSING)
        self.log.append(connection, task.owner, task.event(events.ExportStarted))
        return task

    def complete(
        self, connection: sa.Connection, task: Task, stored: StoredFile, terms: CompletionTerms
    ) -> Task:
        kept_for = DELIVERY_TIME if task.delivery else timedelta(minutes=terms.file_minutes)
        task = self._finish(
            connection,
            task,
            Status.COMPLETED,
            file_key=stored.key,
            file_name=stored.name,
            row_count=stored.row_count,
            expires_at=self.clock() + kept_for,
        )
        file = File(
            size=stored.size,
            sha256=stored.sha256,
            content_sha256=stored.content_sha256,
            vanished_rows=max(0, task.counted_rows - stored.row_count),
        )
        task = save_part(connection, task, file)
        if stored.marks is not None:
            marks = Marks(**stored.marks)
            if marks.ledger_key:
                kept_from = not_set_back(connection, self.clock())
                marks = replace(marks, ledger_expires_at=kept_from + timedelta(terms.ledger_days))
            task = save_part(connection, task, marks)
        if task.delivery:
            task = save_part(connection, task, replace(task.delivery, due_at=self.clock()))
        else:
            self._notify_of_file(connection, task, terms)
        self._log_file(connection, task, file, terms)
        return task

    def fail(self, connection: sa.Connection, task: Task, error: ProblemError) -> Task:
        stored = stored_error(error)
        task = self._finish(connection, task, Status.FAILED, error=stored, expires_at=None)
        self.notify_owner(connection, task, templates.FAILED, why=error.detail)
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
        task = self._finish(connection, task, Status.CANCELLED, expires_at=None)
        actor = replace(by, trace_id=task.trace_id)
        self.log.append(connection, actor, task.event(events.ExportCancelled))
        return task

    def expire(self, connection: sa.Connection, task: Task) -> Task:
        """The time of a file has run out, or that of a request for approval."""
        if task.status == Status.AWAITING_APPROVAL:
            self.notify_owner(connection, task, templates.REQUEST_EXPIRED)
            task = self._finish(connection, task, Status.EXPIRED)
        else:
            task = change_status(connection, task, Status.EXPIRED, file_key=None)
        task = self.give_up_delivery(connection, task)
        event = task.event(events.ExportExpired, downloaded=task.downloaded)
        self.log.append(connection, task.owner, event)
        return task

    def end(self, connection: sa.Connection, task: Task, by: Actor) -> Task:
        """Cancel an unfinished task, or end a file's time now. Its approval covers no rerun."""
        if task.status != Status.COMPLETED:
            return self.cancel(connection, task, by)
        task = change_status(
            connection, task, Status.EXPIRED, file_key=None, expires_at=self.clock()
        )
        if task.approval and task.approval.approved_at:
            task = save_part(connection, task, replace(task.approval, is_spent=True))
        if task.delivery:
            task = save_part(connection, task, replace(task.delivery, due_at=None))
        event = task.event(events.ExportWithdrawn, downloaded=task.downloaded)
        self.log.append(connection, replace(by, trace_id=task.trace_id), event)
        return task

    def expire_ledger(self, connection: sa.Connection, task: Task, marks: Marks) -> None:
        save_part(connection, task, replace(marks, ledger_key=None, ledger_expires_at=None))
        event = events.LedgerExpired(task_id=task.id, scene=task.scene)
        self.log.append(connection, task.owner, event)

    def notify_owner(
        self, connection: sa.Connection, task: Task, template: Template, **parameters: Any
    ) -> None:
        if not is_intact(self.keys, task):  # The address in a damaged plan cannot be trusted.
            return
        plan = unsealed(self.keys, task)
        recipient = self.outbox.recipient(plan.contact, plan.reached_by)
        if recipient:
            advice = Message.from_json(plan.run.advice) if plan.run else ""
            mail = template(file_name=task.file_name, advice=advice, **parameters)
            self.outbox.post_to(connection, recipient, mail)

    def give_up_delivery(self, connection: sa.Connection, task: Task) -> Task:
        """It does nothing unless the file still waits for its destination."""
        delivery = task.delivery
        if delivery is None or delivery.due_at is None:
            return task
        task = save_part(connection, task, replace(delivery, due_at=None))
        why = Message("delivery.never_tried")
        if delivery.error:
            why = Message.from_json(delivery.error["message"])
        name = delivery.destination
        if delivery.draft_id:
            self.notify_owner(connection, task, templates.UNCONFIRMED, destination=name)
            why = problems.DELIVERY_UNCONFIRMED().detail
        else:
            self.notify_owner(connection, task, templates.UNDELIVERED, destination=name, why=why)
        event = task.event(
            events.DeliveryFailed, destination=name, detail=why.render("en"), message=why.to_json()
        )
        self.log.append(connection, task.owner, event)
        return task

    def _add_read(self, connection: sa.Connection, task: Task) -> None:
        is_long = task.counted_rows > self.settings.shard_rows
        self.steps.add(connection, task, Stage.DISPATCH, is_long=is_long)

    def _finish(
        self, connection: sa.Connection, task: Task, status: Status, **columns: Any
    ) -> Task:
        """Dropping the task's steps ends every lease on it."""
        self.steps.drop(connection, task)
        return change_status(connection, task, status, finished_at=self.clock(), **columns)

    def _decided(self, task: Task, by: Actor, comment: str | None) -> Approval:
        return Approval(
            approved_rows=task.counted_rows,
            decision=decision_by(by, comment, self.clock()),
            first=task.approval.first if task.approval else None,
        )

    def _announce(
        self,
        connection: sa.Connection,
        task: Task,
        by: Actor,
        comment: str | None,
        template: Template,
        kind: type[events.ExportDecided],
    ) -> None:
        """Tell the owner and the audit log of an approver's decision."""
        self.notify_owner(connection, task, template, name=by.account_name, comment=comment or "-")
        self._log_decision(connection, task, by, comment, kind)

    def _log_decision(
        self,
        connection: sa.Connection,
        task: Task,
        by: Actor,
        comment: str | None,
        kind: type[events.ExportDecided],
    ) -> None:
        event = task.event(
            kind,
            owner_id=task.owner_id,
            own_request=by.account_id == task.owner_id,
            comment=comment,
            guards=_logged_guards(task),
        )
        self.log.append(connection, replace(by, trace_id=task.trace_id), event)

    def _notify_of_file(
        self, connection: sa.Connection, task: Task, terms: CompletionTerms
    ) -> None:
        if terms.recipient is None:
            return
        template = templates.COMPLETED_WITH_FEWER_ROWS if task.shrank else templates.COMPLETED
        mail = template(
            file_name=task.file_name,
            rows=task.row_count,
            approved_rows=task.approval and task.approval.approved_rows,
            minutes=terms.file_minutes,
        )
        self.outbox.post_to(connection, terms.recipient, mail)

    def _log_file(
        self, connection: sa.Connection, task: Task, file: File, terms: CompletionTerms
    ) -> None:
        marks = task.marks
        completed = task.event(
            events.ExportCompleted,
            file_size=file.size,
            read_at=task.read_at and timestamp(task.read_at),
            counted_rows=task.counted_rows,
            vanished_rows=file.vanished_rows,
            encrypted=task.has_guard("encryption"),
            content_sha256=file.content_sha256,
            marks=marks and marks.description,
            ledger_sha256=marks and marks.ledger_sha256,
            key_id=marks and marks.key_id,
        )
        self.log.append(connection, task.owner, completed)
        if task.shrank and task.approval:
            shrank = task.event(events.ExportShrank, approved_rows=task.approval.approved_rows)
            self.log.append(connection, task.owner, shrank)
        if terms.plain_fields:
            plain = task.event(events.PlainTextAccess, plain_fields=terms.plain_fields)
            self.log.append(connection, task.owner, plain)


def _logged_guards(task: Task) -> list[dict[str, Any]]:
    """With the English text too, for those who read the log without our catalogues."""
    return [reason.stored() | reason.rendered("en") for reason in task.reasons]
