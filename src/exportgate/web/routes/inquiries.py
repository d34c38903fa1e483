import io
from collections.abc import AsyncIterator
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel
from starlette.datastructures import UploadFile

from exportgate.errors import problems
from exportgate.i18n import Language, Message
from exportgate.identity import Permission
from exportgate.tracing.inquiries import Suspect, Verdict
from exportgate.web.dependencies import CurrentCaller, CurrentLanguage, CurrentService
from exportgate.web.models import Time
from exportgate.web.strictness import refuse_unknown
from exportgate.web.task_view import DecisionOut, Requester
from exportgate.web.uploads import form_of, form_schema

router = APIRouter(tags=["Tracing"])

_MAX_BYTES = 200 << 20
_TEXTS = ("text", "sha256", "code")


class Evidence(BaseModel):
    layer: str
    detail: str
    chance: float | None


class DownloadOut(BaseModel):
    at: str
    account_id: str
    account_name: str
    ip: str | None
    user_agent: str | None


class MatchOut(BaseModel):
    task_id: str
    account: Requester
    evidence: list[Evidence]
    trace_id: str
    scene: str
    filters: dict[str, Any]
    columns: list[str]
    row_count: int
    file_name: str
    reason: str | None
    requested_at: Time
    requested_from: str | None
    approval: DecisionOut | None
    downloads: list[DownloadOut]


class AnswerOut(BaseModel):
    verdict: Verdict
    detail: str
    notes: list[str]
    total: int
    matches: list[MatchOut]


async def _handed_in(
    request: Request, caller: CurrentCaller
) -> AsyncIterator[tuple[BinaryIO, str | None]]:
    caller.account.require(Permission.INQUIRE)
    async with form_of(request, _MAX_BYTES) as form:
        refuse_unknown("body", set(form) - {"file", "encoding", *_TEXTS})
        texts = [
            text for name in _TEXTS if isinstance(text := form.get(name), str) and text.strip()
        ]
        given: list[tuple[BinaryIO, str | None]] = [
            (io.BytesIO(text.encode()), None) for text in texts
        ]
        if isinstance(file := form.get("file"), UploadFile) and file.size:
            given.append((file.file, str(form.get("encoding") or "").strip() or None))
        if len(given) != 1:
            raise problems.INVALID_REQUEST(faults=Message("request.nothing_to_trace"))
        yield given[0]


@router.post("/export-inquiries", openapi_extra=form_schema("text", "encoding"))
def inquire(
    handed_in: Annotated[tuple[BinaryIO, str | None], Depends(_handed_in)],
    caller: CurrentCaller,
    service: CurrentService,
    language: CurrentLanguage,
) -> AnswerOut:
    """Name the export behind a `file` (XLSX or CSV), or behind a `text`: pasted rows, a SHA-256 or a trace code."""
    answer = service.inquiries.make(caller, *handed_in)
    return AnswerOut(
        verdict=answer.verdict,
        detail=answer.detail.render(language),
        notes=[note.render(language) for note in answer.notes],
        total=answer.total,
        matches=[_match_out(suspect, language) for suspect in answer.suspects],
    )


def _match_out(suspect: Suspect, language: Language) -> MatchOut:
    task = suspect.task
    derived = {
        "task_id": task.id,
        "account": Requester(id=task.owner_id, name=task.owner_name),
        "evidence": [
            Evidence(layer=one.layer, detail=one.detail.render(language), chance=one.chance)
            for one in suspect.findings
        ],
        "filters": task.given_filters,
        "columns": task.listed("resolved_headers"),
        "requested_at": task.created_at,
        "requested_from": task.ip,
        "approval": task.decision,
        "downloads": suspect.downloads,
    }
    return MatchOut.model_validate(vars(task) | derived)
