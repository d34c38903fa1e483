"""A task as its owner and its approvers see it, over HTTP and in Python."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from exportgate.access.policy import GUARDED_FILTER, INDEPENDENT_OF_COUNT, Guard
from exportgate.clock import Time
from exportgate.i18n import Language, Message
from exportgate.identity import Account
from exportgate.tasks.status import UNFINISHED, Status
from exportgate.tasks.task import Task


class Requester(BaseModel):
    id: str
    name: str


class GuardView(BaseModel):
    guard: Guard
    code: str
    detail: str


class DecisionView(BaseModel):
    account_id: str
    name: str
    comment: str | None
    at: str


class ErrorView(BaseModel):
    code: str
    detail: str


class ApprovalView(BaseModel):
    steps: int
    given: list[DecisionView]


class DeliveryView(BaseModel):
    destination: str
    status: Literal["waiting", "delivered", "unconfirmed", "failed"]
    attempts: int
    delivered_at: Time | None
    error: ErrorView | None


class RecentExport(BaseModel):
    id: str
    scene: str
    status: Status
    row_count: int
    created_at: Time
    downloaded: bool


class RequesterContext(BaseModel):
    """What an approver is shown beside a request."""

    recent: list[RecentExport]
    """The newest of the requester's exports of 30 days that gave a file."""
    recent_rows: int
    """Of all of those."""
    changes: list[str]
    """To the requester's grants, caps and scope, since the request."""


class TaskView(BaseModel):
    """docs/api.md explains the members."""

    id: str
    trace_id: str
    scene: str
    format: str
    status: Status
    progress: int
    filters: dict[str, Any]
    order: list[str]
    options: dict[str, Any]
    columns: list[str]
    fields: list[str]
    requester: Requester
    reason: str | None
    guards: list[GuardView]
    decision: DecisionView | None
    encrypted: bool
    marks: dict[str, Any] | None
    rerun_of: str | None
    row_count: int | None
    vanished_rows: int
    approved_rows: int | None
    shrank: bool
    read_at: Time | None
    file_name: str
    file_size: int | None
    sha256: str | None
    downloaded: bool
    created_at: Time
    finished_at: Time | None
    expires_at: Time | None
    error: ErrorView | None
    approval: ApprovalView | None
    schedule_id: str | None
    period: Time | None
    delivery: DeliveryView | None
    approvers_told: bool = False
    context: RequesterContext | None = None


def view_of(task: Task, *, viewer: Account, now: datetime, language: Language) -> TaskView:
    file = task.file
    run = task.planned("run") or {}
    view = TaskView(
        id=task.id,
        trace_id=task.trace_id,
        scene=task.scene,
        format=task.request.format,
        status=task.status_at(now),
        progress=task.progress,
        filters=dict(task.request.filters),
        order=list(task.request.order),
        options=task.request.options,
        columns=task.headers,
        fields=task.field_keys,
        requester=Requester(id=task.owner_id, name=task.owner_name),
        reason=task.request.reason,
        guards=[GuardView.model_validate(reason.rendered(language)) for reason in task.reasons],
        decision=DecisionView(**task.decision) if task.decision else None,
        encrypted=task.has_guard("encryption"),
        marks=task.marks.description if task.marks else None,
        rerun_of=task.rerun_of,
        row_count=task.row_count,
        vanished_rows=file.vanished_rows if file else 0,
        approved_rows=task.approval.approved_rows if task.approval else None,
        shrank=task.shrank,
        read_at=task.read_at,
        file_name=task.file_name,
        file_size=file.size if file else None,
        sha256=file.sha256 if file else None,
        downloaded=task.downloaded,
        created_at=task.created_at,
        finished_at=task.finished_at,
        expires_at=task.expires_at,
        error=error_view(task.error, language),
        approval=_approval_view(task),
        schedule_id=run.get("schedule_id"),
        period=run.get("period"),
        delivery=_delivery_view(task, now, language),
    )
    if _is_count_guarded(task, viewer):
        view.row_count = None
        view.approved_rows = None
        view.columns = []  # A group's columns depend on the rows that match.
        view.guards = [guard for guard in view.guards if guard.code in INDEPENDENT_OF_COUNT]
    return view


def _is_count_guarded(task: Task, viewer: Account) -> bool:
    """How many rows match a guarded filter would answer the question that awaits approval."""
    is_unapproved = task.approval is not None and task.approval.approved_at is None
    is_probing = any(reason.code == GUARDED_FILTER for reason in task.reasons)
    return is_probing and is_unapproved and task.owner_id == viewer.id


def _approval_view(task: Task) -> ApprovalView | None:
    if task.approval is None:
        return None
    last = task.decision if task.approval.approved_at else None
    given = [DecisionView(**decision) for decision in (task.first_approval, last) if decision]
    return ApprovalView(steps=len(task.planned("approval_steps") or ()) or 1, given=given)


def _delivery_view(task: Task, now: datetime, language: Language) -> DeliveryView | None:
    delivery = task.delivery
    if delivery is None:
        return None
    view = DeliveryView(
        destination=delivery.destination,
        status="failed",
        attempts=delivery.attempts,
        delivered_at=delivery.delivered_at,
        error=error_view(delivery.error, language),
    )
    status = task.status_at(now)
    if delivery.delivered_at:
        view.status = "delivered"
    elif status in UNFINISHED or (status is Status.COMPLETED and delivery.due_at):
        view.status = "waiting"
    elif delivery.draft_id:
        view.status = "unconfirmed"
    return view


def error_view(stored: dict[str, Any] | None, language: Language) -> ErrorView | None:
    if stored is None:
        return None
    detail = Message.from_json(stored["message"]).render(language)
    return ErrorView(code=stored["code"], detail=detail)
