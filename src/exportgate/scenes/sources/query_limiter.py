"""Bounding the queries that one process runs on a source."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from exportgate.clock import Clock
from exportgate.errors import problems

_TIMEOUT = timedelta(seconds=10)


class QueryLimiter:
    """Lets a limited number of queries run at once. The others wait for a slot.

    They are refused once no query has got a slot for `_TIMEOUT`. If they waited for a source that
    hangs, they would hold the threads that all other requests need.
    """

    def __init__(self, max_queries: int, clock: Clock) -> None:
        self._free_slots = max_queries
        self._clock = clock
        self._last_taken = clock()
        self._slot_released = threading.Condition()

    @contextmanager
    def taking(self) -> Iterator[None]:
        """Hold a slot while the block runs."""
        with self._slot_released:
            while not self._free_slots:
                time_left = self._last_taken + _TIMEOUT - self._clock()
                if time_left <= timedelta(0):
                    raise problems.SOURCE_BUSY()
                if time_left > _TIMEOUT:  # The clock has been set back.
                    self._last_taken = self._clock()
                else:
                    self._slot_released.wait(time_left.total_seconds())
            self._free_slots -= 1
            self._last_taken = self._clock()
        try:
            yield
        finally:
            with self._slot_released:
                self._free_slots += 1
                self._slot_released.notify()
