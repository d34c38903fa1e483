import re
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request
from pydantic import BeforeValidator, Field

from exportgate.formats import CsvProfile, FormatName
from exportgate.tasks.request import ExportRequest
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.models import Note, Page, PageSize
from exportgate.web.refusals import note_subject
from exportgate.web.strictness import RequestBody
from exportgate.web.task_view import TaskOut, View

router = APIRouter(tags=["Exports"])

_as_typed = BeforeValidator(
    lambda value: value.strip().lower() if isinstance(value, str) else value
)


def _split_at_commas(order: object) -> object:
    return (
        [key for key in re.split("[,，]", order) if key.strip()]
        if isinstance(order, str)
        else order
    )


class QueryIn(RequestBody):
    filters: dict[str, Any] | None = None
    order: Annotated[list[str], Field(max_length=100), BeforeValidator(_split_at_commas)] | None = (
        None
    )


class ExportIn(RequestBody):
    scene: str
    format: Annotated[FormatName, _as_typed]
    query: QueryIn | None = None
    reason: Note | None = None
    encrypt: bool | None = None
    plain: bool | None = None
    csv_profile: Annotated[CsvProfile, _as_typed] | None = None


StepUpProof = Annotated[str | None, Header(alias="X-Export-Step-Up")]


@router.post("/export-tasks", status_code=202)
def create_task(
    body: ExportIn,
    request: Request,
    caller: CurrentCaller,
    service: CurrentService,
    view: View,
    proof: StepUpProof = None,
) -> TaskOut:
    """Request an export of every matching row."""
    filters = (body.query and body.query.filters) or {}
    note_subject(request, body.scene, filters)
    asked = ExportRequest(
        scene=body.scene,
        format=body.format,
        filters=filters,
        order=(body.query and body.query.order) or (),
        csv_profile=body.csv_profile or "excel",
        reason=body.reason or None,
        encrypt=body.encrypt,
        plain=bool(body.plain),
    )
    return view(service.intake.submit(caller, asked, proof))


@router.get("/export-tasks")
def list_tasks(
    caller: CurrentCaller,
    service: CurrentService,
    view: View,
    cursor: str | None = None,
    limit: PageSize = 50,
) -> Page[TaskOut]:
    """The caller's own tasks, newest first."""
    tasks = service.tasks.page(caller.account, cursor or None, limit + 1)
    return Page[TaskOut].of([view(task) for task in tasks], limit, lambda task: task.id)


@router.get("/export-tasks/{task_id}")
def read_task(task_id: str, caller: CurrentCaller, service: CurrentService, view: View) -> TaskOut:
    return view(service.tasks.get(caller.account, task_id))


@router.post("/export-tasks/{task_id}/cancel")
def cancel_task(
    task_id: str, caller: CurrentCaller, service: CurrentService, view: View
) -> TaskOut:
    return view(service.tasks.cancel(caller, task_id))


@router.post("/export-tasks/{task_id}/rerun", status_code=202)
def rerun_task(
    task_id: str,
    caller: CurrentCaller,
    service: CurrentService,
    view: View,
    proof: StepUpProof = None,
) -> TaskOut:
    """Repeat a failed or expired task as a new request, through every guard."""
    return view(service.intake.rerun(caller, task_id, proof))
