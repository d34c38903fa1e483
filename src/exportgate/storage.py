"""The private store of files. Keys are made by the engine and never come from a request."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path

from exportgate.errors import problems

CHUNK_BYTES = 1 << 20


def is_key(text: str) -> bool:
    """Whether the text names a place inside the store."""
    return (
        text.isprintable()
        and len(text) <= 1024
        and all(part not in ("", ".", "..") and len(part.encode()) < 256 for part in text.split("/"))
    )


class Storage:
    """A folder that only the service's user can enter."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._root.mkdir(0o700, exist_ok=True)

    @contextmanager
    def writing(self, key: str) -> Iterator[BufferedIOBase]:
        """A seekable file. It appears under its key, whole and on disk, only if the block ends well."""
        path = self._path(key)
        with _reporting():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".draft")
            try:
                with os.fdopen(descriptor, "w+b") as draft:
                    yield draft
                    draft.flush()
                    os.fsync(descriptor)
                Path(name).replace(path)
            finally:
                Path(name).unlink(missing_ok=True)

    def scratch(self) -> BufferedIOBase:
        """A file without a name, which is gone when it is closed or its process dies."""
        with _reporting():
            return tempfile.TemporaryFile(dir=self._root)

    def open(self, key: str, start: int = 0) -> BufferedIOBase:
        with _reporting():
            file = self._path(key).open("rb")
            file.seek(start)
            return file

    def size(self, key: str) -> int | None:
        """None if there is no such file."""
        with _reporting():
            with suppress(FileNotFoundError):
                return self._path(key).stat().st_size
            return None

    def folders(self, prefix: str) -> list[str]:
        """The names directly under a prefix."""
        with _reporting():
            return [path.name for path in self._path(prefix).glob("*")]

    def clear(self, prefix: str, keep: str | None = None) -> None:
        """Delete everything under a prefix, drafts included, but for one key."""
        folder = self._path(prefix)
        with _reporting():
            for parent, _, names in os.walk(folder, topdown=False):
                for path in (Path(parent, name) for name in names):
                    if keep is None or path != self._path(keep):
                        path.unlink(missing_ok=True)
                with suppress(OSError):  # It holds the kept file, or a late worker's, which the next sweep takes.
                    Path(parent).rmdir()

    def _path(self, key: str) -> Path:
        if not is_key(key):
            raise ValueError("A storage key cannot lead out of the store.")
        return self._root / key


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise problems.STORAGE_UNAVAILABLE() from error
