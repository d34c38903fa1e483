"""Running the verifier on a database or a shipped file.

It only reads, and the service may be writing at the same time.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from exportgate.audit.journal import lines_of
from exportgate.audit.log import audit_checkpoint, is_sealed, stored_events
from exportgate.audit.records import Checkpoint, PublicKeys, Stored, is_checkpoint
from exportgate.audit.verify import TamperedError, Verdict, check_seals, verify
from exportgate.keys import Keys
from exportgate.state.database import read_damaged_text


def verify_database(
    connection: sa.Connection, outside: Sequence[Path], public: PublicKeys, secret: Keys | None
) -> Verdict:
    """Verify the log against its own copies of checkpoints, and those in the `outside` files.

    We fix the set of checkpoints before we read any event. Otherwise a new checkpoint could name
    an event that came too late for us to see.
    """
    if connection.dialect.name == "sqlite":
        read_damaged_text(connection.connection.driver_connection)
    sources = [_checkpoints_in(path, path.stat().st_size) for path in outside]
    copies = audit_checkpoint.c
    newest = connection.scalar(sa.select(sa.func.max(copies.id))) or 0
    in_order = sa.select(copies.line).where(copies.id <= newest).order_by(copies.seq, copies.id)
    with (
        connection.execute(in_order, execution_options={"yield_per": 200}) as rows,
        closing(stored_events(connection)) as events,
    ):
        sources.append(_parsed(str(row.line).encode() for row in rows))
        verdict = verify(events, _merged(sources), public)
    if secret:
        with closing(stored_events(connection, after=verdict.proved_seq)) as unproved:
            check_seals(verdict, unproved, partial(is_sealed, secret))
    return verdict


def verify_file(path: Path, outside: Sequence[Path], public: PublicKeys) -> Verdict:
    sources = [_checkpoints_in(one, one.stat().st_size) for one in outside]
    size = path.stat().st_size
    events = (Stored.from_line(line) for line in lines_of(path, size) if not is_checkpoint(line))
    return verify(events, _merged([*sources, _checkpoints_in(path, size)]), public)


def _checkpoints_in(path: Path, size: int) -> Iterator[Checkpoint]:
    return _parsed(filter(is_checkpoint, lines_of(path, size)))


def _parsed(lines: Iterable[bytes]) -> Iterator[Checkpoint]:
    seq = 0
    for line in lines:
        try:
            checkpoint = Checkpoint.from_line(line)
        except ValueError:
            why = f"the checkpoint after event {seq} is damaged"
            raise TamperedError.at(seq + 1, why) from None
        seq = checkpoint.seq
        yield checkpoint


def _merged(sources: Iterable[Iterator[Checkpoint]]) -> Iterator[Checkpoint]:
    return heapq.merge(*sources, key=lambda checkpoint: checkpoint.seq)
