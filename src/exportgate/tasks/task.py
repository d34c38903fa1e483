"""A task, as it is read from its tables."""

import json
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, TypeVar

from exportgate.access.policy import Guard, Reason
from exportgate.audit.events import Actor, ExportEvent
from exportgate.errors import ProblemError
from exportgate.tasks.request import ExportRequest, request_from_json
from exportgate.tasks.status import Status, wrong_status

EXPORTS_FOLDER = "exports"

DAY = timedelta(hours=24)
"""How long a request for approval and an approval last, and how far back exports add up."""

DELIVERY_TIME = timedelta(hours=12)
"""How long a file is kept while its destination cannot take it."""

_Event = TypeVar("_Event", bound=ExportEvent)


@dataclass(frozen=True, kw_only=True)
class Approval:
    """A task has one from the start if it needs approval."""

    approved_rows: int | None
    """The count that the approver is shown. The first release did not keep it."""
    decision: dict[str, Any] | None = None
    """Who approved or rejected it, when, and their comment."""
    approved_at: datetime | None = None
    seal: str | None = None
    is_spent: bool = False
    """It has covered its one rerun, or this task is that rerun."""
    first: dict[str, Any] | None = None
    """The first of two approvals, as `{decision, seal}`."""
    messages: int = 0
    """How many messages were queued for the approvers of the present step."""


@dataclass(frozen=True, kw_only=True)
class File:
    """The file that a task gave. This record stays after the file is deleted."""

    size: int
    sha256: str
    content_sha256: str
    """Before any encryption."""
    vanished_rows: int
    """How many fewer rows it has than were counted at the request."""
    downloaded: bool = False
    """Whether any of it has left, to its owner or to a destination."""


@dataclass(frozen=True, kw_only=True)
class Delivery:
    """A task has one from the start if its file goes to a destination."""

    destination: str
    attempts: int = 0
    """Also the fencing token: only the newest attempt may publish the file."""
    due_at: datetime | None = None
    """When the next attempt may begin. It is None unless the file waits to be delivered."""
    delivered_at: datetime | None = None
    error: dict[str, Any] | None = None
    """Of the last attempt."""
    draft_id: str | None = None
    """Of a draft that may have been published. While it is set, the file is not sent again."""


@dataclass(frozen=True, kw_only=True)
class Marks:
    """The watermarks of a task's file, and its ledger."""

    key_id: str
    """Of the master secret that made them."""
    description: dict[str, Any]
    trace_code: str | None = None
    ledger_key: str | None = None
    ledger_sha256: str | None = None
    ledger_expires_at: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Task:
    """Only `seal.unsealed` says whether its members are still those that the service stored."""

    id: str
    trace_id: str
    tenant: str
    owner_id: str
    owner_name: str
    ip: str | None
    user_agent: str | None
    created_at: datetime

    scene: str
    request_json: str
    query_json: str | None = None
    snapshot_json: str | None = None
    snapshot_seal: str | None = None
    guards: list[dict[str, Any]]
    step_up: dict[str, str] | None
    rerun_of: str | None
    counted_rows: int
    """What the request counted."""

    status: str
    error: dict[str, Any] | None = None
    finished_at: datetime | None = None
    expires_at: datetime | None = None
    file_name: str
    file_key: str | None = None
    """Where the file is in the store, while it is offered."""

    row_count: int
    """First `counted_rows`, and from the end of the read on the rows that were read."""
    read_at: datetime | None = None
    """The file is the business database's state at this time."""
    generation: int = 0
    """Counts the reads that have given rows. Only those of the last one go into the file."""
    shard_count: int = 0
    """0 until the read has ended, and for an export of one step."""
    shards_done: int = 0
    rendered_rows: int = 0

    approval: Approval | None = None
    file: File | None = None
    marks: Marks | None = None
    delivery: Delivery | None = None

    @cached_property
    def request(self) -> ExportRequest:
        """A damaged one reads as empty, because such a task must still be able to fail."""
        try:
            return request_from_json(self.request_json)
        except (ValueError, TypeError):
            return ExportRequest(self.scene, format="")

    @property
    def field_keys(self) -> list[str]:
        return self._listed("resolved_fields")

    @property
    def headers(self) -> list[str]:
        return self._listed("resolved_headers")

    def _listed(self, member: str) -> list[str]:
        try:
            return [str(item) for item in json.loads(self.query_json or "")[member]]
        except (ValueError, LookupError, TypeError):
            return []

    def planned(self, member: str) -> Any:
        """A member of the plan, for showing. To act on it, use `seal.unsealed`."""
        try:
            return json.loads(self.snapshot_json or "")[member]
        except (ValueError, LookupError, TypeError):
            return None

    @property
    def first_approval(self) -> dict[str, Any] | None:
        first = self.approval.first if self.approval else None
        return first.get("decision") if isinstance(first, dict) else None

    @property
    def step_name(self) -> str:
        """Names the approval step that the task is at."""
        return f"{self.id}/{2 if self.first_approval else 1}"

    @property
    def reasons(self) -> list[Reason]:
        return [Reason.from_stored(stored) for stored in self.guards]

    def has_guard(self, guard: Guard) -> bool:
        return any(reason["guard"] == guard for reason in self.guards)

    @property
    def decision(self) -> dict[str, Any] | None:
        return self.approval.decision if self.approval else None

    @property
    def downloaded(self) -> bool:
        return self.file is not None and self.file.downloaded

    @property
    def folder(self) -> str:
        """Where the task's batches, parts and file are in the store."""
        return f"{EXPORTS_FOLDER}/{self.id}"

    @property
    def ledger_folder(self) -> str:
        return ledger_folder_of(self.id)

    @property
    def owner(self) -> Actor:
        return Actor(
            trace_id=self.trace_id,
            tenant=self.tenant or None,
            account_id=self.owner_id,
            account_name=self.owner_name,
            ip=self.ip,
            user_agent=self.user_agent,
        )

    def status_at(self, now: datetime) -> Status:
        """A task is expired from its time on, even if the sweeper has not run yet."""
        if self.expires_at and self.expires_at <= now:
            return Status.EXPIRED
        return Status(self.status)

    def require_status(self, now: datetime, *needed: Status) -> None:
        status = self.status_at(now)
        if status not in needed:
            raise wrong_status(status, *needed)

    @property
    def progress(self) -> int:
        """In percent. The last tenth is for joining the parts."""
        if self.file:
            return 100
        return 90 * self.rendered_rows // max(1, self.row_count, self.rendered_rows)

    @property
    def shrank(self) -> bool:
        """Whether the file lacks more than a tenth of the rows that were approved."""
        if self.file is None or self.approval is None or self.approval.approved_rows is None:
            return False
        return 10 * self.row_count < 9 * self.approval.approved_rows

    def event(self, kind: type[_Event], **members: Any) -> _Event:
        """An audit event that says in full which export it is about."""
        return kind(
            task_id=self.id,
            scene=self.scene,
            format=self.request.format,
            filters=dict(self.request.filters),
            fields=self.field_keys,
            columns=self.headers,
            row_count=self.row_count,
            file_name=self.file_name,
            sha256=self.file.sha256 if self.file else None,
            **members,
        )


def stored_error(error: ProblemError) -> dict[str, Any]:
    return {"code": error.code, "message": error.detail.to_json()}


def ledger_folder_of(task_id: str) -> str:
    return f"ledger/{task_id}"


def is_task_id(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch("[0-9a-f]{32}", text) is not None
