"""After a restore: putting back what happened since the backup, from the events of a shipped file.

Each event is copied into the log, with its time, and `carried_from` says where it stood before. Grants and
caps, exports that gave a file, their downloads and the lists' budgets are then brought up to date from them.
"""

import hashlib
import json
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.access.grant_log import Grant, GrantLog
from exportgate.access.grant_tables import stored_grants, write_grant
from exportgate.access.list_usage import ListUsage
from exportgate.audit import events
from exportgate.audit.log import AuditLog
from exportgate.audit.lost_events import LostEvent, LostEvents
from exportgate.i18n import Message
from exportgate.keys import Key, Keys
from exportgate.marks.trace_code import trace_code
from exportgate.settings import Settings
from exportgate.state import tenant_key
from exportgate.storage import Storage
from exportgate.tasks.pause import Pause, set_pause
from exportgate.tasks.steps import step_table
from exportgate.tasks.task import Status, add_task, find_task, ledger_folder_of, update_task

_GRANT_EVENTS = (events.GrantsChanged.type, events.CapChanged.type)

Members = dict[str, Any]


@dataclass
class CarriedOver:
    events: int = 0
    grant_changes: int = 0
    exports: int = 0
    unproved: int = 0
    """Events after the file's last checkpoint. Of those, only what they took away is carried over."""
    first_bad: int | None = None
    """Where the file stops being intact."""


