"""The task: its table, and its row as an object."""

import json
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, TypeVar

import sqlalchemy as sa

from exportgate.access.policy import Guard, Reason
from exportgate.audit.events import Actor, ExportEvent
from exportgate.errors import ProblemError, problems
from exportgate.formats import CsvProfile, FormatName
from exportgate.i18n import Language, Message
from exportgate.identity import Account
from exportgate.state import Instant, metadata, tenant_column, tenant_key


class Status(StrEnum):
    AWAITING_APPROVAL = "awaiting_approval"
    PENDING = "pending"
    PROCESSING = "processing"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"
    REJECTED = "rejected"
    EXPIRED = "expired"


UNFINISHED = (Status.AWAITING_APPROVAL, Status.PENDING, Status.PROCESSING)

task_table = sa.Table(
    "tb_export_task",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("trace_id", sa.Text, nullable=False),
    tenant_column(),
    sa.Column("owner_id", sa.Text, nullable=False),
    sa.Column("owner_name", sa.Text, nullable=False),
    sa.Column("ip", sa.Text),
    sa.Column("user_agent", sa.Text),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("csv_profile", sa.Text, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("given_filters", sa.JSON, nullable=False),
    sa.Column("query_json", sa.Text),
    sa.Column("snapshot_json", sa.Text),
    sa.Column("snapshot_seal", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("counted_rows", sa.BigInteger, nullable=False),
    sa.Column("row_count", sa.BigInteger, nullable=False),
    sa.Column("vanished_rows", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("shard_count", sa.Integer, nullable=False, server_default="0"),
    sa.Column("shards_done", sa.Integer, nullable=False, server_default="0"),
    sa.Column("file_name", sa.Text, nullable=False),
    sa.Column("file_key", sa.Text),
    sa.Column("file_size", sa.BigInteger),
    sa.Column("sha256", sa.Text),
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("finished_at", Instant),
    sa.Column("expires_at", Instant),
    sa.Column("guards", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("step_up", sa.JSON(none_as_null=True)),
    sa.Column("encrypt_asked", sa.Boolean),
    sa.Column("rerun_of", sa.Text),
    sa.Column("decision", sa.JSON(none_as_null=True)),
    sa.Column("approved_at", Instant),
    sa.Column("approval_seal", sa.Text),
    sa.Column("approval_spent", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("downloaded", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("content_sha256", sa.Text),
    sa.Column("marks", sa.JSON(none_as_null=True)),
    sa.Column("trace_code", sa.Text),
    sa.Column("ledger_key", sa.Text),
    sa.Column("ledger_sha256", sa.Text),
    sa.Column("ledger_expires_at", Instant),
    sa.Column("given_order", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("approved_rows", sa.BigInteger),
    sa.Column("generation", sa.Integer, nullable=False, server_default="0"),
    sa.Column("rendered_rows", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("read_at", Instant),
    sa.Index("ix_task_ledger", "ledger_expires_at"),
    sa.CheckConstraint(
        "(status = 'completed') = (file_key IS NOT NULL)", name="ck_task_file_while_completed"
    ),
    sa.Index("ix_task_owner", "tenant", "owner_id", "created_at"),
    sa.Index("ix_task_status", "status", "expires_at"),
)

# Building these takes longer than running them, and every poll and step runs them.
_FIND = task_table.select().filter_by(id=sa.bindparam("task_id"))
_FIND_AND_LOCK = _FIND.with_for_update(key_share=True)
_ADD = task_table.insert().returning(task_table)
_UPDATE = task_table.update().filter_by(id=sa.bindparam("task_id")).returning(task_table)

EXPORTS_FOLDER = "exports"
DAY = timedelta(hours=24)
"""How long a request for approval and an approval last, and how far back an account's exports add up."""

_E = TypeVar("_E", bound=ExportEvent)


@dataclass(frozen=True)
class Task:
    id: str
    trace_id: str
    tenant: str
    owner_id: str
    owner_name: str
    ip: str | None
    user_agent: str | None
    scene: str
    format: FormatName
    csv_profile: CsvProfile
    reason: str | None
    given_filters: dict[str, Any]
    query_json: str | None
    snapshot_json: str | None
    snapshot_seal: str | None
    status: str
    error: dict[str, Any] | None
    counted_rows: int
    """What the request counted. `row_count` starts the same and ends as what was written."""
    row_count: int
    vanished_rows: int
    """How many fewer rows the file has than were counted."""
    shard_count: int
    """0 until the read has ended, and for an export of one step."""
    shards_done: int
    file_name: str
    file_key: str | None
    file_size: int | None
    sha256: str | None
    created_at: datetime
    finished_at: datetime | None
    expires_at: datetime | None
    guards: list[dict[str, Any]]
    step_up: dict[str, str] | None
    encrypt_asked: bool | None
    rerun_of: str | None
    decision: dict[str, Any] | None
    approved_at: datetime | None
    approval_seal: str | None
    approval_spent: bool
    """The approval has covered its one rerun, or this task is that rerun."""
    downloaded: bool
    content_sha256: str | None
    marks: dict[str, Any] | None
    trace_code: str | None
    ledger_key: str | None
    ledger_sha256: str | None
    ledger_expires_at: datetime | None
    given_order: list[str]
    approved_rows: int | None
    """The count that the approver is shown, for a task that needs approval."""
    generation: int
    """Counts the reads of the business database that have given rows. Only the last one's go into the file."""
    rendered_rows: int
    read_at: datetime | None
    """The file is the business database's state at this time."""

    def has_guard(self, guard: Guard) -> bool:
        return any(reason["guard"] == guard for reason in self.guards)

    def guards_in(self, language: Language) -> list[dict[str, str]]:
        return [Reason.from_stored(reason).told(language) for reason in self.guards]

    def guards_for_the_log(self) -> list[dict[str, Any]]:
        return [stored | Reason.from_stored(stored).told("en") for stored in self.guards]

    @property
    def folder(self) -> str:
        """Where all of the task's batches, parts and files lie in storage."""
        return f"{EXPORTS_FOLDER}/{self.id}"

    @property
    def ledger_folder(self) -> str:
        return ledger_folder_of(self.id)

    @property
    def owner(self) -> Actor:
        return Actor(
            self.trace_id,
            self.tenant or None,
            self.owner_id,
            self.owner_name,
            self.ip,
            self.user_agent,
        )

    def status_at(self, now: datetime) -> Status:
        """A task is expired from its time on, whether or not the sweeper has come by."""
        return Status.EXPIRED if self.expires_at and self.expires_at <= now else Status(self.status)

    def require_status(self, now: datetime, *needed: Status) -> None:
        if (status := self.status_at(now)) not in needed:
            raise wrong_status(status, *needed)

    @property
    def progress(self) -> int:
        """Percent. The last tenth is for joining the parts."""
        if self.sha256:
            return 100
        return 90 * self.rendered_rows // max(1, self.row_count, self.rendered_rows)

    @property
    def shrank(self) -> bool:
        """Whether the file lacks more than a tenth of the rows that were approved."""
        if self.sha256 is None or self.approved_rows is None:
            return False
        return 10 * self.row_count < 9 * self.approved_rows

    def listed(self, member: str) -> list[str]:
        """`resolved_fields` or `resolved_headers`, for telling only. A damaged task must still be able to fail."""
        try:
            return [str(item) for item in json.loads(self.query_json or "")[member]]
        except (ValueError, LookupError, TypeError):
            return []

    def event(self, kind: type[_E], **members: Any) -> _E:
        return kind(
            task_id=self.id,
            scene=self.scene,
            format=self.format,
            filters=self.given_filters,
            fields=self.listed("resolved_fields"),
            columns=self.listed("resolved_headers"),
            row_count=self.row_count,
            file_name=self.file_name,
            sha256=self.sha256,
            **members,
        )


def wrong_status(status: Status, *needed: Status) -> ProblemError:
    names = [Message(f"status.{one}") for one in needed]
    return problems.WRONG_STATUS(status=Message(f"status.{status}"), needed=names)


def ledger_folder_of(task_id: str) -> str:
    return f"ledger/{task_id}"


def is_task_id(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", text) is not None


def find_task(connection: sa.Connection, task_id: str, *, lock: bool = False) -> Task | None:
    if not is_task_id(task_id):
        return None
    row = (
        connection.execute(_FIND_AND_LOCK if lock else _FIND, {"task_id": task_id})
        .mappings()
        .first()
    )
    return Task(**row) if row else None


def add_task(connection: sa.Connection, row: dict[str, Any]) -> Task:
    return Task(**connection.execute(_ADD, row).mappings().one())


def update_task(connection: sa.Connection, task: Task, **values: Any) -> Task:
    """Change a task whose row this transaction has locked."""
    return Task(**connection.execute(_UPDATE, {"task_id": task.id, **values}).mappings().one())


def owned_by(account: Account) -> sa.ColumnElement[bool]:
    return (task_table.c.tenant == tenant_key(account.tenant)) & (
        task_table.c.owner_id == account.id
    )
