"""Unpacking zip, gzip and tar files, in memory. Their members' names are never used as paths."""

import gzip
import hashlib
import io
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, BinaryIO, NamedTuple

from exportgate.errors import ProblemError, problems, shown
from exportgate.i18n import Message
from exportgate.tracing.uploads.contents import Contents
from exportgate.tracing.uploads.limits import MAX_PACKED_FILES

_MAX_UNPACKED_BYTES = 1 << 30
_MAX_HELD_BYTES = 200 << 20  # A larger member is hashed whole, but only its start is read.
_CHUNK_BYTES = 1 << 20
_ENCRYPTED_FLAG = 1


class Member(NamedTuple):
    name: str
    """As a message may show it."""
    open: Callable[[], IO[bytes] | gzip.GzipFile | None]


def members(kind: str, file: BinaryIO, contents: Contents) -> Iterator[Member]:
    for member in MEMBERS[kind](file):
        if contents.packed_files == MAX_PACKED_FILES:
            contents.note(Message("trace.files_not_read"))
            return
        contents.packed_files += 1
        yield member


def unpack(member: Member, contents: Contents) -> BinaryIO:
    """Unpack a member, and record its hash."""
    digest = hashlib.sha256()
    held = io.BytesIO()
    with member.open() or io.BytesIO() as packed:
        while chunk := packed.read(_CHUNK_BYTES):
            contents.unpacked_bytes += len(chunk)
            if contents.unpacked_bytes > _MAX_UNPACKED_BYTES:
                raise _too_large()
            digest.update(chunk)
            if held.tell() < _MAX_HELD_BYTES:
                held.write(chunk)
    contents.file_hashes.append(digest.hexdigest())
    return held


def _zip_members(file: BinaryIO) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        parts = [part for part in archive.infolist() if _is_users_file(part.filename)]
        if sum(part.file_size for part in parts) > _MAX_UNPACKED_BYTES:
            raise _too_large()
        if parts and all(part.flag_bits & _ENCRYPTED_FLAG for part in parts):
            raise problems.UPLOAD_ENCRYPTED()
        for part in parts:
            yield Member(shown(part.filename), partial(_open_zip_member, archive, part))


def _open_zip_member(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> IO[bytes]:
    if part.flag_bits & _ENCRYPTED_FLAG:
        raise problems.UPLOAD_ENCRYPTED()
    return archive.open(part)


def _gzip_members(file: BinaryIO) -> Iterator[Member]:
    yield Member("gzip", lambda: gzip.GzipFile(fileobj=file, mode="rb"))


def _tar_members(file: BinaryIO) -> Iterator[Member]:
    with tarfile.open(fileobj=file, mode="r:") as archive:
        for part in archive:
            if part.isfile() and _is_users_file(part.name):
                yield Member(shown(part.name), partial(archive.extractfile, part))


def _is_users_file(path: str) -> bool:
    """Not a folder, and none of the files that macOS adds to an archive."""
    name = path.rpartition("/")[2]
    return name not in ("", ".DS_Store") and not name.startswith("._")


def _too_large() -> ProblemError:
    return problems.UPLOAD_ARCHIVE_TOO_LARGE(limit=_MAX_UNPACKED_BYTES >> 20)


MEMBERS = {"ZIP": _zip_members, "gzip": _gzip_members, "tar": _tar_members}
