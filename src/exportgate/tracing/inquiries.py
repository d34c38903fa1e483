"""An inquiry: testing an upload against each layer, to reach a verdict.

The upload is not kept.
"""

import hashlib
import re
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import BinaryIO

import sqlalchemy as sa

from exportgate.audit.events import Actor, InquiryMade
from exportgate.audit.log import AuditLog
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.identity import Caller, Permission
from exportgate.keys import Keys
from exportgate.marks import trace_code
from exportgate.state import State, tenant_key
from exportgate.storage import Storage
from exportgate.tasks.tables import file_table, marks_table, task_table
from exportgate.tracing.evidence import has_rounded_ids, rows_of_values
from exportgate.tracing.findings import Export, Finding
from exportgate.tracing.history import ExportHistory, histories, report_bad_events
from exportgate.tracing.leak import Leak, Picture
from exportgate.tracing.ledger_evidence import LedgerEvidence
from exportgate.tracing.reading import read_upload
from exportgate.tracing.verdicts import (
    Outcome,
    Verdict,
    outcome_of_hash,
    outcome_of_watermarks,
    outcome_without_watermarks,
    task_ids_of,
)
from exportgate.tracing.watermark_evidence import WatermarkEvidence

_MAX_SUSPECTS = 2_000
_MAX_LOGGED_TASKS = 100
_SHORT_BYTES = 200
_TYPED_HASH = re.compile(r"(?i)(?:sha-?256\W*)?([0-9a-f]{64})(?:\s[^\n]*)?$")


@dataclass(frozen=True)
class Suspect:
    history: ExportHistory
    findings: list[Finding]


@dataclass(frozen=True)
class Answer:
    verdict: Verdict
    detail: Message
    notes: list[Message]
    total: int
    suspects: list[Suspect]
    pictures: list[Picture]
    upload_sha256: str


