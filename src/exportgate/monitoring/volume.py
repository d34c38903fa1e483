"""How many rows were exported in a period: over time, by account and by scene."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.errors import problems
from exportgate.i18n import Language, Message, in_language
from exportgate.scenes.registry import Registry
from exportgate.state import State, tenant_key
from exportgate.tasks.tables import file_table, task_table

_DEFAULT_DAYS = 30
_MOST_DAYS_SHOWN_SINGLY = 92
_MOST_YEARS = 10


@dataclass(frozen=True)
class Sum:
    key: str
    """The account's id, or the scene's name."""
    label: str
    rows: int


@dataclass(frozen=True)
class SumOfDays:
    label: str
    first_day: date
    last_day: date
    rows: int


@dataclass(frozen=True, kw_only=True)
class Sums:
    """Each of the three lists adds up to `total`."""

    total: int
    days: list[SumOfDays]
    """One for each day; or, for a long period, for each month."""
    accounts: list[Sum]
    scenes: list[Sum]


@dataclass(frozen=True)
class Volume:
    state: State
    scenes: Registry
    zone: ZoneInfo
    clock: Clock

    def of(
        self, tenant: str | None, since: datetime | None, until: datetime | None, language: Language
    ) -> Sums:
        """The rows of every file that was completed, downloaded or not. By default, in 30 days."""
        first_day, last_day = self._days_of(since, until)
        task = task_table.c
        completed = (
            sa.select(*task["finished_at", "owner_id", "owner_name", "scene", "row_count"])
            .join(file_table)
            .where(task.tenant == tenant_key(tenant))
            .where(task.finished_at >= (since or self._start_of(first_day)))
            .where(task.finished_at < (until or self._start_of(last_day + timedelta(1))))
            .order_by(task.finished_at)
        )
        by_day: Counter[date] = Counter()
        by_account: Counter[str] = Counter()
        by_scene: Counter[str] = Counter()
        names = {}
        with self.state.reading() as connection:
            for row in connection.execute(completed):
                by_day[row.finished_at.astimezone(self.zone).date()] += row.row_count
                by_account[row.owner_id] += row.row_count
                by_scene[row.scene] += row.row_count
                names[row.owner_id] = f"{row.owner_name} ({row.owner_id})"
        labels = {scene: self._label_of(scene, language) for scene in by_scene}
        return Sums(
            total=by_day.total(),
            days=_over_time(by_day, first_day, last_day),
            accounts=[Sum(key, names[key], rows) for key, rows in by_account.most_common()],
            scenes=[Sum(key, labels[key], rows) for key, rows in by_scene.most_common()],
        )

    def _days_of(self, since: datetime | None, until: datetime | None) -> tuple[date, date]:
        last_moment = until - timedelta(microseconds=1) if until else self.clock()
        last_day = last_moment.astimezone(self.zone).date()
        if since is None:
            return last_day - timedelta(_DEFAULT_DAYS - 1), last_day
        first_day = since.astimezone(self.zone).date()
        if (last_day - first_day).days > 366 * _MOST_YEARS:
            raise problems.INVALID_REQUEST(faults=Message("request.long_period", years=_MOST_YEARS))
        return first_day, max(first_day, last_day)

    def _start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone)

    def _label_of(self, scene: str, language: Language) -> str:
        """A scene that is no longer declared is shown by its name."""
        if scene not in self.scenes:
            return scene
        return in_language(self.scenes[scene].label, language)


def _over_time(by_day: Counter[date], first_day: date, last_day: date) -> list[SumOfDays]:
    count = (last_day - first_day).days + 1
    pattern = "%Y-%m-%d" if count <= _MOST_DAYS_SHOWN_SINGLY else "%Y-%m"
    days_by_label: dict[str, list[date]] = {}
    for offset in range(count):
        day = first_day + timedelta(offset)
        days_by_label.setdefault(day.strftime(pattern), []).append(day)
    return [
        SumOfDays(label, days[0], days[-1], rows=sum(by_day[day] for day in days))
        for label, days in days_by_label.items()
    ]
