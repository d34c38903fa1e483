"""The steps of a delivery on an SFTP server: write under a hidden name, then rename."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePosixPath

from exportgate.destinations import draft_names, faults
from exportgate.destinations.connection import NOT_A_FILE, Draft, FolderConnection
from exportgate.destinations.faults import FaultError
from exportgate.destinations.sftp_protocol import RefusedError, SftpClient


class SftpFolder(FolderConnection):
    def __init__(self, client: SftpClient, path: PurePosixPath) -> None:
        found = client.attributes(path, follow_link=True)
        if found is None or stat.S_ISREG(found.mode or 0):
            raise FaultError(faults.NO_SUCH_FOLDER)
        self._client = client
        self._path = path

    def size_of(self, file_name: str) -> int | None:
        found = self._client.attributes(self._path / file_name, follow_link=False)
        if found is None:
            return None
        mode = found.mode or 0
        if found.size is None or stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
            return NOT_A_FILE
        return found.size

    def new_draft(self, file_name: str, size: int) -> Draft:
        return _Draft(self._client, self._path / file_name, size)

    def withdraw(self, file_name: str, draft_id: str) -> bool:
        return self.remove(draft_names.name_of(file_name, draft_id))

    def discard_drafts(self, file_name: str) -> None:
        prefix = draft_names.prefix_of(file_name)
        drafts = [name for name in self._client.names_in(self._path) if name.startswith(prefix)]
        for name in drafts:
            if "/" not in name:  # The names are the server's words.
                self.remove(name)

    def remove(self, name: str) -> bool:
        return self._client.remove(self._path / name)


class _Draft(Draft):
    def __init__(self, client: SftpClient, target: PurePosixPath, size: int) -> None:
        self._client = client
        self._target = target
        self.id = draft_names.new_id()
        self._path = target.with_name(draft_names.name_of(target.name, self.id))
        self._size = size
        self._written = 0
        with self._noticing_a_full_disk():
            self._handle = client.create(self._path)
        self._is_open = True

    def write(self, data: bytes) -> None:
        with self._noticing_a_full_disk():
            self._client.write(self._handle, self._written, data)
        self._written += len(data)

    def finish(self) -> int:
        with self._noticing_a_full_disk():
            self._client.flush(self._handle)
            self._is_open = False
            self._client.close(self._handle)
        found = self._client.attributes(self._path, follow_link=False)
        if found is None:
            raise FaultError(faults.DRAFT_REMOVED)
        return NOT_A_FILE if found.size is None else found.size

    def publish(self) -> None:
        try:
            self._client.rename(self._path, self._target)
        except RefusedError as error:
            if error.is_missing:
                raise FaultError(faults.DRAFT_REMOVED) from error
            raise

    def discard(self) -> None:
        if self._is_open:  # A server on Windows cannot remove an open file.
            with suppress(RefusedError):
                self._client.close(self._handle)
        self._client.remove(self._path)

    @contextmanager
    def _noticing_a_full_disk(self) -> Iterator[None]:
        """OpenSSH reports a full disk only as "failure", so we ask how much room there is."""
        try:
            yield
        except RefusedError as error:
            if error.cause == faults.FAILED:
                free_bytes = self._client.free_bytes(self._path.parent)
                if free_bytes is not None and free_bytes < self._size:
                    raise FaultError(faults.DISK_FULL) from error
            raise
