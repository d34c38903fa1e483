"""The connection of one export's read, with a watchdog that can cancel its statement."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from exportgate.errors import failures, problems
from exportgate.scenes.sources.chunks import Chunk, ChunkSink, ChunkSize
from exportgate.scenes.sources.source import Source

_WATCH_SECONDS = 0.1


class WatchedRead:
    """The read stops when it times out, or when `check` raises because its lease is lost."""

    def __init__(
        self, source: Source, connection: sa.Connection, check: Callable[[], None]
    ) -> None:
        self._source = source
        self._connection = connection
        self._check = check
        self._began = self._last_progress = time.monotonic()
        self._is_streaming = False
        self._stop_reason: Exception | None = None

    @property
    def connection(self) -> sa.Connection:
        # A second statement during a stream hangs PostgreSQL, and silently ends PyMySQL's stream.
        if self._is_streaming:
            raise RuntimeError("No statement may run while another one streams its rows.")
        return self._connection

    def stream(self, statement: sa.Select[Any], size: ChunkSize, sink: ChunkSink) -> None:
        def take(chunk: Chunk) -> None:
            self.note_progress()
            sink(chunk)

        connection = self.connection
        self.note_progress()
        self._is_streaming = True
        try:
            self._source.dialect.stream(connection, statement, size, take)
        finally:
            self._is_streaming = False

    def note_progress(self) -> None:
        """Restart the statement timeout. Raises if the read must stop."""
        if self._stop_reason:
            raise self._stop_reason
        self._last_progress = time.monotonic()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Run the watchdog during the block."""
        done = threading.Event()
        driver_connection = self._connection.connection.driver_connection
        watchdog = threading.Thread(
            target=self._watch,
            args=[done, driver_connection],
            name="exportgate-watchdog",
            daemon=True,
        )
        watchdog.start()
        try:
            try:
                yield
            finally:
                done.set()
                watchdog.join()
            self.note_progress()
        except BaseException as error:
            # A cancel may still be on its way, and must not hit the connection's next user.
            self._connection.invalidate()
            if isinstance(error, sa.exc.DBAPIError):
                self._raise_stop_reason(error)
            raise

    def _raise_stop_reason(self, error: BaseException) -> None:
        """Raise our reason for stopping, if we have one. The driver only says "cancelled"."""
        reason = self._stop_reason or self._timeout_error()
        if reason:
            raise reason from error

    def _watch(self, done: threading.Event, driver_connection: Any) -> None:
        while not done.wait(_WATCH_SECONDS):
            try:
                self._check()
                self._stop_reason = self._stop_reason or self._timeout_error()
            except Exception as error:
                self._stop_reason = error
            # A cancel between two statements is lost, so it is repeated.
            if self._stop_reason:
                with suppress(Exception):
                    self._source.dialect.cancel(self._source.engine, driver_connection)

    def _timeout_error(self) -> Exception | None:
        now = time.monotonic()
        if now - self._began >= self._source.read_timeout - _WATCH_SECONDS:
            return failures.READ_TIMEOUT(seconds=self._source.read_timeout)
        if now - self._last_progress >= self._source.dialect.timeout:
            return problems.QUERY_TIMEOUT(seconds=self._source.dialect.timeout)
        return None
