"""Dispatch: read the export's rows in one transaction, and cut them into a batch for each shard.

A read that starts again sees another state of the database. So each read is a new "generation" of
the task, and nothing from an earlier generation goes into the file.
"""

from collections.abc import Callable
from contextlib import ExitStack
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

# A worker's memory grows with a batch's cells and bytes, so wide rows make shorter batches.
_BATCH_CELLS = 400_000
_BATCH_BYTES = 5 << 20


@dataclass(frozen=True)
class ReadResult:
    work: Work
    read_at: datetime
    row_count: int
    shard_count: int
    only_batch: Chunk | None
    """All the rows, if they fit in one batch. Then nothing is stored, and there are no shards."""


class Dispatch:
    """One run of the dispatch step.

    It calls `begin_generation` with the first batch of each read. It calls `add_shard` for each
    batch that has been stored, from the publisher's thread.
    """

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
        self._size = _batch_size(query, shard_rows)
        self._scratch = scratch
        self._clock = clock
        self._check = check
        self._begin_generation = begin_generation
        self._add_shard = add_shard
        self._cleanup = ExitStack()
        self._publisher: Publisher | None = None
        self._pieces: list[Chunk] = []

    def run(self) -> ReadResult:
        with self._cleanup:
            read_at = self._query.read(self._read, timeout=self._query.scene.source.read_timeout)
            last_batch = self._join_pieces()
            publisher = self._publisher
            if publisher is None:
                return ReadResult(
                    work=self._begin_generation(last_batch),
                    read_at=read_at,
                    row_count=last_batch.row_count,
                    shard_count=0,
                    only_batch=last_batch,
                )
            publisher.put(last_batch)
            publisher.finish()
            return ReadResult(
                work=publisher.work,
                read_at=read_at,
                row_count=publisher.row_count,
                shard_count=publisher.shard_count,
                only_batch=None,
            )

    def _read(self, connection: sa.Connection) -> datetime:
        """Read all rows, and return the time of the database state that they are from.

        It is called again if a table was rewritten during the read. So it first drops what an
        earlier call left.
        """
        self._cleanup.close()
        self._publisher = None
        self._pieces = []
        read = WatchedRead(self._query.scene.source, connection, self._check)
        reader = RowReader(self._query, read, self._scratch, self._size, self._take)
        with read.watching():
            reader.take_snapshot()
            read_at = self._clock()
            reader.read()
        return read_at

    def _take(self, piece: Chunk) -> None:
        """Add rows to the current batch, or publish that batch first if they do not fit.

        A batch is published only once more rows have come, so a small export stores none.
        """
        self._check()
        row_count = piece.row_count + sum(held.row_count for held in self._pieces)
        size = len(piece.lines) + sum(len(held.lines) for held in self._pieces)
        if self._pieces and (row_count > self._size.rows or size > self._size.bytes):
            self._publish(self._join_pieces())
        self._pieces.append(piece)

    def _join_pieces(self) -> Chunk:
        """Take the pieces that have come so far, as one batch."""
        lines = b"".join(piece.lines for piece in self._pieces)
        row_count = sum(piece.row_count for piece in self._pieces)
        self._pieces = []
        return Chunk(lines, row_count)

    def _publish(self, batch: Chunk) -> None:
        if self._publisher is None:
            work = self._begin_generation(batch)
            self._publisher = Publisher(work, self._add_shard)
            self._cleanup.callback(self._publisher.close)
        self._publisher.put(batch)


def _batch_size(query: Query, shard_rows: int) -> ChunkSize:
    rows = min(shard_rows, _BATCH_CELLS // len(query.columns))
    max_row_bytes = query.scene.source.max_row_bytes
    # With this limit, a row that is too large is always alone in its chunk.
    max_bytes = min(_BATCH_BYTES, max_row_bytes)
    return ChunkSize(rows=max(1, rows), bytes=max_bytes, row_bytes=max_row_bytes)
