"""A time limit for calls that have none of their own."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Watchdog:
    """Shuts a socket down if a step takes too long, which ends every wait on that socket.

    A socket's own timeout is not enough: paramiko repeats a send that timed out, for ever.
    """

    def __init__(self, connection: socket.socket, seconds: float) -> None:
        self.has_fired = False
        self._connection = connection
        self._seconds = seconds
        self._deadline: float | None = None
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="sftp-watchdog", daemon=True)
        self._thread.start()

    @contextmanager
    def step(self) -> Iterator[None]:
        self._deadline = time.monotonic() + self._seconds
        try:
            yield
        finally:
            self._deadline = None

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._stopped.wait(self._seconds / 10):
            deadline = self._deadline
            if deadline is not None and time.monotonic() > deadline:
                self.has_fired = True
                with suppress(OSError):
                    self._connection.shutdown(socket.SHUT_RDWR)
                return
