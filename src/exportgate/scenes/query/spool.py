"""A first-in, first-out queue of chunks that overflows to the local disk."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from exportgate.scenes.sources.chunks import Chunk
from exportgate.storage.base import reporting

Scratch = Callable[[], BufferedIOBase]
"""Opens a local file that has no name."""

_MEMORY_BYTES = 12 << 20


@dataclass(frozen=True)
class _OnDisk:
    offset: int
    size: int
    row_count: int

    @property
    def nonce(self) -> bytes:
        # The file only grows and each spool has its own key, so no nonce is used twice.
        return self.offset.to_bytes(12)


class Spool:
    """A queue of chunks. One thread may put while another takes.

    The rows may hold values that are not masked yet. So on disk they are encrypted, with a key that
    is only in memory.
    """

    def __init__(self, scratch: Scratch, memory_bytes: int = _MEMORY_BYTES) -> None:
        self._scratch = scratch
        self._file: BufferedIOBase | None = None
        self._cipher = AESGCM(AESGCM.generate_key(256))
        self._waiting: deque[Chunk | _OnDisk] = deque()
        self._memory_left = memory_bytes
        self._is_ended = False
        self._changed = threading.Condition()

    def put(self, chunk: Chunk) -> None:
        with self._changed:
            fits = len(chunk.lines) <= self._memory_left
            if fits:
                self._memory_left -= len(chunk.lines)
        entry = chunk if fits else self._write(chunk)
        with self._changed:
            self._waiting.append(entry)
            self._changed.notify()

    def end(self) -> None:
        """Signal that nothing more will be put."""
        with self._changed:
            self._is_ended = True
            self._changed.notify()

    def __iter__(self) -> Iterator[Chunk]:
        """Take each chunk, and wait for more until the spool is ended."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._is_ended)
                if not self._waiting:
                    return
                entry = self._waiting.popleft()
                if isinstance(entry, Chunk):
                    self._memory_left += len(entry.lines)
            yield entry if isinstance(entry, Chunk) else self._read(entry)

    def close(self) -> None:
        if self._file:
            with reporting(OSError):
                self._file.close()

    def _write(self, chunk: Chunk) -> _OnDisk:
        self._file = self._file or self._scratch()
        with reporting(OSError):
            place = _OnDisk(offset=self._file.tell(), size=0, row_count=chunk.row_count)
            encrypted = self._cipher.encrypt(place.nonce, chunk.lines, None)
            size = self._file.write(encrypted)
            self._file.flush()
        return _OnDisk(offset=place.offset, size=size, row_count=chunk.row_count)

    def _read(self, place: _OnDisk) -> Chunk:
        assert self._file is not None  # noqa: S101
        with reporting(OSError):
            encrypted = os.pread(self._file.fileno(), place.size, place.offset)
        return Chunk(self._cipher.decrypt(place.nonce, encrypted, None), place.row_count)