@dataclass(kw_only=True)
class CarryOver:
    """One run, in one transaction."""

    connection: sa.Connection
    lost: LostEvents
    log: AuditLog
    keys: Keys
    settings: Settings
    ledger_keys: dict[str, str]
    """From `find_ledgers`."""
    counts: CarriedOver = field(default_factory=CarriedOver)
    _requests: dict[str, Members] = field(default_factory=dict)
    _pause: Pause | None = None
    _decisions: dict[str, Members] = field(default_factory=dict)

    def run(self) -> CarriedOver:
        self.counts.first_bad = self.lost.fault.first if self.lost.fault else None
        grant_log = GrantLog(self.keys)
        for event in self.lost:
            members = event.members
            if members["type"] in _GRANT_EVENTS:
                self._carry_grant(event, grant_log)
            elif event.is_proved:
                self._copy(event)
                self._apply(members)
            self.counts.unproved += not event.is_proved
        if (
            self._pause
        ):  # A pause is never lifted here: the operator may have set one since the restore.
            set_pause(self.connection, self._pause)
        return self.counts

    def _copy(self, event: LostEvent) -> None:
        self.log.append_copy(self.connection, event.members, event.origin)
        self.counts.events += 1

    def _carry_grant(self, event: LostEvent, grant_log: GrantLog) -> None:
        members = event.members
        tenant = tenant_key(members["tenant"])
        place = (members["role_id"], members["scene"])
        logged = grant_log.read(self.connection, tenant).of(*place)
        if (
            logged.last_event.get("seq", 0) > self.lost.last_shared_seq
            and logged.last_event["at"] > members["at"]
        ):
            return  # The service has run since the restore, and someone has saved this role again.
        before = stored_grants(self.connection, tenant, [place[0]], place[1]).get(place, Grant())
        if members["type"] == events.GrantsChanged.type:
            keys = frozenset(members["after"])
            after = replace(
                before, field_keys=keys if event.is_proved else keys & before.field_keys
            )
        else:
            caps = [cap for cap in (members["after"], before.max_rows) if cap is not None]
            after = replace(
                before, max_rows=members["after"] if event.is_proved else min(caps, default=None)
            )
        write_grant(self.connection, tenant, place, after, members["account_id"], _time(members))
        self.counts.grant_changes += 1
        if event.is_proved:
            self._copy(event)

    def _apply(self, event: Members) -> None:
        match event["type"]:
            case events.ExportRequested.type:
                self._requests[event["task_id"]] = event
            case events.ExportApproved.type:
                decision = {name: event[name] for name in ("account_id", "comment", "at")}
                self._decisions[event["task_id"]] = decision | {"name": event["account_name"]}
            case events.ExportCompleted.type:
                self._record_file(event)
            case events.ExportDownloaded.type:
                task = find_task(self.connection, event["task_id"], lock=True)
                if task:
                    update_task(self.connection, task, downloaded=True)
            case events.IntakePaused.type:
                self._pause = Pause(_time(event), event["reason"], event["allowed"])
            case events.IntakeResumed.type:
                self._pause = None
            case events.ListRead.type:
                usage = ListUsage(event["tenant"], event["account_id"])
                usage.spend(
                    self.connection,
                    event["scene"],
                    event["row_count"],
                    budget=None,
                    now=_time(event),
                )

    def _record_file(self, completed: Members) -> None:
        """The task is expired: its file is not offered again, but inquiries and the daily sums know it."""
        task_id = completed["task_id"]
        requested = self._requests.pop(task_id, None)
        values = self._file_columns(completed)
        decision = self._decisions.pop(task_id, None) or (requested or {}).get("approval")
        if decision:
            values |= {"decision": decision, "approved_at": _time(decision)}
        task = find_task(self.connection, task_id, lock=True)
        if task:
            self.connection.execute(step_table.delete().filter_by(task_id=task_id))
            update_task(self.connection, task, **values)
        elif requested:
            add_task(self.connection, self._request_columns(requested, completed) | values)
        else:
            return
        self.counts.exports += 1

    def _file_columns(self, completed: Members) -> dict[str, Any]:
        finished_at = _time(completed)
        same = (
            "row_count",
            "counted_rows",
            "vanished_rows",
            "file_name",
            "file_size",
            "sha256",
            "content_sha256",
        )
        columns = {name: completed[name] for name in (*same, "marks", "ledger_sha256")}
        ledger_key = self.ledger_keys.get(completed["task_id"])
        has_trace_code = completed["marks"] is not None and completed["format"] == "xlsx"
        return columns | {
            "status": Status.EXPIRED,
            "error": None,
            "file_key": None,
            "finished_at": finished_at,
            "expires_at": finished_at + timedelta(minutes=self.settings.file_minutes),
            "trace_code": trace_code(self._key(completed), completed["task_id"])
            if has_trace_code
            else None,
            "ledger_key": ledger_key,
            "ledger_expires_at": finished_at + timedelta(days=self.settings.ledger_days)
            if ledger_key
            else None,
        }

    def _request_columns(self, requested: Members, completed: Members) -> dict[str, Any]:
        same = ("trace_id", "ip", "user_agent", "scene", "format", "reason", "step_up", "rerun_of")
        listed = {"resolved_fields": requested["fields"], "resolved_headers": requested["columns"]}
        guards = []
        for guard in requested["guards"]:
            in_english = Message.literal(guard["detail"], guard["detail"]).to_json()
            message = guard.get("message", in_english)  # The first release logged only the text.
            guards.append({"guard": guard["guard"], "code": guard["code"], "message": message})
        return {name: requested[name] for name in same} | {
            "id": requested["task_id"],
            "tenant": tenant_key(requested["tenant"]),
            "owner_id": requested["account_id"],
            "owner_name": requested["account_name"],
            "csv_profile": "excel",
            "encrypt_asked": completed["encrypted"] or None,
            "given_filters": requested["filters"],
            "given_order": requested.get("order", []),
            "guards": guards,
            "query_json": json.dumps(listed),
            # The log has no plan, so nothing could run. Inquiries need only to know which secret made the marks.
            "snapshot_seal": self._key(completed).prefix,
            "created_at": _time(requested),
        }

    def _key(self, completed: Members) -> Key:
        """The first release's events name no key."""
        return next(
            (key for key in self.keys.all if key.id == completed.get("key_id")), self.keys.current
        )


def find_ledgers(lost: LostEvents, storage: Storage) -> dict[str, str]:
    """The place of each lost export's ledger, by task id. Call it before the transaction, since a store may be slow."""
    found = {}
    for event in lost:
        members = event.members
        if (
            event.is_proved
            and members["type"] == events.ExportCompleted.type
            and members["ledger_sha256"]
        ):
            for key in storage.keys(ledger_folder_of(members["task_id"])):
                with storage.open(key) as file:
                    if hashlib.file_digest(file, "sha256").hexdigest() == members["ledger_sha256"]:
                        found[members["task_id"]] = key
    return found


def _time(event: Members) -> datetime:
    return datetime.fromisoformat(event["at"])
