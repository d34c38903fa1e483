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

_MAX_KEY_BYTES = 900
_MAX_NAME_BYTES = 255


class Storage(ABC):
    """Any failure is raised as the problem `storage_unavailable`."""

    def __init__(self, scratch_folder: Path) -> None:
        self.scratch_folder = scratch_folder

    @abstractmethod
    def writing(self, key: str, *, durable: bool = True) -> AbstractContextManager[BufferedIOBase]:
        """A seekable file. It appears under its key, whole, only if the block raises no error.

        A file that is not `durable` may be damaged by a power cut, so its reader must check it.
        """

    @abstractmethod
    def open(self, key: str, start: int = 0) -> BufferedIOBase:
        """A stream of the file, from the byte `start` on."""

    @abstractmethod
    def size(self, key: str) -> int | None:
        """None if there is no such file."""

    @abstractmethod
    def keys(self, folder: str) -> list[str]:
        """The keys of everything under a folder, at any depth."""

    @abstractmethod
    def delete(self, key: str) -> None:
        """It is no error if there is no such file."""

    @abstractmethod
    def clear(self, folder: str, keep: str | None = None) -> None:
        """Delete everything under a folder, except the key `keep`."""

    def address(self, key: str, file_name: str, lifetime: timedelta) -> str | None:
        """A URL at which the store itself serves the file for `lifetime`. None if it cannot."""
        return None

    def scratch(self) -> BufferedIOBase:
        """A local file without a name, which is gone when it is closed or its process dies."""
        with reporting(OSError):
            return tempfile.TemporaryFile(dir=self.scratch_folder)

    @abstractmethod
    def check(self) -> None:
        """Raises unless files can be stored here, and privately."""

    def check_address(self) -> None:  # noqa: B027
        """After `check`: fetch an `address` as a browser would.

        Raises `SetupError` for a wrong answer, and `ConnectionError` for none.
        """


def is_key(text: str) -> bool:
    """Whether the text names a place inside the store."""
    if not text.isprintable() or len(text.encode()) > _MAX_KEY_BYTES:
        return False
    return all(_is_name(part) for part in text.split("/"))


def _is_name(part: str) -> bool:
    return part not in ("", ".", "..") and len(part.encode()) <= _MAX_NAME_BYTES


def checked(key: str) -> str:
    if not is_key(key):
        raise ValueError("A storage key cannot lead out of the store.")
    return key


def as_attachment(file_name: str) -> str:
    """The Content-Disposition of a download."""
    ascii_name = re.sub(r"[^\w.-]+", "_", file_name, flags=re.ASCII)
    encoded_name = quote(file_name, safe="")
    return f"attachment; filename=\"{ascii_name}\"; filename*=UTF-8''{encoded_name}"


@contextmanager
def reporting(*error_types: type[Exception]) -> Iterator[None]:
    """Turn these errors into the problem `storage_unavailable`."""
    try:
        yield
    except error_types as error:
        raise problems.STORAGE_UNAVAILABLE() from error
