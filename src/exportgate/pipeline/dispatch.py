"""Dispatch: read the export's rows once, in one transaction, and cut them into one batch for each shard.

A read that starts again sees another state of the database. So each read is a new "generation" of
the task, and nothing from an earlier generation goes into the file.
"""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.pipeline.batches import StoredBatch
from exportgate.pipeline.publisher import Publisher
from exportgate.pipeline.work import Work
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.reading import RowReader
from exportgate.scenes.query.spool import Scratch
from exportgate.scenes.sources.chunks import Chunk, ChunkSize
from exportgate.scenes.sources.watched_read import WatchedRead

# A worker's memory goes with a batch's cells and bytes, so wide rows make shorter batches.
_BATCH_CELLS = 400_000
_BATCH_BYTES = 5 << 20


@dataclass(frozen=True)
class ReadResult:
    work: Work
    read_at: datetime
    row_count: int
    shard_count: int
    only_batch: Chunk | None
    """All the rows, if they fit in one batch. Then there are no shards, and nothing has been stored."""


class Dispatch:
    """`begin_generation` gets a read's first batch, and `add_shard` each batch once it is stored."""

    def __init__(
        self,
        query: Query,
        *,
        shard_rows: int,
        scratch: Scratch,
        clock: Clock,
        check: Callable[[], None],
        begin_generation: Callable[[Chunk], Work],
        add_shard: Callable[[int, StoredBatch], None],
    ) -> None:
        self._query = query
        row_bytes = query.scene.source.max_row_bytes
        self._size = ChunkSize(
            rows=max(1, min(shard_rows, _BATCH_CELLS // len(query.columns))),
            bytes=min(
                _BATCH_BYTES, row_bytes
            ),  # So a row that is too large is always alone in its chunk.
            row_bytes=row_bytes,
        )
        self._scratch = scratch
        self._clock = clock
        self._check = check
        self._begin_generation = begin_generation
        self._add_shard = add_shard
        self._cleanup = ExitStack()
        self._publishing: tuple[Work, Publisher] | None = None
        self._pieces: list[Chunk] = []

    def run(self) -> ReadResult:
        with self._cleanup:
            read_at = self._query.read(self._read, timeout=self._query.scene.source.read_timeout)
            last_batch = self._join_pieces()
            if self._publishing is None:
                work = self._begin_generation(last_batch)
                return ReadResult(
                    work, read_at, last_batch.row_count, shard_count=0, only_batch=last_batch
                )
            work, publisher = self._publishing
            publisher.put(last_batch)
            publisher.finish()
            return ReadResult(
                work, read_at, publisher.row_count, publisher.shard_count, only_batch=None
            )

    def _read(self, connection: sa.Connection) -> datetime:
        """Gives the time of the state that was read. It is called again if a table was rewritten under it."""
        self._cleanup.close()
        self._publishing = None
        self._pieces = []
        read = WatchedRead(self._query.scene.source, connection, self._check)
        reader = RowReader(self._query, read, self._scratch, self._size, self._take)
        with read.watching():
            reader.fix_state()
            read_at = self._clock()
            reader.read()
        return read_at

    def _take(self, piece: Chunk) -> None:
        """A batch is published only once more rows have come, so that a small export stores none."""
        self._check()
        row_count = piece.row_count + sum(held.row_count for held in self._pieces)
        size = len(piece.lines) + sum(len(held.lines) for held in self._pieces)
        if self._pieces and (row_count > self._size.rows or size > self._size.bytes):
            self._publish(self._join_pieces())
        self._pieces.append(piece)

    def _join_pieces(self) -> Chunk:
        pieces, self._pieces = self._pieces, []
        return Chunk(
            b"".join(piece.lines for piece in pieces), sum(piece.row_count for piece in pieces)
        )

    def _publish(self, batch: Chunk) -> None:
        if self._publishing is None:
            work = self._begin_generation(batch)
            self._publishing = (
                work,
                self._cleanup.enter_context(closing(Publisher(work, self._add_shard))),
            )
        self._publishing[1].put(batch)
