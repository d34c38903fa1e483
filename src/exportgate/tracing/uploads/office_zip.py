"""What XLSX and ODS files share: each is a zip file of XML parts."""

import re
import zipfile

from exportgate.errors import problems
from exportgate.tracing.uploads.contents import Contents

_MAX_UNPACKED_BYTES = 2 << 30
_MAX_HELD_BYTES = 200 << 20  # Sheets are streamed; every other part is read into memory.
_MAX_SEARCHED_BYTES = 20 << 20
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml|content\.xml")


def check_sizes(archive: zipfile.ZipFile) -> None:
    """Refuse a zip bomb. Python's zipfile unpacks no more than the declared sizes."""
    parts = archive.infolist()
    held = sum(part.file_size for part in parts if not _SHEET.fullmatch(part.filename))
    if sum(part.file_size for part in parts) > _MAX_UNPACKED_BYTES or held > _MAX_HELD_BYTES:
        raise problems.UPLOAD_UNPACKS_TOO_LARGE(
            whole=_MAX_UNPACKED_BYTES >> 20, held=_MAX_HELD_BYTES >> 20
        )


def find_codes(archive: zipfile.ZipFile, contents: Contents) -> None:
    """Search the XML parts for trace codes, the smallest part first.

    Each program stores properties, names, styles, notes and footers differently, but all as text.
    """
    room = _MAX_SEARCHED_BYTES
    for part in sorted(archive.infolist(), key=lambda part: part.file_size):
        if not part.filename.endswith(".xml"):
            continue
        room -= part.file_size
        if room >= 0:
            contents.find_codes(archive.read(part).decode(errors="replace"))
