"""How many rows were exported lately: by day, by account and by scene."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.scenes.registry import Registry
from exportgate.state import State, tenant_key
from exportgate.tasks.tables import file_table, task_table

_DAYS, _LARGEST = 30, 8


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
        made = (
            sa.select(*task["finished_at", "owner_id", "owner_name", "scene", "row_count"])
            .join(file_table)
            .where(task.tenant == tenant_key(tenant), task.finished_at >= since)
        )
        with self.state.reading() as connection:
            for row in connection.execute(made):
                days[str(row.finished_at.astimezone(self.zone).date())] += row.row_count
                accounts[f"{row.owner_name} ({row.owner_id})"] += row.row_count
                scenes[self.scenes[row.scene].label if row.scene in self.scenes else row.scene] += (
                    row.row_count
                )
        ranked = (days.items(), accounts.most_common(_LARGEST), scenes.most_common(_LARGEST))
        return Sums(*([Sum(*pair) for pair in pairs] for pairs in ranked))
