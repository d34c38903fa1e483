"""Reading an XLSX file, whichever program saved it last."""

import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.tracing.uploads.contents import EMPTY, Contents, RawCell, Row
from exportgate.tracing.uploads.limits import MAX_COLUMNS, MAX_ROWS, MAX_SHEETS
from exportgate.tracing.uploads.office_zip import check_sizes, find_codes

_STYLES = "xl/styles.xml"
# openpyxl makes an object of each, slowly. Excel itself allows 65,490 cell formats.
_MAX_STYLE_ELEMENTS = 500_000


def is_xlsx(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def read_xlsx(file: BinaryIO, contents: Contents) -> None:
    import openpyxl

    with zipfile.ZipFile(file) as archive:
        check_sizes(archive)
        _check_styles(archive)
        find_codes(archive, contents)
    book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    for sheet in book.worksheets[:MAX_SHEETS]:
        sheet.reset_dimensions()  # Stale dimensions would hide rows.
        contents.add_table(_rows(sheet))
    if len(book.worksheets) > MAX_SHEETS:
        contents.note(Message("trace.sheets_not_read"))


def _check_styles(archive: zipfile.ZipFile) -> None:
    """Refuse at once what would only run into the cap on time."""
    if _STYLES not in archive.namelist():
        return
    styles = archive.read(_STYLES)
    if styles.count(b"<") - styles.count(b"</") > _MAX_STYLE_ELEMENTS:
        raise problems.UPLOAD_TOO_MANY_STYLES()


def _rows(sheet: Any) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    colours: dict[int, str | None] = {}
    for row in islice(sheet.iter_rows(), 10 * MAX_ROWS):
        cells = []
        for cell in row[:MAX_COLUMNS]:
            if cell.value is None:
                cells.append(EMPTY)
                continue
            font = cell.style_array.fontId
            if font not in colours:
                colours[font] = _rgb_of(cell.font.color)
            cells.append(RawCell(unescape(str(cell.value)), colour=colours[font]))
        yield cells


def _rgb_of(colour: Any) -> str | None:
    if colour and colour.type == "rgb":
        return str(colour.rgb[-6:].upper())
    return None
