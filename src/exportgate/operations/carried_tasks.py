"""After a restore: rebuilding the task of an export that gave a file, from its audit events.

Such a task is expired. Its file is not offered again, but inquiries and the daily sums know it.
"""

import hashlib
import json
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.access.grant_use import note_use
from exportgate.audit import events
from exportgate.audit.lost_events import LostEvents
from exportgate.formats import FORMATS
from exportgate.i18n import Message
from exportgate.keys import Keys
from exportgate.marks.trace_code import trace_code
from exportgate.scenes.fields import PLAIN_SUFFIX
from exportgate.settings import Settings
from exportgate.state import tenant_key
from exportgate.storage import Storage
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.status import Status
from exportgate.tasks.steps import step_table
from exportgate.tasks.store import add_task, delete_task, find_task, save_part
from exportgate.tasks.task import Approval, File, Marks, Task, ledger_folder_of

Members = dict[str, Any]
"""An audit event."""


@dataclass(kw_only=True)
class CarriedTasks:
    connection: sa.Connection
    keys: Keys
    settings: Settings
    ledger_keys: dict[str, str]
    """From `find_ledgers`."""
    count: int = 0
    with_delivery: list[str] = field(default_factory=list)
    """The ids of the rebuilt tasks whose files were for a destination."""
    _requests: dict[str, Members] = field(default_factory=dict)
    _decisions: dict[str, Members] = field(default_factory=dict)

    def apply(self, event: Members) -> None:
        """Takes the lost events in their order."""
        match event["type"]:
            case events.ExportRequested.type:
                self._requests[event["task_id"]] = event
                note_use(
                    self.connection,
                    tenant=tenant_key(event["tenant"]),
                    account_id=event["account_id"],
                    scene=event["scene"],
                    roles_by_key=dict.fromkeys(event["fields"], ()),
                    at=time_of(event),
                )
                if event["approval"]:
                    self._decisions[event["task_id"]] = event["approval"]
            case events.ExportApproved.type:
                self._decisions[event["task_id"]] = {
                    "account_id": event["account_id"],
                    "name": event["account_name"],
                    "comment": event["comment"],
                    "at": event["at"],
                }
            case events.ExportCompleted.type:
                self._record_file(event)
            case events.ExportDownloaded.type | events.DeliveryStarted.type:
                task = find_task(self.connection, event["task_id"], lock=True)
                if task and task.file:
                    save_part(self.connection, task, replace(task.file, downloaded=True))
            case events.ExportDelivered.type:
                task = find_task(self.connection, event["task_id"], lock=True)
                if task and task.delivery:
                    at = time_of(event)
                    delivered = replace(task.delivery, due_at=None, delivered_at=at, error=None)
                    save_part(self.connection, task, delivered)

    def _record_file(self, completed: Members) -> None:
        task_id = completed["task_id"]
        requested = self._requests.pop(task_id, None)
        task = find_task(self.connection, task_id, lock=True)
        if task:
            # The backup has it as unfinished. It is replaced, since it has skipped some statuses.
            self.connection.execute(step_table.delete().filter_by(task_id=task_id))
            delete_task(self.connection, task)
        elif requested:
            task = _requested_task(requested, completed)
        else:
            return
        decision = self._decisions.pop(task_id, None)
        if decision:
            approval = Approval(
                approved_rows=task.counted_rows, decision=decision, approved_at=time_of(decision)
            )
            task = replace(task, approval=approval)
        if task.delivery:  # Unless a later event says more, its owner is told that it failed.
            why = {
                "code": "state_restored",
                "message": Message("delivery.lost_in_restore").to_json(),
            }
            task = replace(
                task, delivery=replace(task.delivery, due_at=time_of(completed), error=why)
            )
            self.with_delivery.append(task_id)
        add_task(self.connection, self._with_file(task, completed))
        self.count += 1

    def _with_file(self, task: Task, completed: Members) -> Task:
        file = File(
            size=completed["file_size"],
            sha256=completed["sha256"],
            content_sha256=completed["content_sha256"],
            vanished_rows=completed["vanished_rows"],
        )
        return replace(
            task,
            status=Status.EXPIRED,
            error=None,
            file_key=None,
            file_name=completed["file_name"],
            row_count=completed["row_count"],
            finished_at=time_of(completed),
            expires_at=time_of(completed) + timedelta(minutes=self.settings.file_minutes),
            file=file,
            marks=self._marks(completed) if completed["marks"] else None,
        )

    def _marks(self, completed: Members) -> Marks:
        # The first release's events name no key.
        key = self.keys.with_id(completed.get("key_id")) or self.keys.current
        marks = Marks(
            key_id=key.id, description=completed["marks"], ledger_sha256=completed["ledger_sha256"]
        )
        if FORMATS[completed["format"]].file_layers:
            marks = replace(marks, trace_code=trace_code(key, completed["task_id"]))
        ledger_key = self.ledger_keys.get(completed["task_id"])
        if ledger_key:
            expires_at = time_of(completed) + timedelta(days=self.settings.ledger_days)
            marks = replace(marks, ledger_key=ledger_key, ledger_expires_at=expires_at)
        return marks


def _requested_task(requested: Members, completed: Members) -> Task:
    """It has no plan and no seal, so no worker would run it."""
    request = ExportRequest(
        scene=requested["scene"],
        format=requested["format"],
        filters=requested["filters"],
        reason=requested["reason"],
        encrypt=completed["encrypted"] or None,
        order=requested.get("order", []),
        plain=any(key.endswith(PLAIN_SUFFIX) for key in requested["fields"]),
        omit=requested.get("options", {}).get("omit", ()),
    )
    listed = {"resolved_fields": requested["fields"], "resolved_headers": requested["columns"]}
    return Task(
        id=requested["task_id"],
        trace_id=requested["trace_id"],
        tenant=tenant_key(requested["tenant"]),
        owner_id=requested["account_id"],
        owner_name=requested["account_name"],
        ip=requested["ip"],
        user_agent=requested["user_agent"],
        created_at=time_of(requested),
        scene=requested["scene"],
        request_json=request.to_json(),
        query_json=json.dumps(listed),
        guards=[_stored_guard(guard) for guard in requested["guards"]],
        step_up=requested["step_up"],
        rerun_of=requested["rerun_of"],
        counted_rows=requested["row_count"],
        row_count=requested["row_count"],
        status=Status.PENDING,
        file_name=requested["file_name"],
    )


def _stored_guard(logged: Members) -> Members:
    # The first release logged only the English text.
    in_english = Message.literal(logged["detail"], logged["detail"]).to_json()
    message = logged.get("message", in_english)
    return {"guard": logged["guard"], "code": logged["code"], "message": message}


def find_ledgers(lost: LostEvents, storage: Storage) -> dict[str, str]:
    """The key of each lost export's ledger, by task id.

    Call it before the transaction begins, since a store may be slow.
    """
    found = {}
    for event in lost:
        members = event.members
        is_completion = event.is_proved and members["type"] == events.ExportCompleted.type
        if is_completion and members["ledger_sha256"]:
            for key in storage.keys(ledger_folder_of(members["task_id"])):
                with storage.open(key) as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
                if digest == members["ledger_sha256"]:
                    found[members["task_id"]] = key
    return found


def time_of(event: Members) -> datetime:
    return datetime.fromisoformat(event["at"])
