"""The answers to an inquiry and to a lookup, as the person who asked sees them."""

from typing import Any

from pydantic import BaseModel

from exportgate.audit.events import ExportDelivered
from exportgate.i18n import Language, in_language
from exportgate.scenes.registry import Registry
from exportgate.tasks.view import DecisionView, Requester
from exportgate.tracing.history import ExportHistory
from exportgate.tracing.inquiries import Answer, Suspect
from exportgate.tracing.lookups import LookupResult
from exportgate.tracing.pictures.measured import Line
from exportgate.tracing.verdicts import Verdict


class EvidenceView(BaseModel):
    layer: str
    detail: str
    chance: float | None
    explained_rows: int | None
    tried_rows: int | None
    """How much of the leak this explains."""


class DownloadView(BaseModel):
    at: str
    account_id: str
    account_name: str
    ip: str | None
    user_agent: str | None


class SentView(BaseModel):
    at: str
    destination: str
    address: str
    is_confirmed: bool
    """False if bytes were sent, but the destination never confirmed the whole file."""


class ExportView(BaseModel):
    """An export, as its checked audit events tell it. What none of them says is null."""

    task_id: str
    account: Requester | None
    trace_id: str | None
    scene: str | None
    filters: dict[str, Any] | None
    columns: list[str] | None
    row_count: int | None
    file_name: str | None
    reason: str | None
    requested_at: str | None
    requested_from: str | None
    approval: DecisionView | None
    downloads: list[DownloadView]
    delivery: SentView | None
    is_complete: bool
    """False if some of its events are missing, or failed their check and are left out."""
    failed_events: list[int]


class MatchView(ExportView):
    evidence: list[EvidenceView]


class PictureView(BaseModel):
    jpeg: str
    """In base64."""
    lines: list[Line]
    """The rows that were measured: those of the match, or else the longest reading."""
    task_id: str | None


class AnswerView(BaseModel):
    verdict: Verdict
    detail: str
    notes: list[str]
    total: int
    matches: list[MatchView]
    pictures: list[PictureView]
    upload_sha256: str


class HolderView(ExportView):
    field: str
    field_label: str
    is_exact: bool
    """False if the export held the value in another spelling, such as a number with spaces."""


class LookupView(BaseModel):
    items: list[HolderView]
    next: str | None
    searched: int
    searched_fields: list[str]
    """In words. A value in any other field is not found."""
    notes: list[str]


def answer_view(answer: Answer, language: Language) -> AnswerView:
    return AnswerView(
        verdict=answer.verdict,
        detail=answer.detail.render(language),
        notes=[note.render(language) for note in answer.notes],
        total=answer.total,
        matches=[_match_view(suspect, language) for suspect in answer.suspects],
        pictures=[_picture_view(answer, number) for number in range(len(answer.pictures))],
        upload_sha256=answer.upload_sha256,
    )


def lookup_view(result: LookupResult, scenes: Registry, language: Language) -> LookupView:
    items = []
    for holder in result.holders:
        export = _export_view(holder.history)
        for found in holder.found:
            label = _label_of(scenes, export.scene or "", found.field, language)
            item = HolderView(
                **dict(export), field=found.field, field_label=label, is_exact=found.is_exact
            )
            items.append(item)
    notes = [note.render(language) for note in result.notes]
    fields = [
        f"{_scene_label(scenes, scene, language)} · {_label_of(scenes, scene, key, language)}"
        for scene, key in result.searched_fields
    ]
    return LookupView(
        items=items, searched_fields=fields, next=result.next, searched=result.searched, notes=notes
    )


def _scene_label(scenes: Registry, scene: str, language: Language) -> str:
    return in_language(scenes[scene].label, language) if scene in scenes else scene


def _label_of(scenes: Registry, scene: str, key: str, language: Language) -> str:
    fields = scenes[scene].catalogue if scene in scenes else {}
    # A group's member has the key "<group>.<member>".
    field = fields.get(key) or fields.get(key.rpartition(".")[0])
    return in_language(field.label, language) if field else key


def _picture_view(answer: Answer, number: int) -> PictureView:
    picture = answer.pictures[number]
    for suspect in answer.suspects:
        for finding in suspect.findings:
            if finding.picture == number:
                lines = list(finding.lines)
                return PictureView(jpeg=picture.preview, lines=lines, task_id=finding.task_id)
    longest = max((track.lines for track in picture.measured.tracks), key=len, default=[])
    return PictureView(jpeg=picture.preview, lines=longest, task_id=None)


def _match_view(suspect: Suspect, language: Language) -> MatchView:
    evidence = [
        EvidenceView(
            layer=one.layer,
            detail=one.detail.render(language),
            chance=one.chance,
            explained_rows=one.explained_rows,
            tried_rows=one.tried_rows,
        )
        for one in suspect.findings
    ]
    return MatchView(**dict(_export_view(suspect.history)), evidence=evidence)


def _export_view(history: ExportHistory) -> ExportView:
    about = history.about or {}
    requested = history.requested or {}
    return ExportView(
        task_id=history.task_id,
        account=Requester(id=about["account_id"], name=about["account_name"]) if about else None,
        trace_id=about.get("trace_id"),
        scene=about.get("scene"),
        filters=about.get("filters"),
        columns=about.get("columns"),
        row_count=about.get("row_count"),
        file_name=about.get("file_name"),
        reason=requested.get("reason"),
        requested_at=requested.get("at"),
        requested_from=requested.get("ip"),
        approval=DecisionView(**history.approval) if history.approval else None,
        downloads=[DownloadView.model_validate(event) for event in history.downloads],
        delivery=_sent_view(history.delivery) if history.delivery else None,
        is_complete=history.is_complete,
        failed_events=[event.seq for event in history.failed_events],
    )


def _sent_view(event: dict[str, Any]) -> SentView:
    return SentView.model_validate(event | {"is_confirmed": event["type"] == ExportDelivered.type})
