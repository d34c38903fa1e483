"""What a store does. Keys are made by the engine and never come from a request."""

import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from io import BufferedIOBase
from pathlib import Path
from urllib.parse import quote

from exportgate.errors import problems

CHUNK_BYTES = 1 << 20


class Storage(ABC):
    """Any fault is raised as the problem `storage_unavailable`."""

    def __init__(self, scratch_folder: Path) -> None:
        self._scratch_folder = scratch_folder

    @abstractmethod
    def writing(self, key: str, *, durable: bool = True) -> AbstractContextManager[BufferedIOBase]:
        """A seekable file. It appears under its key, whole, only if the block ends well.

        What is not `durable` may be damaged by a power cut, so its reader must check it.
        """

    @abstractmethod
    def open(self, key: str, start: int = 0) -> BufferedIOBase:
        """A stream of the file, from the byte `start` on."""

    @abstractmethod
    def size(self, key: str) -> int | None:
        """None if there is no such file."""

    @abstractmethod
    def keys(self, folder: str) -> list[str]:
        """Of everything that lies under a folder, at any depth."""

    @abstractmethod
    def clear(self, folder: str, keep: str | None = None) -> None:
        """Delete everything under a folder, but for one key."""

    def address(self, key: str, file_name: str, lifetime: timedelta) -> str | None:
        """A URL at which the store itself gives the file for so long, if it can."""
        return None

    def scratch(self) -> BufferedIOBase:
        """A local file without a name, which is gone when it is closed or its process dies."""
        with reporting(OSError):
            return tempfile.TemporaryFile(dir=self._scratch_folder)

    @abstractmethod
    def check(self) -> None:
        """Raises unless files can be stored here, and privately."""


def is_key(text: str) -> bool:
    """Whether the text names a place inside the store."""
    return (
        text.isprintable()
        and len(text.encode()) <= 900
        and all(
            part not in ("", ".", "..") and len(part.encode()) < 256 for part in text.split("/")
        )
    )


def checked(key: str) -> str:
    if not is_key(key):
        raise ValueError("A storage key cannot lead out of the store.")
    return key


def as_attachment(file_name: str) -> str:
    """The Content-Disposition of a download."""
    plain = re.sub(r"[^\w.-]+", "_", file_name, flags=re.ASCII)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(file_name, safe='')}"


@contextmanager
def reporting(*faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except faults as error:
        raise problems.STORAGE_UNAVAILABLE() from error
