"""A folder on this machine, such as a mounted share."""

import errno
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from uuid import UUID

from exportgate.destinations import draft_names, faults
from exportgate.destinations.base import Destination, is_text
from exportgate.destinations.connection import NOT_A_FILE, Connection, Draft, FolderConnection
from exportgate.destinations.faults import FaultError
from exportgate.i18n import Label

# The folder's group may read a file, so that the receiver can be another user.
_FILE_MODE = 0o640
# How a file system says that it has no hard links. FAT and some shares have none.
_NO_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS)
# After any other error, a share may have done the step, and only its answer was lost.
_SURELY_REFUSED = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOSPC, errno.EDQUOT)
_CAUSES = {
    errno.ENOENT: faults.NO_SUCH_FOLDER,
    errno.ENOTDIR: faults.NO_SUCH_FOLDER,
    errno.EACCES: faults.NO_PERMISSION,
    errno.EPERM: faults.NO_PERMISSION,
    errno.EROFS: faults.NO_PERMISSION,
    errno.ENOSPC: faults.DISK_FULL,
    errno.EDQUOT: faults.DISK_FULL,
    errno.EEXIST: faults.NAME_TAKEN,
    errno.ESTALE: faults.UNREACHABLE,
    errno.EHOSTDOWN: faults.UNREACHABLE,
    errno.ETIMEDOUT: faults.TIMED_OUT,
}


class FolderDestination(Destination):
    """The folder is never created: if it is missing, its share is probably not mounted."""

    def __init__(
        self,
        name: str,
        path: str | os.PathLike[str],
        *,
        label: Label | None = None,
        scenes: Collection[str] | None = None,
        tenant: str | int | UUID | None = None,
    ) -> None:
        super().__init__(name, label=label, scenes=scenes, tenant=tenant)
        if isinstance(path, os.PathLike):
            path = os.fspath(path)
        if not is_text(path) or not Path(path).is_absolute():
            raise self._setup_error(
                "`path` must be a folder's absolute path, so that every process means the same one."
            )
        self.path = Path(path)

    @property
    def address(self) -> str:
        return f"file://{self.path.as_posix()}"

    def _connect(self) -> AbstractContextManager[Connection]:
        return nullcontext(_Folder(self.path))


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FaultError(_CAUSES.get(error.errno or 0, faults.FAILED)) from error


class _Folder(FolderConnection):
    def __init__(self, path: Path) -> None:
        self._path = path

    @_reporting()
    def size_of(self, file_name: str) -> int | None:
        try:
            status = (self._path / file_name).lstat()
        except FileNotFoundError:
            self._path.stat()  # Raises if it is the folder that is missing.
            return None
        if not stat.S_ISREG(status.st_mode):
            return NOT_A_FILE
        return status.st_size

    @_reporting()
    def new_draft(self, file_name: str, size: int) -> Draft:
        return _Draft(self._path / file_name)

    def withdraw(self, file_name: str, draft_id: str) -> bool:
        path, while_publishing = _paths_of_draft(self._path / file_name, draft_id)
        if self.remove(path.name):
            return True
        self.remove(while_publishing.name)
        return False

    @_reporting()
    def discard_drafts(self, file_name: str) -> None:
        prefix = draft_names.prefix_of(file_name)
        with os.scandir(self._path) as entries:
            for entry in entries:
                if entry.name.startswith(prefix):
                    self.remove(entry.name)

    @_reporting()
    def remove(self, name: str) -> bool:
        try:
            (self._path / name).unlink()
        except FileNotFoundError:
            return False
        return True


class _Draft(Draft):
    def __init__(self, target: Path) -> None:
        self.id = draft_names.new_id()
        self._path, self._while_publishing = _paths_of_draft(target, self.id)
        self._target = target
        descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, _FILE_MODE)
        self._file = os.fdopen(descriptor, "wb")

    @_reporting()
    def write(self, data: bytes) -> None:
        self._file.write(data)

    @_reporting()
    def finish(self) -> int:
        self._file.flush()
        os.fsync(self._file.fileno())
        size = os.fstat(self._file.fileno()).st_size
        self._file.close()
        return size

    @_reporting()
    def publish(self) -> None:
        # A link leaves its source in place. So the draft first gets another name, and a draft
        # under its own name was surely never published.
        try:
            self._path.rename(self._while_publishing)
        except FileNotFoundError:
            raise FaultError(faults.DRAFT_REMOVED) from None
        try:
            _move_without_overwriting(self._while_publishing, self._target)
        except OSError as error:
            if error.errno in _SURELY_REFUSED:
                self._while_publishing.rename(self._path)
            raise
        with suppress(OSError):  # Some file systems cannot flush a folder.
            _flush_folder(self._target.parent)

    @_reporting()
    def discard(self) -> None:
        with suppress(OSError):  # On a full disk, closing fails too.
            self._file.close()
        self._path.unlink(missing_ok=True)


def _paths_of_draft(target: Path, draft_id: str) -> tuple[Path, Path]:
    """Where the draft is written, and where it is while it is being published."""
    path = target.with_name(draft_names.name_of(target.name, draft_id))
    return path, path.with_suffix(".last.part")


def _move_without_overwriting(source: Path, target: Path) -> None:
    try:
        # Unlike a rename, a link fails if the name is taken.
        target.hardlink_to(source)
    except OSError as error:
        if error.errno not in _NO_LINKS:
            raise
        source.rename(target)
    else:
        with suppress(OSError):
            source.unlink()


def _flush_folder(path: Path) -> None:
    """Make a new name survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
