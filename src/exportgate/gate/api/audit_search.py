"""What a person asks of the audit log, as they type it."""

from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from exportgate.audit.search import Match, matches_of_hash
from exportgate.gate.api.paging import PageSize
from exportgate.review.period import Period
from exportgate.tasks.request import Note

_BOUND = "A day in the deployment's time zone, which is included; or an ISO 8601 time."
_COLUMNS = {"trace_id", "task_id", "account_id", "scene", "type"}

EventNumber = Field("", pattern=r"^[0-9]{0,18}$")


class TypedPeriod(BaseModel):
    model_config = ConfigDict(extra="forbid")

    since: Note = Field("", alias="from", description=_BOUND)
    until: Note = Field("", alias="to", description=_BOUND)

    def period(self, zone: ZoneInfo) -> Period:
        return Period.typed(self.since, self.until, zone)


class EvidenceRequest(TypedPeriod):
    format: Literal["jsonl", "xlsx"] = "jsonl"


class AuditSearch(TypedPeriod):
    q: Note = Field(
        "", description="A name, a login, an IP, a task id, a trace id, a trace code or a hash."
    )
    trace_id: Note = ""
    task_id: Note = ""
    account_id: Note = Field("", alias="account")
    scene: Note = ""
    type: Note = ""
    sha256: Note = ""
    seq: str = EventNumber
    cursor: str = EventNumber
    order: Literal["oldest", "newest"] = "oldest"
    limit: PageSize = 100

    def matches(self) -> list[list[Match]]:
        """For all members but `q` and the period."""
        equal: dict[str, Any] = self.model_dump(include=_COLUMNS, exclude_defaults=True)
        if self.seq:
            equal["seq"] = int(self.seq)
        by_hash = [matches_of_hash(self.sha256.lower())] if self.sha256 else []
        return [[Match(equal)], *by_hash]

    def described(self) -> dict[str, Any]:
        """As the audit log records it, without its period."""
        described = self.model_dump(
            include={*_COLUMNS, "q", "sha256", "seq"}, exclude_defaults=True
        )
        return described | {"cursor": int(self.cursor) if self.cursor else None}
