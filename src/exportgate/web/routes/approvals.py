from fastapi import APIRouter

from exportgate.gate.api.paging import Page, PageSize
from exportgate.tasks.request import Note
from exportgate.tasks.view import TaskView
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.strictness import RequestBody

router = APIRouter(tags=["Approvals"])


class Verdict(RequestBody):
    comment: Note | None = None


@router.get("/export-approvals")
def list_approvals(
    caller: CurrentCaller, service: CurrentService, cursor: str | None = None, limit: PageSize = 50
) -> Page[TaskView]:
    """The requests that the caller can decide, oldest first."""
    return service.approvals.page(caller, cursor, limit)


@router.post("/export-tasks/{task_id}/approve")
def approve(
    task_id: str, caller: CurrentCaller, service: CurrentService, body: Verdict | None = None
) -> TaskView:
    return service.approvals.approve(caller, task_id, body.comment if body else None)


@router.post("/export-tasks/{task_id}/reject")
def reject(
    task_id: str, caller: CurrentCaller, service: CurrentService, body: Verdict | None = None
) -> TaskView:
    return service.approvals.reject(caller, task_id, body.comment if body else None)
