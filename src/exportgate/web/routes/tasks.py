import re
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from exportgate.errors import Words, problems, shown
from exportgate.formats import CsvProfile, FormatName
from exportgate.scenes.scene import PAGING_KEYS
from exportgate.tasks.request import ExportRequest
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.models import Note, Page, PageSize
from exportgate.web.refusals import MISPLACED, note_subject
from exportgate.web.task_view import TaskOut, View

router = APIRouter(tags=["Exports"])

_IGNORED_IN_QUERY = PAGING_KEYS | {"fields", "resolved_fields", "resolved_headers"}
_MISPLACED_ORDER = Words("'order' belongs in `query`", "'order' 应放在 query 中")
_as_typed = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


def _split_at_commas(order: object) -> object:
    return [key for key in re.split("[,，]", order) if key.strip()] if isinstance(order, str) else order


class QueryIn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    filters: dict[str, Any] | None = None
    order: Annotated[list[str], Field(max_length=100), BeforeValidator(_split_at_commas)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _drop_what_has_no_say(cls, query: Any) -> Any:
        if not isinstance(query, dict):
            return query
        return {name: value for name, value in query.items() if name not in _IGNORED_IN_QUERY}


class ExportIn(BaseModel):
    """Grants alone decide the columns. Other members, such as `fields` and paging, are ignored."""

    model_config = ConfigDict(extra="allow")

    scene: str
    format: Annotated[FormatName, _as_typed]
    query: QueryIn | None = None
    reason: Note | None = None
    encrypt: bool | None = None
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
    _refuse_misplaced_filters(body, set(service.admission.scene_for(caller.account, body.scene).filters))
    asked = ExportRequest(
        scene=body.scene,
        format=body.format,
        filters=filters,
        order=(body.query and body.query.order) or (),
        csv_profile=body.csv_profile or "excel",
        reason=body.reason or None,
        encrypt=body.encrypt,
    )
    return view(service.intake.submit(caller, asked, proof))


@router.get("/export-tasks")
def list_tasks(
    caller: CurrentCaller, service: CurrentService, view: View, cursor: str | None = None, limit: PageSize = 50
) -> Page[TaskOut]:
    """The caller's own tasks, newest first."""
    tasks = service.tasks.page(caller.account, cursor or None, limit + 1)
    return Page[TaskOut].of([view(task) for task in tasks], limit, lambda task: task.id)


@router.get("/export-tasks/{task_id}")
def read_task(task_id: str, caller: CurrentCaller, service: CurrentService, view: View) -> TaskOut:
    return view(service.tasks.get(caller.account, task_id))


@router.post("/export-tasks/{task_id}/cancel")
def cancel_task(task_id: str, caller: CurrentCaller, service: CurrentService, view: View) -> TaskOut:
    return view(service.tasks.cancel(caller, task_id))


@router.post("/export-tasks/{task_id}/rerun", status_code=202)
def rerun_task(
    task_id: str, caller: CurrentCaller, service: CurrentService, view: View, proof: StepUpProof = None
) -> TaskOut:
    """Repeat a failed or expired task as a new request, through every guard."""
    return view(service.intake.rerun(caller, task_id, proof))


def _refuse_misplaced_filters(body: ExportIn, filter_names: set[str]) -> None:
    """Unknown members are tolerated, but not ones that were plainly meant to narrow or sort the export."""
    for name, value in (body.model_extra or {}).items():
        if name in {"filter", "filters", *filter_names} or (isinstance(value, dict) and "filters" in value):
            raise problems.INVALID_REQUEST(faults=MISPLACED.format(place=shown(name)))
        if name == "order":
            raise problems.INVALID_REQUEST(faults=_MISPLACED_ORDER)
