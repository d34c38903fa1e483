"""A search of the audit log, as a person types it."""

from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

from exportgate.audit.search import Search
from exportgate.gate.api.paging import PageSize
from exportgate.scenes import filter_values
from exportgate.tasks.request import Note

_BOUND = "A day in the deployment's time zone, which is included; or an ISO 8601 time."


class AuditSearch(BaseModel):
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
    limit: PageSize = 100

    def resolved(self, zone: ZoneInfo) -> Search:
        """It asks for one event more than `limit`, to see whether a page follows."""
        equal = self.model_dump(exclude={"since", "until", "cursor", "order", "limit"})
        equal["sha256"] = self.sha256.lower()
        return Search(
            equal={name: value for name, value in equal.items() if value},
            since=_span("from", self.since, zone)[0] if self.since else None,
            until=_span("to", self.until, zone)[1] if self.until else None,
            cursor=int(self.cursor) if self.cursor else None,
            newest_first=self.order == "newest",
            limit=self.limit + 1,
        )


def _span(name: str, text: str, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """The start and end of what was typed: a millisecond, or a whole day."""
    if ":" in text:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if moment.year in range(1000, 9999):
                moment = moment.replace(tzinfo=moment.tzinfo or zone)
                return moment, moment + timedelta(milliseconds=1)
    day = date.fromisoformat(filter_values.day(name, text))
    start = datetime.combine(max(day, date(1970, 1, 1)), time(), zone)
    return start, start + timedelta(days=1)
