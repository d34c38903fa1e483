from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from exportgate.errors import problems, shown
from exportgate.formats import CsvProfile, FormatName
from exportgate.scenes.scene import PAGING_KEYS
from exportgate.tasks.intake import ExportRequest
from exportgate.tasks.task import Status, Task
from exportgate.web.dependencies import CurrentCaller, CurrentLanguage, CurrentService
from exportgate.web.models import Note, Page, PageSize, Time
from exportgate.web.refusals import MISPLACED, note_subject

router = APIRouter(tags=["Exports"])

_IGNORED_IN_QUERY = PAGING_KEYS | {"fields", "resolved_fields", "resolved_headers"}
_as_typed = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class QueryIn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    filters: dict[str, Any] | None = None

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
    csv_profile: Annotated[CsvProfile, _as_typed] | None = None


class TaskError(BaseModel):
    code: str
    detail: str


class TaskOut(BaseModel):
    id: str
    trace_id: str
    scene: str
    format: FormatName
    status: Status
    progress: int
    filters: dict[str, Any]
    columns: list[str]
    reason: str | None
    row_count: int
    vanished_rows: int
    file_name: str
    file_size: int | None
    sha256: str | None
    created_at: Time
    finished_at: Time | None
    expires_at: Time | None
    error: TaskError | None


class TaskView:
    """Shows tasks as they stand now, in the caller's language."""

    def __init__(self, service: CurrentService, language: CurrentLanguage) -> None:
        self._now = service.clock()
        self._language = language

    def __call__(self, task: Task) -> TaskOut:
        derived = {
            "status": task.status_at(self._now),
            "progress": task.progress,
            "filters": task.given_filters,
            "columns": task.listed("resolved_headers"),
            "error": task.error and TaskError(code=task.error["code"], detail=task.error[self._language]),
        }
        return TaskOut.model_validate(vars(task) | derived)


View = Annotated[TaskView, Depends()]


@router.post("/export-tasks", status_code=202)
def create_task(
    body: ExportIn, request: Request, caller: CurrentCaller, service: CurrentService, view: View
) -> TaskOut:
    """Request an export of every matching row."""
    filters = (body.query and body.query.filters) or {}
    note_subject(request, body.scene, filters)
    _refuse_misplaced_filters(body, set(service.admission.scene_for(caller.account, body.scene).filters))
    asked = ExportRequest(body.scene, body.format, filters, body.csv_profile or "excel", body.reason or None)
    return view(service.intake.submit(caller, asked))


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


def _refuse_misplaced_filters(body: ExportIn, filter_names: set[str]) -> None:
    """Unknown members are tolerated, but not ones that were plainly meant to narrow the export."""
    for name, value in (body.model_extra or {}).items():
        if name in {"filter", "filters", *filter_names} or (isinstance(value, dict) and "filters" in value):
            raise problems.INVALID_REQUEST(faults=MISPLACED.format(place=shown(name)))
