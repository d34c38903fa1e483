"""A task as its owner and its approvers see it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from fastapi import Depends
from pydantic import BaseModel

from exportgate.access.policy import BY_COUNT, PROBING, Guard
from exportgate.formats import FormatName
from exportgate.i18n import Language, Message
from exportgate.identity import Account
from exportgate.tasks.task import Status, Task
from exportgate.web.dependencies import CurrentCaller, CurrentLanguage, CurrentService
from exportgate.web.models import Time


class Requester(BaseModel):
    id: str
    name: str


class GuardOut(BaseModel):
    guard: Guard
    code: str
    detail: str


class DecisionOut(BaseModel):
    account_id: str
    name: str
    comment: str | None
    at: str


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
    order: list[str]
    columns: list[str]
    fields: list[str]
    requester: Requester
    reason: str | None
    guards: list[GuardOut]
    decision: DecisionOut | None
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
    created_at: Time
    finished_at: Time | None
    expires_at: Time | None
    error: TaskError | None


@dataclass(frozen=True)
class TaskView:
    """Shows tasks as they stand now, in the caller's language."""

    account: Account
    now: datetime
    language: Language

    def __call__(self, task: Task) -> TaskOut:
        derived = {
            "status": task.status_at(self.now),
            "progress": task.progress,
            "filters": task.given_filters,
            "order": task.given_order,
            "shrank": task.shrank,
            "columns": task.listed("resolved_headers"),
            "fields": task.listed("resolved_fields"),
            "requester": Requester(id=task.owner_id, name=task.owner_name),
            "guards": task.guards_in(self.language),
            "encrypted": task.has_guard("encryption"),
            "error": task.error
            and TaskError(
                code=task.error["code"],
                detail=Message.from_json(task.error["message"]).render(self.language),
            ),
        }
        codes = [reason["code"] for reason in task.guards]
        if (
            PROBING in codes
            and task.has_guard("approval")
            and not task.approved_at
            and task.owner_id == self.account.id
        ):
            # How many rows match would answer the very question that is waiting for approval.
            guards = [
                reason for reason in task.guards_in(self.language) if reason["code"] not in BY_COUNT
            ]
            derived |= {"row_count": None, "approved_rows": None, "columns": [], "guards": guards}
        return TaskOut.model_validate(vars(task) | derived)


async def _view(
    caller: CurrentCaller, service: CurrentService, language: CurrentLanguage
) -> TaskView:
    return TaskView(caller.account, service.clock(), language)


View = Annotated[TaskView, Depends(_view)]