@dataclass(frozen=True)
class Inquiries:
    state: State
    storage: Storage
    log: AuditLog
    keys: Keys
    report_tampering: Callable[[int], None]
    _one_at_a_time: threading.Lock = field(default_factory=threading.Lock)
    """An inquiry takes a core and some memory, in the process that serves everyone's requests."""

    def make(self, caller: Caller, file: BinaryIO, encoding: str | None = None) -> Answer:
        caller.account.require(Permission.INQUIRE)
        tenant = tenant_key(caller.account.tenant)
        notes: list[Message] = []
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        with self._one_at_a_time:
            outcome, pictures = self._examine(
                tenant, file, digest=digest, encoding=encoding, notes=notes
            )
        by_task: dict[str, list[Finding]] = defaultdict(list)
        for finding in outcome.findings:
            by_task[finding.task_id].append(finding)
        task_ids = list(by_task)
        event = InquiryMade(
            upload_sha256=digest,
            verdict=outcome.verdict,
            total=len(task_ids),
            task_ids=task_ids[:_MAX_LOGGED_TASKS],
        )
        with self.state.writing() as connection:
            self.log.append(connection, Actor.of(caller), event)
        listed = {task_id: by_task[task_id] for task_id in task_ids[:_MAX_SUSPECTS]}
        return Answer(
            verdict=outcome.verdict,
            detail=outcome.detail,
            notes=notes,
            total=len(task_ids),
            suspects=self._suspects(tenant, listed),
            pictures=pictures,
            upload_sha256=digest,
        )

    def _examine(
        self, tenant: str, file: BinaryIO, digest: str, encoding: str | None, notes: list[Message]
    ) -> tuple[Outcome, list[Picture]]:
        """The upload may be a file, pasted rows, a typed SHA-256 or a typed trace code."""
        short_text = _short_text(file)
        typed_hash = _TYPED_HASH.match(short_text)
        if typed_hash:
            digest = typed_hash[1].lower()
        task_ids = self._tasks_with_hash(tenant, digest)
        if task_ids or typed_hash:
            return outcome_of_hash(task_ids), []

        leak = _typed_code(short_text) or read_upload(file, encoding)
        notes += leak.notes
        if len(leak.file_hashes) == 1:  # An archive of one file is that file.
            task_ids = self._tasks_with_hash(tenant, leak.file_hashes[0])
            if task_ids:
                return outcome_of_hash(task_ids), []
        outcome = self._examine_leak(tenant, leak, notes)
        if not outcome.findings and short_text and "\n" not in short_text:
            notes.append(Message("trace.one_line"))
        return outcome, leak.pictures

    def _examine_leak(self, tenant: str, leak: Leak, notes: list[Message]) -> Outcome:
        exports = self._marked_exports(tenant)
        by_code = [
            Finding(export.id, "trace_code", Message("trace.code", code=export.trace_code))
            for export in exports
            if export.trace_code in leak.codes and self._has_own_code(export)
        ]
        by_mark = WatermarkEvidence(
            leak=leak, exports=exports, keys=self.keys, notes=notes
        ).findings()
        by_mark += self._by_packed_files(tenant, leak)
        if by_mark:
            return outcome_of_watermarks(by_mark, by_code)
        ledgers = LedgerEvidence(
            rows=rows_of_values(leak), keys=self.keys, storage=self.storage, notes=notes
        )
        by_ledger = self._confirmed_by_log(tenant, ledgers.candidates(exports), exports)
        if not by_ledger and has_rounded_ids(leak):
            notes.append(Message("trace.rounded"))
        if leak.pictures and not (by_code or by_ledger):
            has_rows = any(picture.measured.tracks for picture in leak.pictures)
            notes.append(Message("trace.rows_unmarked" if has_rows else "trace.no_table"))
        return outcome_without_watermarks(by_code, by_ledger, exports)

    def _by_packed_files(self, tenant: str, leak: Leak) -> list[Finding]:
        """The files in an archive that are exactly one export's, even if they are encrypted."""
        findings = []
        for digest in leak.file_hashes:
            task_ids = self._tasks_with_hash(tenant, digest)
            if len(task_ids) == 1:
                findings.append(Finding(task_ids[0], "sha256", Message("trace.packed_hash")))
        return findings

    def _tasks_with_hash(self, tenant: str, digest: str) -> list[str]:
        """The ids of the tasks whose file has this hash, newest first."""
        task = task_table.c
        file = file_table.c
        has_hash = (file.sha256 == digest) | (file.content_sha256 == digest)
        found = sa.select(task.id).join(file_table).where(task.tenant == tenant, has_hash)
        with self.state.reading() as connection:
            task_ids = list(connection.scalars(found.order_by(task.created_at.desc())))
            by_task = histories(connection, self.keys, tenant, task_ids)
        return [
            task_id
            for task_id, history in by_task.items()
            if not (
                history.contradicts(sha256=digest) and history.contradicts(content_sha256=digest)
            )
        ]

    def _has_own_code(self, export: Export) -> bool:
        """A code that was copied into another task's row must not name that task."""
        key = self.keys.with_id(export.key_id)
        if key is None:  # Its secret is gone, and so are the seals that would name anyone.
            return True
        return export.trace_code == trace_code.trace_code(key, export.id)

    def _confirmed_by_log(
        self, tenant: str, findings: list[Finding], exports: list[Export]
    ) -> list[Finding]:
        """A ledger that was copied into another task's row must not name that task."""
        hashes = {export.id: export.ledger_sha256 for export in exports}
        with self.state.reading() as connection:
            by_task = histories(connection, self.keys, tenant, task_ids_of(findings))
        return [
            finding
            for finding in findings
            if not by_task[finding.task_id].contradicts(ledger_sha256=hashes[finding.task_id])
        ]

    def _marked_exports(self, tenant: str) -> list[Export]:
        """The tenant's exports that have watermarks, newest first."""
        task = task_table.c
        marks = marks_table.c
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
            return [Export._make(row) for row in connection.execute(found)]

    def _suspects(self, tenant: str, findings: dict[str, list[Finding]]) -> list[Suspect]:
        """Add each export's history.

        A watermark identifies a copy, not the person who leaked it. So the answer says who
        downloaded that copy.
        """
        with self.state.reading() as connection:
            by_task = histories(connection, self.keys, tenant, findings)
        report_bad_events(by_task.values(), self.report_tampering)
        return [Suspect(by_task[task_id], found) for task_id, found in findings.items()]


def _short_text(file: BinaryIO) -> str:
    """The upload's text if it is short enough to have been typed, or else an empty string."""
    file.seek(0)
    start = file.read(_SHORT_BYTES)
    if len(start) >= _SHORT_BYTES:
        return ""
    return start.decode(errors="replace").strip("\ufeff \t\r\n")


def _typed_code(text: str) -> Leak | None:
    """Read one line that ends in a trace code. Any short label may come before the code."""
    found = re.fullmatch(r"(?:\D{0,20}?[\s:：])?((?:[\w&$)™]{4,6}[\s\-–—_]{0,3}){3})", text)
    if not found:
        return None
    typed = found[1]
    codes = trace_code.as_typed(typed)
    if codes is None:
        return None
    if codes:
        return Leak(codes=codes)
    # Without both a separator and a letter, it is more likely a pasted id than a mistyped code.
    if not typed.isalnum() and re.search("[A-Za-z]", typed):
        raise problems.CODE_MISTYPED()
    return None
