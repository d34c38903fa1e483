"""When a schedule runs: a cron expression in a named zone.

Each time that it names is a period. Where the clocks change we do as Debian's cron does. A fixed
time that is skipped runs just after the change, and one that occurs twice runs the first time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from exportgate.errors import problems, shown

_CRON_FIELDS = 5


@dataclass(frozen=True)
class Timetable:
    cron: str
    zone: ZoneInfo

    @classmethod
    def read(cls, cron: str, zone_name: str) -> "Timetable":
        """Validate what a person typed."""
        if zone_name not in available_timezones() - {"localtime"}:  # That one differs by machine.
            raise problems.UNKNOWN_TIMEZONE(zone=shown(zone_name))
        fields = cron.split()
        if len(fields) != _CRON_FIELDS:
            raise problems.INVALID_CRON(cron=shown(cron), fault="Wrong number of fields")
        try:
            CronSim(cron, datetime.min.replace(tzinfo=UTC))
        except CronSimError as error:
            raise problems.INVALID_CRON(cron=shown(cron), fault=str(error)) from None
        return cls(" ".join(fields), ZoneInfo(zone_name))

    def periods(self, after: datetime, before: datetime) -> Iterator[datetime]:
        """In UTC, and in rising order."""
        return takewhile(lambda period: period < before, self._after(after))

    def first(self, after: datetime, before: datetime) -> datetime | None:
        return next(self.periods(after, before), None)

    def has(self, period: datetime) -> bool:
        # It starts a day early, since a skipped time is found only from before the change.
        second = timedelta(seconds=1)
        return period in self.periods(period - timedelta(days=1), period + second)

    def _after(self, moment: datetime) -> Iterator[datetime]:
        last = moment.astimezone(UTC)
        for local in CronSim(self.cron, moment.astimezone(self.zone)):
            # Times in one zone compare by the wall clock, which repeats an hour. So compare in UTC.
            period = local.astimezone(UTC)
            if period > last:
                last = period
                yield period
