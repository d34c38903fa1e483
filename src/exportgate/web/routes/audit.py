from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from exportgate.audit.search import Search
from exportgate.scenes import typed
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
    limit: int = Field(100, ge=1, le=1000)

    def search(self, zone: ZoneInfo) -> Search:
        equal = self.model_dump(exclude={"since", "until", "cursor", "limit"}) | {"sha256": self.sha256.lower()}
        return Search(
            equal={name: value for name, value in equal.items() if value},
            since=_span("from", self.since, zone)[0] if self.since else None,
            until=_span("to", self.until, zone)[1] if self.until else None,
            after=int(self.cursor or 0),
            limit=self.limit + 1,
        )


@router.get("/export-audit")
def search_audit(
    asked: Annotated[SearchIn, Query()], caller: CurrentCaller, service: CurrentService
) -> Page[dict[str, Any]]:
    """Events, oldest first. The search is itself recorded."""
    events = service.audit.search(caller, asked.search(service.settings.timezone))
    return Page[dict[str, Any]].of(events, asked.limit, lambda event: event["seq"])


def _span(name: str, text: str, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """The start and end of what was typed: a millisecond, or a whole day."""
    with suppress(ValueError):
        if ":" in text and (moment := datetime.fromisoformat(text)).year in range(1000, 9999):
            moment = moment if moment.tzinfo else moment.replace(tzinfo=zone)
            return moment, moment + timedelta(milliseconds=1)
    day = date.fromisoformat(typed.day(name, text))
    start = datetime.combine(max(day, date(1970, 1, 1)), time(), zone)
    return start, start + timedelta(days=1)
