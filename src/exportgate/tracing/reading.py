"""Reading an upload into a `Leak`. A refusal says why it cannot be read, and what to do."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from exportgate.errors import problems, shown
from exportgate.i18n import Message
from exportgate.tracing.leak import Leak
from exportgate.tracing.read_text import read_text
from exportgate.tracing.read_workbook import read_workbook

_LONGEST_LINE = 1 << 20
_OTHER_KINDS = {
    b"\xd0\xcf\x11\xe0": Message("file_kind.encrypted_or_xls"),
    b"\x1f\x8b": Message("file_kind.gzip"),
    b"%PDF": Message("file_kind.picture"),
    b"\x89PNG": Message("file_kind.picture"),
    b"\xff\xd8\xff": Message("file_kind.picture"),
}


def read_upload(file: BinaryIO, encoding: str | None) -> Leak:
    """Detect the file type by its first bytes, since a leaked file's name means nothing."""
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    if start == b"PK\3\4":
        return read_workbook(file)
    for signature, kind in _OTHER_KINDS.items():
        if start.startswith(signature):
            raise problems.UPLOAD_KIND_UNSUPPORTED(kind=kind)
    try:
        text = io.TextIOWrapper(file, encoding or "utf-8", newline="")
    except (LookupError, ValueError):
        raise problems.UNKNOWN_ENCODING(encoding=shown(encoding)) from None
    try:
        return read_text(_lines(text))
    except UnicodeError:
        raise problems.UNDECODABLE(encoding=shown(encoding or "UTF-8")) from None
    finally:
        text.detach()


def _lines(text: io.TextIOBase) -> Iterator[str]:
    """The lines, without byte order marks. Concatenated files have one at the start of each."""
    while line := text.readline(_LONGEST_LINE):
        if "\0" in line:  # UTF-16 without a byte order mark decodes as UTF-8, to nonsense.
            raise UnicodeError
        yield line.removeprefix("\ufeff")
