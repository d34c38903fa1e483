"""The few requests of SFTP version 3 that a delivery needs (draft-ietf-secsh-filexfer-02).

paramiko's own client does not fit. It drops the errors of pipelined writes and of `close`, so a
file with a hole could pass as whole. It also cannot flush a file, or list a folder in which one
name is not UTF-8.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import paramiko
from paramiko import sftp

from exportgate.destinations import faults
from exportgate.destinations.faults import FaultError
from exportgate.destinations.ssh import Channel

_VERSION = 3
_WRITE_BYTES = 32 << 10  # Every server must take this much in one request.
_MAX_UNANSWERED_WRITES = 64
_MAX_ANSWER_BYTES = 1 << 22
_NO_ATTRIBUTES = bytes(4)
_FSYNC = b"fsync@openssh.com"
_STATVFS = b"statvfs@openssh.com"
_CAUSES = {
    sftp.SFTP_NO_SUCH_FILE: faults.NO_SUCH_FOLDER,
    sftp.SFTP_PERMISSION_DENIED: faults.NO_PERMISSION,
    # These are from later versions, but some servers send them in version 3 too.
    14: faults.DISK_FULL,
    15: faults.DISK_FULL,
}


class RefusedError(FaultError):
    """The server answered a request with an error. The connection is still usable."""

    def __init__(self, status: int) -> None:
        super().__init__(_CAUSES.get(status, faults.FAILED))
        self.status = status
        self.is_missing = status == sftp.SFTP_NO_SUCH_FILE


@dataclass(frozen=True)
class Attributes:
    """A server may leave out either."""

    size: int | None
    mode: int | None


class SftpClient:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._last_id = 0
        self._unanswered_writes: set[int] = set()
        self._send(sftp.CMD_INIT, struct.pack(">I", _VERSION))
        kind, answer = self._receive()
        if kind != sftp.CMD_VERSION or answer.get_int() != _VERSION:
            raise FaultError(faults.NO_SFTP)
        extensions = answer.get_remainder()
        self._can_flush = _string(_FSYNC) in extensions
        self._can_tell_free_space = _string(_STATVFS) in extensions

    def attributes(self, path: PurePosixPath, *, follow_link: bool) -> Attributes | None:
        """None if nothing has this path."""
        kind = sftp.CMD_STAT if follow_link else sftp.CMD_LSTAT
        try:
            return _read_attributes(self._ask(kind, _path(path), sftp.CMD_ATTRS))
        except RefusedError as error:
            if error.is_missing:
                return None
            raise

    def create(self, path: PurePosixPath) -> bytes:
        """Open a new file, and return its handle."""
        flags = sftp.SFTP_FLAG_WRITE | sftp.SFTP_FLAG_CREATE | sftp.SFTP_FLAG_TRUNC
        fields = _path(path) + struct.pack(">I", flags) + _NO_ATTRIBUTES
        return bytes(self._ask(sftp.CMD_OPEN, fields, sftp.CMD_HANDLE).get_binary())

    def write(self, handle: bytes, offset: int, data: bytes) -> None:
        """Send without waiting for each answer. A later `write` or `flush` raises its error."""
        for start in range(0, len(data), _WRITE_BYTES):
            self._wait_for_writes(leaving=_MAX_UNANSWERED_WRITES - 1)
            piece = data[start : start + _WRITE_BYTES]
            fields = _string(handle) + struct.pack(">Q", offset + start) + _string(piece)
            self._unanswered_writes.add(self._request(sftp.CMD_WRITE, fields))

    def flush(self, handle: bytes) -> None:
        """Wait until every write has succeeded, and is on the disk if the server can tell."""
        self._wait_for_writes(leaving=0)
        if not self._can_flush:
            return
        try:
            self._ask(sftp.CMD_EXTENDED, _string(_FSYNC) + _string(handle))
        except RefusedError as error:
            if error.status not in (sftp.SFTP_OP_UNSUPPORTED, sftp.SFTP_PERMISSION_DENIED):
                raise

    def close(self, handle: bytes) -> None:
        self._ask(sftp.CMD_CLOSE, _string(handle))

    def rename(self, path: PurePosixPath, target: PurePosixPath) -> None:
        """The protocol makes it an error if the target exists."""
        self._ask(sftp.CMD_RENAME, _path(path) + _path(target))

    def remove(self, path: PurePosixPath) -> bool:
        """False if there was no such file."""
        try:
            self._ask(sftp.CMD_REMOVE, _path(path))
        except RefusedError as error:
            if not error.is_missing:
                raise
            return False
        return True

    def names_in(self, folder: PurePosixPath) -> Iterator[str]:
        handle = self._ask(sftp.CMD_OPENDIR, _path(folder), sftp.CMD_HANDLE).get_binary()
        while True:
            try:
                answer = self._ask(sftp.CMD_READDIR, _string(handle), sftp.CMD_NAME)
            except RefusedError as error:
                if error.status != sftp.SFTP_EOF:
                    raise
                break
            for _ in range(_read_count(answer)):
                name = answer.get_binary()
                answer.get_binary()  # The line that `ls -l` would show.
                _read_attributes(answer)
                yield name.decode(errors="replace")
        self.close(handle)

    def free_bytes(self, folder: PurePosixPath) -> int | None:
        """None if the server does not tell."""
        if not self._can_tell_free_space:
            return None
        fields = _string(_STATVFS) + _path(folder)
        try:
            answer = self._ask(sftp.CMD_EXTENDED, fields, sftp.CMD_EXTENDED_REPLY)
        except RefusedError:
            return None
        _, block_bytes, blocks, _, free_blocks = (answer.get_int64() for _ in range(5))
        if not blocks:
            return None
        return int(block_bytes * free_blocks)

    def _ask(self, kind: int, fields: bytes, expected: int = sftp.CMD_STATUS) -> Any:
        request_id = self._request(kind, fields)
        while True:
            answer_kind, answer = self._receive()
            answer_id = answer.get_int()
            if answer_id == request_id:
                _check(answer_kind, answer, expected)
                return answer
            # Only an upload that has failed leaves answers to its writes unread.
            self._mark_answered(answer_id)

    def _wait_for_writes(self, *, leaving: int) -> None:
        while len(self._unanswered_writes) > leaving:
            kind, answer = self._receive()
            self._mark_answered(answer.get_int())
            _check(kind, answer, sftp.CMD_STATUS)

    def _mark_answered(self, write_id: int) -> None:
        if write_id not in self._unanswered_writes:
            raise FaultError(faults.FAILED)
        self._unanswered_writes.remove(write_id)

    def _request(self, kind: int, fields: bytes) -> int:
        self._last_id += 1
        self._send(kind, struct.pack(">I", self._last_id) + fields)
        return self._last_id

    def _send(self, kind: int, body: bytes) -> None:
        self._channel.send(_string(bytes([kind]) + body))

    def _receive(self) -> tuple[int, Any]:
        length = int.from_bytes(self._channel.receive(4))
        if not 0 < length <= _MAX_ANSWER_BYTES:  # Such as a greeting from the account's shell.
            raise FaultError(faults.NO_SFTP)
        packet = self._channel.receive(length)
        return packet[0], paramiko.Message(packet[1:])


def _check(kind: int, answer: Any, expected: int) -> None:
    if kind == sftp.CMD_STATUS:
        status = answer.get_int()
        if status != sftp.SFTP_OK:
            raise RefusedError(status)
    if kind != expected:
        raise FaultError(faults.FAILED)


def _read_attributes(answer: Any) -> Attributes:
    layout = paramiko.SFTPAttributes
    flags = answer.get_int()
    size = mode = None
    if flags & layout.FLAG_SIZE:
        size = answer.get_int64()
    if flags & layout.FLAG_UIDGID:
        answer.get_bytes(8)
    if flags & layout.FLAG_PERMISSIONS:
        mode = answer.get_int()
    if flags & layout.FLAG_AMTIME:
        answer.get_bytes(8)
    if flags & layout.FLAG_EXTENDED:
        for _ in range(2 * _read_count(answer)):
            answer.get_binary()
    return Attributes(size=size, mode=mode)


def _read_count(answer: Any) -> int:
    """The length of a list. paramiko reads zeros past a packet's end, so we must bound it."""
    count = int(answer.get_int())
    if count > len(answer.get_remainder()):
        raise FaultError(faults.FAILED)
    return count


def _string(data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + data


def _path(path: PurePosixPath) -> bytes:
    return _string(str(path).encode())
