"""An inquiry: from what was handed in, through the layers, to a verdict. Nothing that was handed in is kept."""

import hashlib
import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal

import sqlalchemy as sa

from exportgate.audit.events import Actor, ExportDownloaded, InquiryMade
from exportgate.audit.log import AuditLog, audit_event
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.identity import Caller, Permission
from exportgate.keys import Keys
from exportgate.marks import trace_code
from exportgate.state import State, tenant_key
from exportgate.storage import Storage
from exportgate.tasks.store import SELECT_TASKS, read_tasks
from exportgate.tasks.tables import file_table, marks_table, task_table
from exportgate.tasks.task import Task
from exportgate.tracing.evidence import has_rounded_ids, rows_tried, witnesses
from exportgate.tracing.layers import Export, Finding, Layers
from exportgate.tracing.leak import Leak
from exportgate.tracing.reading import read_upload

Verdict = Literal["exact_file", "marked", "candidates", "conflict", "no_match"]

_MOST_MATCHES = 2_000
_SHORT_BYTES = 200


@dataclass(frozen=True)
class Suspect:
    task: Task
    findings: list[Finding]
    downloads: list[dict[str, Any]]


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    detail: Message
    notes: list[Message]
    total: int
    suspects: list[Suspect]


@dataclass(frozen=True)
class Inquiries:
    state: State
    storage: Storage
    log: AuditLog
    keys: Keys
    _one_at_a_time: threading.Lock = field(default_factory=threading.Lock)
    """An inquiry takes a core and some memory, in the process that serves everyone's requests."""

    def make(self, caller: Caller, file: BinaryIO, encoding: str | None = None) -> Answer:
        caller.account.require(Permission.INQUIRE)
        tenant, notes = tenant_key(caller.account.tenant), list[Message]()
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        with self._one_at_a_time:
            verdict, detail, findings = self._examine(tenant, file, digest, encoding, notes)
        by_task: dict[str, list[Finding]] = defaultdict(list)
        for finding in findings:
            by_task[finding.task_id].append(finding)
        event = InquiryMade(
            upload_sha256=digest, verdict=verdict, total=len(by_task), task_ids=list(by_task)[:100]
        )
        with self.state.writing() as connection:
            self.log.append(connection, Actor.of(caller), event)
        return Answer(
            verdict,
            detail,
            notes,
            len(by_task),
            self._suspects(tenant, dict(list(by_task.items())[:_MOST_MATCHES])),
        )

    def _examine(
        self, tenant: str, file: BinaryIO, digest: str, encoding: str | None, notes: list[Message]
    ) -> tuple[Verdict, Message, list[Finding]]:
        file.seek(0)
        short = (
            text.decode(errors="replace").strip("\ufeff \t\r\n")
            if len(text := file.read(_SHORT_BYTES)) < _SHORT_BYTES
            else ""
        )
        typed_hash = re.match(r"(?i)(?:sha-?256\W*)?([0-9a-f]{64})(?:\s[^\n]*)?$", short)
        if typed_hash:
            digest = typed_hash[1].lower()
        same = self._tasks_with_hash(tenant, digest)
        if same:
            findings = [Finding(task_id, "sha256", Message("trace.same_hash")) for task_id in same]
            return (
                ("exact_file", Message("trace.exact"), findings)
                if len(same) == 1
                else ("candidates", Message("trace.twins"), findings)
            )
        if typed_hash:
            return "no_match", Message("trace.unknown_hash"), []
        leak = _typed_code(short) or read_upload(file, encoding)
        notes += leak.notes
        exports = self._marked_exports(tenant)
        coded = [
            Finding(one.id, "trace_code", Message("trace.code", code=one.trace_code))
            for one in exports
            if one.trace_code in leak.codes
        ]
        layers = Layers(
            exports, list(witnesses(leak)), rows_tried(leak), self.keys, self.storage, notes
        )
        marked = layers.marks()
        held = [] if marked else layers.ledger()
        if not (marked or held) and has_rounded_ids(leak):
            notes.append(Message("trace.rounded"))
        if not (marked or held or coded) and short and "\n" not in short:
            notes.append(Message("trace.one_line"))
        # A code's export can be gainsaid only by ledgers of the same field: another column may be another scene's ids.
        fields = {
            export.id: (export.scene, export.marks["field"])
            for export in exports
            if export.ledger_key
        }
        matched = {fields[finding.task_id] for finding in held}
        return _weigh(
            marked,
            coded,
            held,
            comparable={id_ for id_, field in fields.items() if field in matched},
        )

    def _tasks_with_hash(self, tenant: str, digest: str) -> list[str]:
        """Newest first."""
        task, file = task_table.c, file_table.c
        has_hash = (file.sha256 == digest) | (file.content_sha256 == digest)
        found = sa.select(task.id).join(file_table).where(task.tenant == tenant, has_hash)
        with self.state.reading() as connection:
            return list(connection.scalars(found.order_by(task.created_at.desc())))

    def _marked_exports(self, tenant: str) -> list[Export]:
        """Newest first."""
        task, marks = task_table.c, marks_table.c
        found = (
            sa.select(
                *task["id", "tenant", "scene", "row_count"],
                *marks["key_id", "description", "trace_code", "ledger_key", "ledger_sha256"],
            )
            .join_from(task_table, marks_table, task.id == marks.task_id)
            .where(task.tenant == tenant)
            .order_by(task.created_at.desc())
        )
        with self.state.reading() as connection:
            return [Export(*row) for row in connection.execute(found)]

    def _suspects(self, tenant: str, findings: dict[str, list[Finding]]) -> list[Suspect]:
        """A mark names a copy, not the person who leaked it. So the answer says who downloaded that copy."""
        events = sa.select(audit_event.c.task_id, audit_event.c.type, audit_event.c.body).filter_by(
            tenant=tenant
        )
        downloads = defaultdict(list)
        with self.state.reading() as connection:
            named = SELECT_TASKS.where(task_table.c.id.in_(findings))
            tasks = {task.id: task for task in read_tasks(connection, named)}
            for event in connection.execute(
                events.where(audit_event.c.task_id.in_(findings)).order_by("task_id", "seq")
            ):
                if event.type == ExportDownloaded.type:
                    downloads[event.task_id].append(json.loads(event.body))
        return [
            Suspect(tasks[task_id], found, downloads[task_id])
            for task_id, found in findings.items()
        ]


