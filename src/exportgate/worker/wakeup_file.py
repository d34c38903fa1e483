"""A file through which the processes of a host's server wake each other's worker threads.

They have no socket in common, since we did not start them. So one touches the file, and the others
watch its time. If that fails, they still find the work at their next poll.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from exportgate.tasks.steps import Wake

_SECONDS_BETWEEN_LOOKS = 0.025


class WakeupFile:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "wakeup"

    def notify(self) -> None:
        with suppress(OSError):
            self._path.touch(0o600)

    @contextmanager
    def watching(self, wake: Wake) -> Iterator[None]:
        """While the block runs, call `wake` after each notification."""
        stopping = threading.Event()

        def watch(seen: int | None) -> None:
            while not stopping.wait(_SECONDS_BETWEEN_LOOKS):
                touched_at = self._touched_at()
                if touched_at != seen:
                    seen = touched_at
                    wake()

        thread = threading.Thread(
            target=watch, args=[self._touched_at()], name="exportgate-wakeup", daemon=True
        )
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _touched_at(self) -> int | None:
        try:
            return self._path.stat().st_mtime_ns
        except OSError:
            return None
