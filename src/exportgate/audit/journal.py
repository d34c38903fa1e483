"""An append-only file of lines, shared by the processes of one machine."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path

_TAIL_BYTES = 1 << 16


class Journal:
    def __init__(self, file: BufferedRandom) -> None:
        self._file = file

    def append(self, lines: Iterable[bytes]) -> None:
        end_of_lines = self._line_start(self.size)
        if end_of_lines < self.size:
            # A crash left half a line, which nothing relies on.
            self._file.truncate(end_of_lines)
        self._file.write(b"".join(lines))
        self._file.flush()
        os.fsync(self._file.fileno())

    @property
    def size(self) -> int:
        return self._file.seek(0, os.SEEK_END)

    def last_line(self) -> bytes | None:
        end = self._line_start(self.size)
        if not end:
            return None
        self._file.seek(self._line_start(end - 1))
        return self._file.readline()

    def _line_start(self, end: int) -> int:
        """The position after the last line break before `end`."""
        while end:
            start = max(0, end - _TAIL_BYTES)
            self._file.seek(start)
            found = self._file.read(end - start).rfind(b"\n")
            if found >= 0:
                return start + found + 1
            end = start
        return 0


@contextmanager
def holding(path: Path) -> Iterator[Journal]:
    """Open the journal under an exclusive lock. Other processes wait."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield Journal(file)


def lines_of(path: Path, size: int) -> Iterator[bytes]:
    """The whole lines within the first `size` bytes, even if the file has grown since."""
    with path.open("rb") as file:
        for line in file:
            size -= len(line)
            if size < 0 or not line.endswith(b"\n"):
                return
            yield line
