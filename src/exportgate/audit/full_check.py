"""Checking the whole log: once a day, and when someone asks.

The check goes forward a slice at a time, and stores how far it is. So it holds no long transaction,
and any serving process can take it over. The record is sealed, because "checked" is a claim.
"""

import time
from collections.abc import Callable
from datetime import datetime, timedelta

import sqlalchemy as sa
from pydantic import BaseModel

from exportgate.audit.checked import SELECT_EVENTS, ChainPosition, check_events
from exportgate.audit.log import audit_event, head_of
from exportgate.audit.records import BEFORE_FIRST
from exportgate.clock import Clock
from exportgate.keys import Keys
from exportgate.state import State, lock, metadata

_PURPOSE = "log check"
_BETWEEN_CHECKS = timedelta(days=1)
_CLOCKS_MAY_DIFFER_BY = timedelta(minutes=5)
_TAKE_OVER_AFTER = timedelta(seconds=10)
_BETWEEN_CHECKS_ON_DOUBT = timedelta(hours=1)
# Counting the events may take up this share of the time, at most.
_SHARE_FOR_COUNTING = 0.05
_EVENTS_AT_ONCE = 200
_SLICE_SECONDS = 1.0

check_table = sa.Table(
    "tb_export_log_check",
    metadata,
    sa.Column("record", sa.Text, nullable=False),
    sa.Column("seal", sa.Text, nullable=False),
)


class RunningCheck(BaseModel):
    last_seq: int
    """The log's newest event when the check began."""
    seq: int = 0
    hash: str = BEFORE_FIRST
    worked_at: datetime | None = None


class FinishedCheck(BaseModel):
    at: datetime
    last_seq: int
    first_bad: int | None


class CheckRecord(BaseModel):
    running: RunningCheck | None = None
    finished: FinishedCheck | None = None


class FullCheck:
    def __init__(
        self, *, state: State, keys: Keys, clock: Clock, report_tampering: Callable[[int], None]
    ) -> None:
        self._state = state
        self._keys = keys
        self._clock = clock
        self._report_tampering = report_tampering
        self._last_written: CheckRecord | None = None
        self._next_count = 0.0

    def record(self) -> CheckRecord:
        with self._state.reading() as connection:
            return self._read(connection)

    def start(self) -> None:
        """Begin a check, unless one is running."""
        with self._state.writing() as connection:
            lock(connection, _PURPOSE)
            record = self._read(connection)
            if record.running is None:
                last_seq, _ = head_of(connection)
                record.running = RunningCheck(last_seq=last_seq)
                self._write(connection, record)

    def start_unless_recent(self) -> None:
        """For a doubt that an honest log can give too, and then gives at every reading."""
        finished = self.record().finished
        if finished is None or abs(self._clock() - finished.at) > _BETWEEN_CHECKS_ON_DOUBT:
            self.start()

    def start_if_events_are_missing(self) -> None:
        """Counting is far quicker than checking. On a very large log it is done less often."""
        began = time.monotonic()
        if began < self._next_count:
            return
        newest = sa.select(sa.func.max(audit_event.c.seq)).scalar_subquery()
        count = sa.select(sa.func.count()).select_from(audit_event).scalar_subquery()
        with self._state.reading() as connection:
            missing = connection.scalar(sa.select(newest - count))
        seconds = time.monotonic() - began
        if seconds > _SHARE_FOR_COUNTING:
            self._next_count = began + seconds / _SHARE_FOR_COUNTING
        if missing:
            self.start()

    def work(self) -> None:
        """Start a check if one is due, and do a slice of it."""
        record = self.record()
        if record.running is None and self._is_due(record):
            self.start()
            record = self.record()
        if record.running is None or self._is_being_run_elsewhere(record):
            return
        position = ChainPosition(record.running.seq, record.running.hash)
        first_bad = self._check_slice(position, record.running.last_seq)
        if first_bad:
            self._report_tampering(first_bad)
        updated = self._after_slice(record, record.running.last_seq, position, first_bad)
        with self._state.writing() as connection:
            lock(connection, _PURPOSE)
            if self._read(connection) == record:
                self._write(connection, updated)
                self._last_written = updated

    def _is_due(self, record: CheckRecord) -> bool:
        if record.finished is None:
            return True
        age = self._clock() - record.finished.at
        return not -_CLOCKS_MAY_DIFFER_BY < age < _BETWEEN_CHECKS

    def _is_being_run_elsewhere(self, record: CheckRecord) -> bool:
        worked_at = record.running and record.running.worked_at
        if not worked_at or record == self._last_written:
            return False
        return abs(self._clock() - worked_at) < _TAKE_OVER_AFTER

    def _check_slice(self, position: ChainPosition, last_seq: int) -> int | None:
        """Moves `position` on. Gives the first bad event, if there is one in the slice."""
        deadline = time.monotonic() + _SLICE_SECONDS
        while position.seq < last_seq:
            following = SELECT_EVENTS.where(audit_event.c.seq <= last_seq)
            if position.seq:  # From the start, a row with a number below 1 is met too.
                following = following.where(audit_event.c.seq > position.seq)
            with self._state.reading() as connection:
                in_order = following.order_by(audit_event.c.seq).limit(_EVENTS_AT_ONCE)
                rows = connection.execute(in_order).all()
            if not rows:
                return position.seq + 1
            for event in check_events(self._keys, rows):
                first_bad = position.advance(event)
                if first_bad:
                    return first_bad
            if time.monotonic() >= deadline:
                break
            time.sleep(0.001)  # It lets this process's requests run.
        return None

    def _after_slice(
        self, record: CheckRecord, last_seq: int, position: ChainPosition, first_bad: int | None
    ) -> CheckRecord:
        now = self._clock()
        if first_bad or position.seq >= last_seq:
            return CheckRecord(
                finished=FinishedCheck(at=now, last_seq=last_seq, first_bad=first_bad)
            )
        running = RunningCheck(
            last_seq=last_seq, seq=position.seq, hash=position.hash, worked_at=now
        )
        return CheckRecord(running=running, finished=record.finished)

    def _read(self, connection: sa.Connection) -> CheckRecord:
        """A record without our seal counts as none, so a new check is due."""
        row = connection.execute(check_table.select()).first()
        if row is None or not self._keys.verify(_PURPOSE, str(row.record), str(row.seal)):
            return CheckRecord()
        return CheckRecord.model_validate_json(row.record)

    def _write(self, connection: sa.Connection, record: CheckRecord) -> None:
        text = record.model_dump_json()
        connection.execute(check_table.delete())
        connection.execute(
            check_table.insert(), {"record": text, "seal": self._keys.sign(_PURPOSE, text)}
        )
