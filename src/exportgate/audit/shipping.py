"""Shipping the audit log to a file or a remote sink.

Every event is shipped in order and at least once. A checkpoint follows the event that it names.

The log itself is the queue. A sink's position moves only after the sink has taken the lines, so a
sink that is down loses nothing and blocks nothing.
"""

import json
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from exportgate.audit.journal import holding
from exportgate.audit.log import audit_checkpoint, audit_event
from exportgate.audit.readers import reader_row, reader_table
from exportgate.audit.records import Stored
from exportgate.audit.sinks import Send
from exportgate.audit.verify import SHIPPED_AT_ONCE
from exportgate.clock import Clock
from exportgate.errors import SetupError
from exportgate.state import State


class Position(NamedTuple):
    """The last event and the last checkpoint that a sink has."""

    seq: int = 0
    hash: str | None = None
    checkpoint_id: int = 0


_LEASE = timedelta(minutes=1)
_BATCH_BYTES = 1 << 20


@dataclass(frozen=True)
class Shipping:
    state: State
    clock: Clock

    def to_file(self, path: Path) -> None:
        """Append what the file lacks.

        The position is kept beside the file. So every machine's file has the whole log, and a file
        that was removed is written again.
        """
        position_file = path.with_name(f".{path.name}.place")
        with holding(path) as journal:
            position = Position()
            if journal.size and position_file.exists():
                size, *saved = json.loads(position_file.read_text())
                if journal.size < size:
                    raise SetupError(f"{path} was cut short. Move it away, and it is written anew.")
                position = Position(*saved)
            while True:
                lines, position = self._next_batch(position)
                if not lines:
                    return
                journal.append(lines)
                draft = position_file.with_suffix(".draft")
                draft.write_text(json.dumps([journal.size, *position]))
                draft.replace(position_file)

    def to_remote(self, name: str, send: Send) -> None:
        """Send what the sink lacks. A lease lets one process send at a time, to keep the order."""
        update = reader_table.update().filter_by(name=name)
        while self._has_more(name):
            with self.state.writing() as connection:
                row = reader_row(connection, name)
                if row.held_until and row.held_until > self.clock():
                    return
                lease_end = self.clock() + _LEASE
                connection.execute(update.values(held_until=lease_end))
            position = _position_in(row)
            try:
                lines, reached = self._next_batch(position)
                send(lines)
                position = reached
            finally:
                # This changes nothing if another process has taken the lease over.
                release = update.filter_by(held_until=lease_end)
                with self.state.writing() as connection:
                    connection.execute(release.values(held_until=None, **position._asdict()))

    def _has_more(self, name: str) -> bool:
        with self.state.reading() as connection:
            row = connection.execute(reader_table.select().filter_by(name=name)).first()
        position = _position_in(row) if row else Position()
        lines, _ = self._next_batch(position, limit=1)
        return bool(lines)

    def _next_batch(
        self, position: Position, limit: int = SHIPPED_AT_ONCE
    ) -> tuple[list[bytes], Position]:
        """The lines that follow `position`, and the position after them."""
        if not self._is_in_log(position):
            # The log was cut or restored, and its numbers are in use again. Start over, so that the
            # sink has both versions.
            position = Position()
        with self.state.reading() as connection:
            # Checkpoints are read first, so that the events that they name exist when we read them.
            checkpoints = connection.execute(_checkpoints_after(position).limit(limit)).all()
            events = connection.execute(_events_after(position).limit(limit)).all()

        lines = []
        size = 0
        for event in events:
            if size >= _BATCH_BYTES:
                break
            line = Stored(str(event.body).encode(), str(event.hash)).line()
            lines.append(line)
            size += len(line)
            position = position._replace(seq=event.seq, hash=event.hash)
        for checkpoint in checkpoints:
            # A checkpoint waits for its event. If no event is left to ship, it goes anyway: it
            # shows that the log's tail was cut.
            if events and checkpoint.seq > position.seq:
                break
            lines.append(checkpoint.line.encode())
            position = position._replace(checkpoint_id=checkpoint.id)
        return lines, position

    def _is_in_log(self, position: Position) -> bool:
        query = sa.select(audit_event.c.hash).filter_by(seq=position.seq)
        with self.state.reading() as connection:
            digest: str | None = connection.scalar(query)
        return digest == position.hash


def _position_in(row: sa.Row[*tuple[Any, ...]]) -> Position:
    return Position(seq=row.seq, hash=row.hash, checkpoint_id=row.checkpoint_id)


def _checkpoints_after(position: Position) -> sa.Select[*tuple[Any, ...]]:
    is_new = audit_checkpoint.c.id > position.checkpoint_id
    return audit_checkpoint.select().where(is_new).order_by("id")


def _events_after(position: Position) -> sa.Select[*tuple[Any, ...]]:
    is_new = audit_event.c.seq > position.seq
    return sa.select(*audit_event.c["seq", "body", "hash"]).where(is_new).order_by("seq")
