"""From the findings of each layer to an inquiry's verdict."""

from dataclasses import dataclass
from typing import Literal

from exportgate.i18n import Message
from exportgate.tracing.findings import Export, Finding

Verdict = Literal["exact_file", "marked", "candidates", "conflict", "no_match"]


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    detail: Message
    findings: list[Finding]


def outcome_of_hash(task_ids: list[str]) -> Outcome:
    findings = [Finding(task_id, "sha256", Message("trace.same_hash")) for task_id in task_ids]
    if not findings:
        return Outcome("no_match", Message("trace.unknown_hash"), [])
    if len(findings) == 1:
        return Outcome("exact_file", Message("trace.exact"), findings)
    return Outcome("candidates", Message("trace.twins"), findings)


def outcome_of_watermarks(by_mark: list[Finding], by_code: list[Finding]) -> Outcome:
    findings = by_mark + by_code
    marked_ids = task_ids_of(by_mark)
    if task_ids_of(by_code) - marked_ids:
        return Outcome("conflict", Message("trace.conflict"), findings)
    if len(marked_ids) == 1:
        return Outcome("marked", Message("trace.marked"), findings)
    return Outcome("marked", Message("trace.merged"), findings)


def outcome_without_watermarks(
    by_code: list[Finding], by_ledger: list[Finding], exports: list[Export]
) -> Outcome:
    findings = by_code + by_ledger
    coded_ids = task_ids_of(by_code)
    if len(coded_ids) > 1 or coded_ids & _ruled_out(exports, by_ledger):
        return Outcome("conflict", Message("trace.conflict"), findings)
    if by_code:
        return Outcome("candidates", Message("trace.code_alone"), findings)
    if by_ledger:
        return Outcome("candidates", Message("trace.ledger_alone"), findings)
    return Outcome("no_match", Message("trace.no_match"), [])


def _ruled_out(exports: list[Export], by_ledger: list[Finding]) -> set[str]:
    """The exports whose ledger did not match, although another ledger of the same field did.

    A match in another field rules nothing out, because that column may hold another scene's ids.
    """
    fields = {one.id: (one.scene, one.marks["field"]) for one in exports if one.ledger_key}
    matched_ids = task_ids_of(by_ledger)
    matched_fields = {fields[task_id] for task_id in matched_ids}
    comparable_ids = {task_id for task_id in fields if fields[task_id] in matched_fields}
    return comparable_ids - matched_ids


def task_ids_of(findings: list[Finding]) -> set[str]:
    return {finding.task_id for finding in findings}
