"""Whether the clock can be trusted. A clock that is wrong for a moment must not delete anything.

A jump ahead looks the same as a long shutdown. So after either, deleting waits until the clock has
run for a while without another jump.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from exportgate.clock import LARGEST_ORDINARY_GAP
from exportgate.state.database import State, lock
from exportgate.state.schema import Instant, metadata

_SETTLED_AFTER = timedelta(minutes=10)
_TRUSTED_AFTER = timedelta(days=7)
_RECORD_EVERY = timedelta(minutes=1)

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
        """Whether we may expire what people can ask for again: files and approval requests."""
        return self.steady_for >= _SETTLED_AFTER

    @property
    def is_trusted(self) -> bool:
        """Whether we may delete what cannot be restored."""
        return self.steady_for >= _TRUSTED_AFTER


def observe_clock(state: State, now: datetime) -> ClockReading:
    """Record the time, and return how long the clock has run without a jump."""
    with state.reading() as connection:
        last = connection.execute(clock_table.select()).first()
    if last is not None and abs(now - last.seen_at) < _RECORD_EVERY:
        return ClockReading(now, now - last.steady_since)
    with state.writing() as connection:
        lock(connection, "clock")
        # The table has one row, which we replace.
        last = connection.execute(clock_table.delete().returning(clock_table)).first()
        if last is None:  # The first reading counts as settled.
            steady_since = now - _SETTLED_AFTER
        elif abs(now - last.seen_at) > LARGEST_ORDINARY_GAP:
            steady_since = now
        else:
            steady_since = last.steady_since
        reading = ClockReading(now, now - steady_since)
        trusted_at = now if last is None or reading.is_trusted else last.trusted_at
        row = {"seen_at": now, "steady_since": steady_since, "trusted_at": trusted_at}
        connection.execute(clock_table.insert().values(row))
    return reading


def not_set_back(connection: sa.Connection, now: datetime) -> datetime:
    """`now`, or the last trusted time if that is later.

    A retention period that starts from this cannot end early because the clock was set back.
    """
    trusted_at: datetime | None = connection.scalar(sa.select(clock_table.c.trusted_at))
    return max(now, trusted_at or now)
