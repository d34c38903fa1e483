"""A period of time, as a person types it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from exportgate.clock import timestamp
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.scenes import filter_values

_YEARS = range(1970, 9999)


@dataclass(frozen=True)
class Period:
    since: datetime | None = None
    until: datetime | None = None
    """It is not in the period."""

    @classmethod
    def typed(cls, start: str, end: str, zone: ZoneInfo) -> Self:
        """Each end is a day in `zone`, an ISO 8601 time, or empty. Both ends are included."""
        since = _span("from", start, zone)[0] if start else None
        until = _span("to", end, zone)[1] if end else None
        if since and until and since >= until:
            raise problems.INVALID_REQUEST(faults=Message("request.from_after_to"))
        return cls(since, until)

    @property
    def stamps(self) -> dict[str, str | None]:
        """Both ends, written as the times of events are."""
        return {
            "since": timestamp(self.since) if self.since else None,
            "until": timestamp(self.until) if self.until else None,
        }

    def as_name(self, zone: ZoneInfo) -> str:
        """For a file's name: its first and last day."""
        first = f"{self.since.astimezone(zone):%Y%m%d}" if self.since else "start"
        last = "now"
        if self.until:
            last = f"{(self.until - timedelta(milliseconds=1)).astimezone(zone):%Y%m%d}"
        return f"{first}-{last}"


def _span(name: str, text: str, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """The start and end of what was typed: a millisecond, or a whole day."""
    if ":" in text:
        with suppress(ValueError):
            moment = datetime.fromisoformat(text)
            if moment.year in _YEARS:
                moment = moment.replace(tzinfo=moment.tzinfo or zone)
                return moment, moment + timedelta(milliseconds=1)
    day = date.fromisoformat(filter_values.day(name, text))
    day = min(max(day, date(_YEARS[0], 1, 1)), date(_YEARS[-1], 12, 31))
    start = datetime.combine(day, time(), zone)
    return start, start + timedelta(days=1)
