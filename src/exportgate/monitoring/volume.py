"""How many rows were exported lately: by day, by account and by scene."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.scenes.registry import Registry
from exportgate.state import State, tenant_key
from exportgate.tasks.tables import file_table, task_table

_DAYS = 30
_TOP_COUNT = 8


@dataclass(frozen=True)
class Sum:
    label: str
    rows: int


@dataclass(frozen=True)
class Sums:
    days: list[Sum]
    accounts: list[Sum]
    scenes: list[Sum]


@dataclass(frozen=True)
class Volume:
    state: State
    scenes: Registry
    zone: ZoneInfo
    clock: Clock

    def of(self, tenant: str | None) -> Sums:
        """The rows of every file that was completed, downloaded or not."""
        first = self.clock().astimezone(self.zone).date() - timedelta(_DAYS - 1)
        days = Counter({str(first + timedelta(offset)): 0 for offset in range(_DAYS)})
        accounts: Counter[str] = Counter()
        scenes: Counter[str] = Counter()
        task = task_table.c
        since = datetime.combine(first, time(), self.zone)
        completed = (
            sa.select(*task["finished_at", "owner_id", "owner_name", "scene", "row_count"])
            .join(file_table)
            .where(task.tenant == tenant_key(tenant), task.finished_at >= since)
        )
        with self.state.reading() as connection:
            for row in connection.execute(completed):
                days[str(row.finished_at.astimezone(self.zone).date())] += row.row_count
                accounts[f"{row.owner_name} ({row.owner_id})"] += row.row_count
                scenes[self._label_of(row.scene)] += row.row_count
        return Sums(
            days=_as_sums(days.items()),
            accounts=_as_sums(accounts.most_common(_TOP_COUNT)),
            scenes=_as_sums(scenes.most_common(_TOP_COUNT)),
        )

    def _label_of(self, scene: str) -> str:
        """A scene that is no longer declared is shown by its name."""
        return self.scenes[scene].label if scene in self.scenes else scene


def _as_sums(totals: Iterable[tuple[str, int]]) -> list[Sum]:
    return [Sum(label, rows) for label, rows in totals]
