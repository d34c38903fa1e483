"""The line between a worker and the process that started it. Either end rings to say "there is work", and no more."""

import select
import socket
from contextlib import suppress


class WakeupSocket:
    def __init__(self, line: socket.socket) -> None:
        line.setblocking(False)
        self._line = line

    def notify(self) -> None:
        with suppress(
            OSError
        ):  # A full line has been rung already, and a dead one is noticed by `wait`.
            self._line.send(b"!")

    def wait(self, seconds: float | None) -> bool:
        """Return when rung, or after so long. False if the other end is gone."""
        poller = select.poll()
        poller.register(self._line, select.POLLIN)
        try:
            return not poller.poll(seconds and seconds * 1000) or bool(self._line.recv(1 << 16))
        except BlockingIOError:  # Another thread heard the ring first.
            return True
        except OSError:
            return False

    def close(self) -> None:
        """Ends `wait` at both ends."""
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
