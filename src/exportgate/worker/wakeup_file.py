"""A file through which the processes of a host's server wake each other's worker threads.

They have no socket in common, since we did not start them. So one touches the file, and the others
watch its time. If that fails, they still find the work at their next poll.
"""

from contextlib import AbstractContextManager, suppress
from pathlib import Path

from exportgate.repeating import repeating
from exportgate.tasks.steps import Wake

_SECONDS_BETWEEN_LOOKS = 0.025


class WakeupFile:
    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "wakeup"

    def notify(self) -> None:
        with suppress(OSError):
            self._path.touch(0o600)

    def watching(self, wake: Wake) -> AbstractContextManager[None]:
        """While the block runs, call `wake` after each notification."""
        seen = self._touched_at()

        def look() -> None:
            nonlocal seen
            touched_at = self._touched_at()
            if touched_at != seen:
                seen = touched_at
                wake()

        return repeating(look, seconds=_SECONDS_BETWEEN_LOOKS, name="wakeup")

    def _touched_at(self) -> int | None:
        try:
            return self._path.stat().st_mtime_ns
        except OSError:
            return None
