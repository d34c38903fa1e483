from typing import Annotated

from fastapi import APIRouter, Header

from exportgate.gate.api.paging import Page, PageSize
from exportgate.intake.previews import PreviewView
from exportgate.tasks.view import TaskView
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.export_body import ExportBody, request_in

router = APIRouter(tags=["Exports"])

StepUpProof = Annotated[str | None, Header(alias="X-Export-Step-Up")]
IdempotencyKey = Annotated[str | None, Header(alias="Idempotency-Key")]


@router.post("/export-tasks", status_code=202)
def create_task(
    body: ExportBody,
    caller: CurrentCaller,
    service: CurrentService,
    proof: StepUpProof = None,
    key: IdempotencyKey = None,
) -> TaskView:
    """Request an export of every matching row."""
    return service.intake.submit(caller, request_in(body), proof, idempotency_key=key)


@router.post("/export-previews")
def preview_task(body: ExportBody, caller: CurrentCaller, service: CurrentService) -> PreviewView:
    """The rows, columns and guards that this request would have. No task is stored."""
    return service.intake.preview(caller, request_in(body))


@router.get("/export-tasks")
def list_tasks(
    caller: CurrentCaller, service: CurrentService, cursor: str | None = None, limit: PageSize = 50
) -> Page[TaskView]:
    """The caller's own tasks, newest first."""
    return service.tasks.page(caller, cursor, limit)


@router.get("/export-tasks/{task_id}")
def read_task(task_id: str, caller: CurrentCaller, service: CurrentService) -> TaskView:
    return service.tasks.get(caller, task_id)


@router.post("/export-tasks/{task_id}/cancel")
def cancel_task(task_id: str, caller: CurrentCaller, service: CurrentService) -> TaskView:
    return service.tasks.cancel(caller, task_id)


@router.post("/export-tasks/{task_id}/rerun", status_code=202)
def rerun_task(
    task_id: str,
    caller: CurrentCaller,
    service: CurrentService,
    proof: StepUpProof = None,
    key: IdempotencyKey = None,
) -> TaskView:
    """Repeat a failed or expired task as a new request, through every guard."""
    return service.intake.rerun(caller, task_id, proof, idempotency_key=key)