def _typed_code(text: str) -> Leak | None:
    """One line that ends in a code, whatever it is called before that. Digits alone are more likely a pasted id."""
    found = re.fullmatch(r"(?:\D{0,20}?[\s:：])?((?:[\w&$)™]{4,6}[\s\-–—_]{0,3}){3})", text)
    code = trace_code.as_typed(found[1]) if found else None
    if code and trace_code.is_valid(code):
        return Leak(codes={code})
    if found and code and not found[1].isalnum() and re.search("[A-Za-z]", found[1]):
        raise problems.CODE_MISTYPED()
    return None


def _weigh(
    marked: list[Finding], coded: list[Finding], held: list[Finding], comparable: set[str]
) -> tuple[Verdict, Message, list[Finding]]:
    by_mark, by_code, by_ledger = (
        {finding.task_id for finding in found} for found in (marked, coded, held)
    )
    if marked:
        if by_code - by_mark:
            return "conflict", Message("trace.conflict"), marked + coded
        return (
            "marked",
            Message("trace.marked") if len(by_mark) == 1 else Message("trace.merged"),
            marked + coded,
        )
    if len(by_code) > 1 or (by_code & comparable) - by_ledger:
        return "conflict", Message("trace.conflict"), coded + held
    if coded:
        return "candidates", Message("trace.code_alone"), coded + held
    return (
        ("candidates", Message("trace.ledger_alone"), held)
        if held
        else ("no_match", Message("trace.no_match"), [])
    )
