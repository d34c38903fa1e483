"""Whether the clock can be believed. A clock that is wrong for a moment must not delete anything.

A jump ahead cannot be told from a long shutdown. So after either, deleting waits until the clock has
run on for a while without another jump.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from exportgate.clock import LARGEST_ORDINARY_GAP
from exportgate.state.database import State, lock
from exportgate.state.schema import Instant, metadata

_SETTLED_AFTER = timedelta(minutes=10)
_TRUSTED_AFTER = timedelta(days=7)
_NOTED_EVERY = timedelta(minutes=1)

clock_table = sa.Table(
    "tb_export_clock",
    metadata,
    sa.Column("seen_at", Instant, nullable=False),
    sa.Column("steady_since", Instant, nullable=False),
    sa.Column(
        "trusted_at",
        Instant,
        nullable=False,
        comment="The last time that was seen on a trusted clock",
    ),
)


@dataclass(frozen=True)
class ClockReading:
    now: datetime
    steady_for: timedelta

    @property
    def is_settled(self) -> bool:
        """Enough to end what people can ask for again: files, and requests for approval."""
        return self.steady_for >= _SETTLED_AFTER

    @property
    def is_trusted(self) -> bool:
        """Enough to delete what nothing can bring back."""
        return self.steady_for >= _TRUSTED_AFTER


def observe_clock(state: State, now: datetime) -> ClockReading:
    with state.reading() as connection:
        last = connection.execute(clock_table.select()).first()
    if last is not None and abs(now - last.seen_at) < _NOTED_EVERY:
        return ClockReading(now, now - last.steady_since)
    with state.writing() as connection:
        lock(connection, "clock")
        last = connection.execute(clock_table.delete().returning(clock_table)).first()
        if last is None:
            steady_since = now - _SETTLED_AFTER
        elif abs(now - last.seen_at) > LARGEST_ORDINARY_GAP:
            steady_since = now
        else:
            steady_since = last.steady_since
        reading = ClockReading(now, now - steady_since)
        trusted_at = now if last is None or reading.is_trusted else last.trusted_at
        connection.execute(
            clock_table.insert().values(
                seen_at=now, steady_since=steady_since, trusted_at=trusted_at
            )
        )
    return reading


def not_set_back(connection: sa.Connection, now: datetime) -> datetime:
    """`now`, or the last trusted time if that is later. Retention that starts from it cannot end early."""
    trusted_at: datetime | None = connection.scalar(sa.select(clock_table.c.trusted_at))
    return max(now, trusted_at or now)
