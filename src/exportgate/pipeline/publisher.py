"""Storing an export's batches and adding their shard steps, while the read goes on."""

import threading
from collections.abc import Callable
from contextlib import closing

from exportgate.pipeline.batches import StoredBatch, store_batch
from exportgate.pipeline.work import Work
from exportgate.scenes.query.spool import Spool
from exportgate.scenes.sources.chunks import Chunk


class Publisher:
    """Stores batches in a thread of its own.

    If the storage is slow, batches wait on the local disk, so the database does not have to wait.
    """

    def __init__(self, work: Work, add_shard: Callable[[int, StoredBatch], None]) -> None:
        self.work = work
        self._add_shard = add_shard
        self._waiting = Spool(work.storage.scratch)
        self._error: BaseException | None = None
        self._is_abandoned = False
        self.shard_count = 0
        self.row_count = 0
        self._thread = threading.Thread(
            target=self._publish, name="exportgate-publisher", daemon=True
        )
        self._thread.start()

    def put(self, rows: Chunk) -> None:
        self._raise_error()
        self._waiting.put(rows)

    def finish(self) -> None:
        """Returns when every batch is stored and has its step."""
        self._waiting.end()
        self._thread.join()
        self._raise_error()

    def close(self) -> None:
        """Drops the batches that still wait."""
        self._is_abandoned = True
        with closing(self._waiting):
            self._waiting.end()
            self._thread.join()

    def _raise_error(self) -> None:
        if self._error:
            raise self._error

    def _publish(self) -> None:
        try:
            for rows in self._waiting:
                if self._is_abandoned:
                    return
                number = self.shard_count
                batch = store_batch(self.work, number, first_row=self.row_count, rows=rows)
                self._add_shard(number, batch)
                self.shard_count += 1
                self.row_count += rows.row_count
        except BaseException as error:
            self._error = error  # `put` or `finish` raises it in the reader's thread.
