"""Reading an XLSX file, whichever program saved it last."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from exportgate.errors import ProblemError, problems
from exportgate.i18n import Message
from exportgate.marks.rows import SHADES
from exportgate.marks.trace_code import codes_in
from exportgate.tracing.leak import MAX_COLUMNS, MAX_ROWS, Cell, Leak

MAX_UNPACKED_BYTES = 2 << 30
_MAX_HELD_BYTES = 200 << 20  # Sheets are streamed; every other part is read into memory.
_MAX_SEARCHED_BYTES = 20 << 20
_MAX_SHEETS = 50
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_SHADES = {colour: number for number, colour in enumerate(SHADES)}


def read_workbook(file: BinaryIO) -> Leak:
    try:
        with zipfile.ZipFile(file) as archive:
            _check_archive(archive)
            leak = Leak(codes=_codes(archive))
        _read_sheets(file, leak)
    except ProblemError:
        raise
    except Exception as error:  # openpyxl has no exception of its own for a damaged file.
        raise problems.UPLOAD_UNREADABLE(why=f"XLSX: {type(error).__name__}") from None
    return leak


def _check_archive(archive: zipfile.ZipFile) -> None:
    """Refuse a zip bomb, or an archive that is not a workbook.

    The declared sizes can be trusted, because Python's zipfile unpacks no more than those.
    """
    parts = archive.infolist()
    held = sum(part.file_size for part in parts if not _SHEET.fullmatch(part.filename))
    if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES or held > _MAX_HELD_BYTES:
        raise problems.UPLOAD_UNPACKS_TOO_LARGE(
            whole=MAX_UNPACKED_BYTES >> 20, held=_MAX_HELD_BYTES >> 20
        )
    if "xl/workbook.xml" not in archive.namelist():
        raise problems.UPLOAD_KIND_UNSUPPORTED(kind=Message("file_kind.other_zip"))


def _codes(archive: zipfile.ZipFile) -> set[str]:
    """Search the XML parts for trace codes, the smallest part first.

    Each program stores properties, names, styles, notes and footers differently, but all as text.
    """
    codes: set[str] = set()
    room = _MAX_SEARCHED_BYTES
    for part in sorted(archive.infolist(), key=lambda part: part.file_size):
        if not part.filename.endswith(".xml"):
            continue
        room -= part.file_size
        if room >= 0:
            codes |= codes_in(archive.read(part).decode(errors="replace"))
    return codes


def _read_sheets(file: BinaryIO, leak: Leak) -> None:
    import openpyxl  # Slow to import, and only an inquiry needs it.

    # openpyxl warns of features that it would lose on saving. We never save.
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        for number, sheet in enumerate(book.worksheets):
            if number == _MAX_SHEETS:
                leak.notes.append(Message("trace.sheets_not_read"))
                break
            sheet.reset_dimensions()  # Stale dimensions would hide rows.
            leak.add_table(_rows(sheet))


def _rows(sheet: Any) -> Iterator[list[Cell]]:
    from openpyxl.utils.escape import unescape

    shades: dict[int, int | None] = {}
    for row in islice(sheet.iter_rows(), 10 * MAX_ROWS):
        cells = []
        for cell in row[:MAX_COLUMNS]:
            if cell.value is None:
                cells.append(Cell(""))
                continue
            font = cell.style_array.fontId
            if font not in shades:
                shades[font] = _shade_of(cell.font.color)
            cells.append(Cell(unescape(str(cell.value)), shade=shades[font]))
        yield cells


def _shade_of(colour: Any) -> int | None:
    """The number of a watermark shade. None for any other colour."""
    if colour and colour.type == "rgb":
        return _SHADES.get(colour.rgb[-6:].upper())
    return None
