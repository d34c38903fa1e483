"""Shipping every event, in order and at least once, and each checkpoint after the event that it names.

The log itself is the queue. A sink's place in it moves only after the sink has taken the lines, so one that is down
loses nothing and holds up nothing.
"""

import json
from dataclasses import dataclass
from datetime import timedelta
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from exportgate.audit.journal import holding
from exportgate.audit.log import audit_checkpoint, audit_event
from exportgate.audit.records import Stored
from exportgate.audit.sinks import Send
from exportgate.audit.verify import SHIPPED_AT_ONCE
from exportgate.clock import Clock
from exportgate.errors import SetupError
from exportgate.state import Instant, State, lock, metadata


class Place(NamedTuple):
    """The last event and the last checkpoint that a sink has."""

    seq: int = 0
    hash: str | None = None
    checkpoint_id: int = 0


_LEASE = timedelta(minutes=1)
_BYTES_AT_ONCE = 1 << 20

reader_table = sa.Table(
    "tb_export_audit_reader",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("seq", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("hash", sa.Text),
    sa.Column("checkpoint_id", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("held_until", Instant),
    comment="How far each follower of the log has come",
)


def reader_row(connection: sa.Connection, name: str) -> sa.Row[*tuple[Any, ...]]:
    """Locked until the transaction ends."""
    lock(connection, "audit reader", name)
    found = connection.execute(reader_table.select().filter_by(name=name)).first()
    return (
        found
        or connection.execute(reader_table.insert().values(name=name).returning(reader_table)).one()
    )


@dataclass(frozen=True)
class Shipping:
    state: State
    clock: Clock

    def to_file(self, path: Path) -> None:
        """Its place is kept beside it, so every machine's file is whole, and one that was removed is written anew."""
        note = path.with_name(f".{path.name}.place")
        with holding(path) as journal:
            size, *noted = json.loads(note.read_text()) if journal.size and note.exists() else [0]
            if journal.size < size:
                raise SetupError(f"{path} was cut short. Move it away, and it is written anew.")
            place = Place(*noted)
            while (batch := self._after(place))[0]:
                lines, place = batch
                journal.append(lines)
                (draft := note.with_suffix(".draft")).write_text(json.dumps([journal.size, *place]))
                draft.replace(note)

    def to_remote(self, name: str, send: Send) -> None:
        """One process at a time, which keeps the order."""
        mine = reader_table.update().filter_by(name=name)
        while self._has_more(name):
            with self.state.writing() as connection:
                row = reader_row(connection, name)
                if row.held_until and row.held_until > self.clock():
                    return
                connection.execute(mine.values(held_until=(until := self.clock() + _LEASE)))
            place = Place(*(getattr(row, name) for name in Place._fields))
            try:
                lines, reached = self._after(place)
                send(lines)
                place = reached
            finally:
                with self.state.writing() as connection:
                    connection.execute(
                        mine.filter_by(held_until=until).values(held_until=None, **place._asdict())
                    )

    def _has_more(self, name: str) -> bool:
        with self.state.reading() as connection:
            row = connection.execute(reader_table.select().filter_by(name=name)).first()
        return bool(
            self._after(Place(row.seq, row.hash, row.checkpoint_id) if row else Place(), limit=1)[0]
        )

    def _after(self, place: Place, limit: int = SHIPPED_AT_ONCE) -> tuple[list[bytes], Place]:
        with self.state.reading() as connection:
            if (
                connection.scalar(sa.select(audit_event.c.hash).filter_by(seq=place.seq))
                != place.hash
            ):
                place = Place()  # The log was cut or restored, and its numbers are in use again. The sink gets both.
        (seq, digest, checkpoint_id), lines, size = place, [], 0
        checkpoints = (
            audit_checkpoint.select()
            .where(audit_checkpoint.c.id > checkpoint_id)
            .order_by("id")
            .limit(limit)
        )
        events = (
            sa.select(*audit_event.c["seq", "body", "hash"])
            .where(audit_event.c.seq > seq)
            .order_by("seq")
        )
        with self.state.reading() as connection:
            # Read first, so that the events that they name are there to be read after.
            waiting = connection.execute(checkpoints).all()
            for event in connection.execute(events.limit(limit)).all():
                if size < _BYTES_AT_ONCE:
                    lines.append(Stored(event.body.encode(), event.hash).line())
                    seq, digest, size = event.seq, event.hash, size + len(lines[-1])
        # With no event left to ship, a checkpoint that names a later one goes too: it shows that the tail was cut.
        more_events = bool(lines)
        for checkpoint in takewhile(lambda row: row.seq <= seq or not more_events, waiting):
            lines.append(checkpoint.line.encode())
            checkpoint_id = checkpoint.id
        return lines, Place(seq, digest, checkpoint_id)
