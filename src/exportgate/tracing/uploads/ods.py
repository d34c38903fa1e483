"""Reading an OpenDocument spreadsheet.

Its XML is read directly, because calamine gives no font colours, and those carry the watermark.
"""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import IO, BinaryIO
from xml.etree.ElementTree import Element

from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.tracing.uploads.contents import EMPTY, Contents, RawCell, Row
from exportgate.tracing.uploads.limits import MAX_CELL_LENGTH, MAX_COLUMNS, MAX_SHEETS
from exportgate.tracing.uploads.office_zip import check_sizes, find_codes

_MEDIA_TYPE = b"application/vnd.oasis.opendocument.spreadsheet"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_COLOUR = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}color"
_WHITE_SPACE = {f"{_TEXT}s": " ", f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}


@dataclass
class _Styles:
    colours: dict[str | None, str] = field(default_factory=dict)
    """By the style's name."""
    of_columns: list[str | None] = field(default_factory=list)
    """The style of each column of the current sheet, for cells that name none."""

    def colour_of(self, cell: Element, column: int) -> str | None:
        name = cell.get(f"{_TABLE}style-name")
        if name is None and column < len(self.of_columns):
            name = self.of_columns[column]
        return self.colours.get(name)


def is_ods(archive: zipfile.ZipFile) -> bool:
    if "mimetype" not in archive.namelist():
        return False
    with archive.open("mimetype") as part:
        return part.read(len(_MEDIA_TYPE)) == _MEDIA_TYPE


def read_ods(file: BinaryIO, contents: Contents) -> None:
    with zipfile.ZipFile(file) as archive:
        check_sizes(archive)
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise problems.UPLOAD_ENCRYPTED()
        find_codes(archive, contents)
        with archive.open("content.xml") as content:
            for sheet, rows in groupby(_rows(content), key=itemgetter(0)):
                if sheet >= MAX_SHEETS:
                    contents.note(Message("trace.sheets_not_read"))
                    return
                cells = (row for _, row in rows)
                contents.add_table(cells)
                # To reach the next sheet, the whole rest of this one would have to be parsed.
                if any(cells):
                    contents.note(Message("trace.sheets_not_read"))
                    return


def _rows(content: IO[bytes]) -> Iterator[tuple[int, Row]]:
    """Each row with its sheet's number. A repeated row is given once."""
    from defusedxml.ElementTree import iterparse

    styles = _Styles()
    sheet = 0
    for _, element in iterparse(content):
        if element.tag == f"{_STYLE}style":
            font = element.find(f"{_STYLE}text-properties[@{_COLOUR}]")
            if font is not None:
                styles.colours[element.get(f"{_STYLE}name")] = font.attrib[_COLOUR][1:7].upper()
        elif element.tag == f"{_TABLE}table-column":
            name = element.get(f"{_TABLE}default-cell-style-name")
            styles.of_columns += [name] * _repeats(element)
        elif element.tag == f"{_TABLE}table-row":
            yield sheet, _row(element, styles)
            element.clear()
        elif element.tag == f"{_TABLE}table":
            sheet += 1
            styles.of_columns.clear()
            element.clear()


def _row(element: Element, styles: _Styles) -> Row:
    row: Row = []
    for cell in element:
        text = _value(cell)
        for _ in range(min(_repeats(cell), MAX_COLUMNS - len(row))):
            row.append(RawCell(text, colour=styles.colour_of(cell, len(row))) if text else EMPTY)
    while row and row[-1] is EMPTY:
        row.pop()
    return row


def _repeats(element: Element) -> int:
    return min(int(element.get(f"{_TABLE}number-columns-repeated", 1)), MAX_COLUMNS)


def _value(cell: Element) -> str:
    """A number or a date as it is stored, whatever its format shows."""
    number = cell.get(f"{_OFFICE}value")
    if number is not None:
        return number
    date = cell.get(f"{_OFFICE}date-value")
    if date is not None:
        return date.replace("T", " ")
    return "\n".join(_text(paragraph) for paragraph in cell.findall(f"{_TEXT}p"))


def _text(element: Element) -> str:
    if element.tag in _WHITE_SPACE:
        count = min(int(element.get(f"{_TEXT}c", 1)), MAX_CELL_LENGTH)
        return _WHITE_SPACE[element.tag] * count
    inner = "".join(_text(child) + (child.tail or "") for child in element)
    return (element.text or "") + inner
