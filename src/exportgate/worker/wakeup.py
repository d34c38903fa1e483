"""The socket between a worker and the process that started it.

Either end can notify the other that there is work. It carries no other information.
"""

import select
import socket
from contextlib import suppress


class WakeupSocket:
    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._socket = end

    def notify(self) -> None:
        # A full socket already holds a notification. A closed one is noticed by `wait`.
        with suppress(OSError):
            self._socket.send(b"!")

    def wait(self, seconds: float | None) -> bool:
        """Wait for a notification, at most for `seconds`. False if the other end is gone."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        milliseconds = None if seconds is None else seconds * 1000
        try:
            if not poller.poll(milliseconds):
                return True
            return self._socket.recv(1 << 16) != b""
        except BlockingIOError:  # Another thread read the notification first.
            return True
        except OSError:
            return False

    def close(self) -> None:
        """Ends `wait` at both ends."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
