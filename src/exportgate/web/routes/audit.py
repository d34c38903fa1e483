from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, ConfigDict, Field

from exportgate.access.report import SceneAccess
from exportgate.audit.search import Search
from exportgate.identity import Permission
from exportgate.monitoring.volume import Sums
from exportgate.scenes import filter_values
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.models import Note, Page

router = APIRouter(tags=["Audit"])

_BOUND = "A day in the deployment's time zone, which is included; or an ISO 8601 time."


class SearchIn(BaseModel):
    model_config = ConfigDict(extra="forbid")

    trace_id: Note = ""
    task_id: Note = ""
    account_id: Note = Field("", alias="account")
    scene: Note = ""
    type: Note = ""
    sha256: Note = ""
    since: Note = Field("", alias="from", description=_BOUND)
    until: Note = Field("", alias="to", description=_BOUND)
    cursor: str = Field("", pattern=r"^[0-9]{0,18}$")
    order: Literal["oldest", "newest"] = "oldest"
    limit: int = Field(100, ge=1, le=1000)

    def search(self, zone: ZoneInfo) -> Search:
        equal = self.model_dump(exclude={"since", "until", "cursor", "order", "limit"}) | {
            "sha256": self.sha256.lower()
        }
        return Search(
            equal={name: value for name, value in equal.items() if value},
            since=_span("from", self.since, zone)[0] if self.since else None,
            until=_span("to", self.until, zone)[1] if self.until else None,
            cursor=int(self.cursor) if self.cursor else None,
            newest_first=self.order == "newest",
            limit=self.limit + 1,
        )


@router.get("/export-audit")
def search_audit(
    asked: Annotated[SearchIn, Query()], caller: CurrentCaller, service: CurrentService
) -> Page[dict[str, Any]]:
    """Events, oldest first. The search is itself recorded."""
    events = service.audit.search(caller, asked.search(service.settings.timezone))
    return Page[dict[str, Any]].of(events, asked.limit, lambda event: event["seq"])


@router.get("/export-audit/timeline/{export_id}")
def read_timeline(
    export_id: Annotated[Note, Path()], caller: CurrentCaller, service: CurrentService
) -> Page[dict[str, Any]]:
    """One export's whole story, by its trace id or its task id."""
    return Page(items=service.audit.timeline(caller, export_id))


@router.get("/export-audit/access-report")
def read_access_report(caller: CurrentCaller, service: CurrentService) -> Page[SceneAccess]:
    """Which roles and which accounts can export which fields."""
    service.audit.record_reading(caller, {"report": "access"})
    return Page(items=service.access_report.of(caller.account.tenant))


@router.get("/export-audit/volume")
def read_volume(caller: CurrentCaller, service: CurrentService) -> Sums:
    """Rows exported in the last 30 days."""
    service.audit.record_reading(caller, {"report": "volume"})
    return service.volume.of(caller.account.tenant)


class LogStatus(BaseModel):
    signed_at: str | None
    first_bad: int | None
    warnings: list[str]


@router.get("/export-audit/status")
def read_status(caller: CurrentCaller, service: CurrentService) -> LogStatus:
    """What the signer of checkpoints has seen. For proof, run `exportgate audit verify`."""
    caller.account.require(Permission.READ_AUDIT)
    latest = service.signer.latest
    return LogStatus(
        signed_at=latest.at if latest else None,
        first_bad=latest.first_bad if latest else None,
        warnings=service.warnings(),
    )


def _span(name: str, text: str, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """The start and end of what was typed: a millisecond, or a whole day."""
    with suppress(ValueError):
        if ":" in text and (moment := datetime.fromisoformat(text)).year in range(1000, 9999):
            moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
            return moment, moment + timedelta(milliseconds=1)
    day = date.fromisoformat(filter_values.day(name, text))
    start = datetime.combine(max(day, date(1970, 1, 1)), time(), zone)
    return start, start + timedelta(days=1)
