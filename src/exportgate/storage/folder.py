"""A folder that only the service's user can enter."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase
from pathlib import Path

from exportgate.storage.base import Storage, checked, reporting


class Folder(Storage):
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._root.mkdir(0o700, exist_ok=True)
        super().__init__(self._root)

    @contextmanager
    def writing(self, key: str, *, durable: bool = True) -> Iterator[BufferedIOBase]:
        path = self._path(key)
        with reporting(OSError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".draft")
            try:
                with os.fdopen(descriptor, "w+b") as draft:
                    yield draft
                    draft.flush()
                    if durable:
                        os.fsync(descriptor)
                Path(name).replace(path)
            finally:
                Path(name).unlink(missing_ok=True)

    def open(self, key: str, start: int = 0) -> BufferedIOBase:
        with reporting(OSError):
            file = self._path(key).open("rb")
            file.seek(start)
            return file

    def size(self, key: str) -> int | None:
        with reporting(OSError):
            with suppress(FileNotFoundError):
                return self._path(key).stat().st_size
            return None

    def keys(self, folder: str) -> list[str]:
        """This includes drafts and empty folders, which a killed worker leaves behind."""
        top = self._path(folder)
        paths = []
        for parent, folders, files in os.walk(top):
            paths += [Path(parent, name) for name in files]
            if not files and not folders and Path(parent) != top:
                paths.append(Path(parent))
        return [path.relative_to(self._root).as_posix() for path in paths]

    def delete(self, key: str) -> None:
        with reporting(OSError):
            self._path(key).unlink(missing_ok=True)

    def clear(self, folder: str, keep: str | None = None) -> None:
        with reporting(OSError):
            for parent, _, names in os.walk(self._path(folder), topdown=False):
                for name in names:
                    path = Path(parent, name)
                    if keep is None or path != self._path(keep):
                        path.unlink(missing_ok=True)
                # The folder may still hold the kept file. Or it holds a late worker's file, which
                # the next sweep deletes.
                with suppress(OSError):
                    Path(parent).rmdir()

    def check(self) -> None:
        with reporting(OSError), self.scratch() as probe:
            probe.write(b"probe")

    def _path(self, key: str) -> Path:
        return self._root / checked(key)
