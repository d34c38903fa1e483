"""Feeding the verifier from a database or a shipped file, read-only, while the service may be writing to them."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from exportgate.audit.journal import lines_of
from exportgate.audit.log import audit_checkpoint, is_sealed, stored_events
from exportgate.audit.records import Checkpoint, PublicKeys, Stored, is_checkpoint
from exportgate.audit.verify import TamperedError, Verdict, sharpen, verify
from exportgate.keys import Keys


def verify_database(
    connection: sa.Connection, outside: Sequence[Path], public: PublicKeys, secret: Keys | None
) -> Verdict:
    """Checkpoints are bounded before any event is read, so that none names an event that came too late to be seen."""
    kept = [_in_file(path, path.stat().st_size) for path in outside]
    copies = audit_checkpoint.c
    newest = connection.scalar(sa.select(sa.func.max(copies.id))) or 0
    in_order = sa.select(copies.line).where(copies.id <= newest).order_by(copies.seq, copies.id)
    with (
        connection.execute(in_order, execution_options={"yield_per": 200}) as rows,
        closing(stored_events(connection)) as events,
    ):
        kept.append(_parsed(str(row.line).encode() for row in rows))
        verdict = verify(events, _merged(kept), public)
    if secret:
        with closing(
            stored_events(connection, verdict.proved.seq if verdict.proved else 0)
        ) as unproved:
            sharpen(verdict, unproved, partial(is_sealed, secret))
    return verdict


def verify_file(path: Path, outside: Sequence[Path], public: PublicKeys) -> Verdict:
    kept = [_in_file(one, one.stat().st_size) for one in outside]
    size = path.stat().st_size
    events = (Stored.from_line(line) for line in lines_of(path, size) if not is_checkpoint(line))
    return verify(events, _merged([*kept, _in_file(path, size)]), public)


def _in_file(path: Path, size: int) -> Iterator[Checkpoint]:
    return _parsed(filter(is_checkpoint, lines_of(path, size)))


def _parsed(lines: Iterable[bytes]) -> Iterator[Checkpoint]:
    seq = 0
    for line in lines:
        try:
            checkpoint = Checkpoint.from_line(line)
        except ValueError:
            raise TamperedError(
                seq + 1, seq + 1, f"the checkpoint after event {seq} is damaged"
            ) from None
        seq = checkpoint.seq
        yield checkpoint


def _merged(sources: Iterable[Iterator[Checkpoint]]) -> Iterator[Checkpoint]:
    return heapq.merge(*sources, key=lambda checkpoint: checkpoint.seq)
