from fastapi import APIRouter

from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.models import Note, Page, PageSize
from exportgate.web.strictness import RequestBody
from exportgate.web.task_view import TaskOut, View

router = APIRouter(tags=["Approvals"])


class Verdict(RequestBody):
    comment: Note | None = None


@router.get("/export-approvals")
def list_approvals(
    caller: CurrentCaller,
    service: CurrentService,
    view: View,
    cursor: str | None = None,
    limit: PageSize = 50,
) -> Page[TaskOut]:
    """The requests that the caller can decide, oldest first."""
    tasks = service.approvals.queue(caller.account, cursor or None, limit + 1)
    return Page[TaskOut].of([view(task) for task in tasks], limit, lambda task: task.id)


@router.post("/export-tasks/{task_id}/approve")
def approve(
    task_id: str,
    caller: CurrentCaller,
    service: CurrentService,
    view: View,
    body: Verdict | None = None,
) -> TaskOut:
    return view(service.approvals.approve(caller, task_id, body.comment if body else None))


@router.post("/export-tasks/{task_id}/reject")
def reject(
    task_id: str,
    caller: CurrentCaller,
    service: CurrentService,
    view: View,
    body: Verdict | None = None,
) -> TaskOut:
    return view(service.approvals.reject(caller, task_id, body.comment if body else None))
