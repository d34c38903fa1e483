"""Choosing a file's reader by its first bytes, since a leaked file's name means nothing."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import errors as expat_errors

from exportgate.errors import ProblemError, problems
from exportgate.i18n import Message
from exportgate.tracing.uploads import archives
from exportgate.tracing.uploads.contents import Contents
from exportgate.tracing.uploads.ods import is_ods, read_ods
from exportgate.tracing.uploads.text import read_text
from exportgate.tracing.uploads.xls import read_xls
from exportgate.tracing.uploads.xlsx import is_xlsx, read_xlsx

_MAX_NESTING = 3
_SIGNATURES = {
    "ZIP": rb"PK(\x03\x04|\x05\x06)",
    "gzip": rb"\x1f\x8b",
    "tar": rb".{257}ustar(\x00|  \x00)",
    "XLS": rb"\xd0\xcf\x11\xe0",
    "PDF": rb"\s*%PDF-",
    # With a control character soon after, since a text may start with these letters too.
    "Parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",
    "encrypted Parquet": rb"PARE.{0,3}\x00",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "other picture": rb"GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*|\x00...ftyp|BM....\x00{4}",
    "other archive": rb"Rar!\x1a|7z\xbc\xaf|\xfd7zXZ|BZh\d1AY|\x28\xb5\x2f\xfd",
}
_EXTRA_MODULES = {"cv2", "numpy", "pypdfium2"}
_EXPAT_NO_MEMORY = expat_errors.codes[expat_errors.XML_ERROR_NO_MEMORY]


def read_file(file: BinaryIO, contents: Contents, encoding: str | None, depth: int = 0) -> None:
    """Add what the file holds to `contents`. `depth` is the number of archives around it."""
    kind = _kind_of(file)
    with _refusing_damage(kind):
        if kind == "ZIP":
            kind = _kind_of_zip(file)
    file.seek(0)
    with _refusing_damage(kind):
        if kind in archives.MEMBERS:
            _read_archive(kind, file, contents, encoding, depth)
        else:
            _read_document(kind, file, contents, encoding)


def _kind_of(file: BinaryIO) -> str:
    file.seek(0)
    start = file.read(512)
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return kind
    return "text"


def _kind_of_zip(file: BinaryIO) -> str:
    with zipfile.ZipFile(file) as archive:
        if is_xlsx(archive):
            return "XLSX"
        if is_ods(archive):
            return "ODS"
    return "ZIP"


def _read_document(kind: str, file: BinaryIO, contents: Contents, encoding: str | None) -> None:
    match kind:
        case "XLSX":
            read_xlsx(file, contents)
        case "ODS":
            read_ods(file, contents)
        case "XLS":
            read_xls(file, contents)
        case "PDF":
            from exportgate.tracing.uploads.pdf import read_pdf

            read_pdf(file, contents)
        case "Parquet":
            from exportgate.tracing.uploads.parquet import read_parquet

            read_parquet(file, contents)
        case "encrypted Parquet":
            raise problems.UPLOAD_ENCRYPTED()
        case "PNG" | "JPEG":
            from exportgate.tracing.uploads.images import read_image

            read_image(file, contents)
        case "other picture":
            raise problems.UPLOAD_KIND_UNSUPPORTED(advice=Message("upload.other_picture"))
        case "other archive":
            raise problems.UPLOAD_KIND_UNSUPPORTED(advice=Message("upload.other_archive"))
        case _:
            read_text(file, contents, encoding)


def _read_archive(
    kind: str, file: BinaryIO, contents: Contents, encoding: str | None, depth: int
) -> None:
    if depth == _MAX_NESTING:
        advice = Message("upload.nested", limit=_MAX_NESTING)
        raise problems.UPLOAD_KIND_UNSUPPORTED(advice=advice)
    for member in archives.members(kind, file, contents):
        try:
            with _refusing_damage(kind):
                unpacked = archives.unpack(member, contents)
            # Its hash may still match, even if there is no time or room to read it.
            if contents.is_late or contents.is_full:
                contents.note(Message("trace.files_not_read"))
            else:
                read_file(unpacked, contents, encoding, depth + 1)
        except ProblemError as error:
            is_all_damaged = kind == "gzip" and error.problem is problems.UPLOAD_UNREADABLE
            if is_all_damaged or error.problem is problems.UPLOAD_ARCHIVE_TOO_LARGE:
                raise
            contents.note(Message("trace.file_not_read", name=member.name, why=error.detail))
        except MemoryError:
            why = Message("upload.no_memory")
            contents.note(Message("trace.file_not_read", name=member.name, why=why))


@contextmanager
def _refusing_damage(kind: str) -> Iterator[None]:
    """Turn a library's error into a refusal. Few have one class of error for a damaged file."""
    try:
        yield
    except (ProblemError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA_MODULES:
            raise problems.UPLOAD_NEEDS_EXTRA() from None
        if isinstance(error, ParseError) and error.code == _EXPAT_NO_MEMORY:
            raise MemoryError from None
        raise problems.UPLOAD_UNREADABLE(why=f"{kind}: {type(error).__name__}") from None
