"""Bounding the queries that one process runs on a source."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from exportgate.clock import Clock
from exportgate.errors import problems

_PATIENCE = timedelta(seconds=10)


class QueryLimiter:
    """A request waits in line only while the line moves. Behind a source that hangs, it would hold a thread that
    requests for anything else need.
    """

    def __init__(self, most: int, clock: Clock) -> None:
        self._free = most
        self._clock = clock
        self._last_taken = clock()
        self._given_back = threading.Condition()

    @contextmanager
    def taking(self) -> Iterator[None]:
        with self._given_back:
            while not self._free:
                if (seconds := (self._last_taken + _PATIENCE - self._clock()).total_seconds()) <= 0:
                    raise problems.SOURCE_BUSY()
                if seconds > _PATIENCE.total_seconds():  # The clock has been set back.
                    self._last_taken = self._clock()
                else:
                    self._given_back.wait(seconds)
            self._free -= 1
            self._last_taken = self._clock()
        try:
            yield
        finally:
            with self._given_back:
                self._free += 1
                self._given_back.notify()
