"""An inquiry's answer, as the person who asked sees it."""

from typing import Any

from pydantic import BaseModel

from exportgate.clock import Time
from exportgate.i18n import Language
from exportgate.tasks.view import DecisionView, Requester
from exportgate.tracing.inquiries import Answer, Suspect, Verdict


class EvidenceView(BaseModel):
    layer: str
    detail: str
    chance: float | None


class DownloadView(BaseModel):
    at: str
    account_id: str
    account_name: str
    ip: str | None
    user_agent: str | None


class MatchView(BaseModel):
    task_id: str
    account: Requester
    evidence: list[EvidenceView]
    trace_id: str
    scene: str
    filters: dict[str, Any]
    columns: list[str]
    row_count: int
    file_name: str
    reason: str | None
    requested_at: Time
    requested_from: str | None
    approval: DecisionView | None
    downloads: list[DownloadView]


class AnswerView(BaseModel):
    verdict: Verdict
    detail: str
    notes: list[str]
    total: int
    matches: list[MatchView]


def answer_view(answer: Answer, language: Language) -> AnswerView:
    return AnswerView(
        verdict=answer.verdict,
        detail=answer.detail.render(language),
        notes=[note.render(language) for note in answer.notes],
        total=answer.total,
        matches=[_match_view(suspect, language) for suspect in answer.suspects],
    )


def _match_view(suspect: Suspect, language: Language) -> MatchView:
    task = suspect.task
    evidence = [
        EvidenceView(layer=one.layer, detail=one.detail.render(language), chance=one.chance)
        for one in suspect.findings
    ]
    return MatchView(
        task_id=task.id,
        account=Requester(id=task.owner_id, name=task.owner_name),
        evidence=evidence,
        trace_id=task.trace_id,
        scene=task.scene,
        filters=dict(task.request.filters),
        columns=task.headers,
        row_count=task.row_count,
        file_name=task.file_name,
        reason=task.request.reason,
        requested_at=task.created_at,
        requested_from=task.ip,
        approval=DecisionView(**task.decision) if task.decision else None,
        downloads=[DownloadView.model_validate(event) for event in suspect.downloads],
    )
