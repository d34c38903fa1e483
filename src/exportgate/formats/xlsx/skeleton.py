"""The workbook without its rows: styles, headers, panes and filter buttons, as XlsxWriter writes them."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import xlsxwriter

from exportgate.scenes.fields import Column, Kind

_NARROWEST, _WIDEST = 8, 60
_BUTTON = 3
_TITLE_LENGTH = 12  # A sheet's name has 31 UTF-16 units at most, and a character may take two.


@dataclass(frozen=True)
class Sheet:
    """A sheet's XML before and after its data rows."""

    head: bytes
    tail: bytes


@dataclass(frozen=True)
class Skeleton:
    sheets: dict[str, Sheet]
    other_files: dict[str, bytes]
    styles: tuple[int, ...]
    """For each column: the style of its numbers or times; in a text column, that of a cell with line breaks."""


@lru_cache(maxsize=16)
def styles_of(columns: tuple[Column, ...]) -> tuple[int, ...]:
    """They depend on the columns alone, so a shard can know them before the workbook is made."""
    return build_skeleton(columns, "-", datetime.now(UTC), [0], [0] * len(columns)).styles


def build_skeleton(
    columns: Sequence[Column], title: str, created: datetime, sheet_rows: Sequence[int], widths: Sequence[int]
) -> Skeleton:
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        book.set_properties({"created": created.astimezone(UTC)})
        bold = book.add_format({"bold": True, "bottom": 1, "bg_color": "#F2F2F2"})
        styles = [book.add_format(_style(column)) for column in columns]
        for number, rows in enumerate(sheet_rows, 1):
            sheet = book.add_worksheet(_sheet_name(title, number))
            for index, (column, style, width) in enumerate(zip(columns, styles, widths, strict=True)):
                sheet.write_string(0, index, column.header, bold)
                sheet.write_blank(1, index, None, style)  # Only to learn the style's number; the row is cut out.
                sheet.set_column(index, index, _width(column.header, width))
            sheet.freeze_panes(1, 0)
            sheet.repeat_rows(0)
            sheet.autofilter(0, 0, rows, len(columns) - 1)
    with zipfile.ZipFile(packed) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    sheets = {}
    for number, rows in enumerate(sheet_rows, 1):
        name = f"xl/worksheets/sheet{number}.xml"
        head, sample, tail = re.split(rb'(<row r="2".*?</row>)', files.pop(name))
        # Streaming readers trust the dimension, and stop where it ends.
        sheets[name] = Sheet(re.sub(rb'(<dimension ref="A1:[A-Z]+)2', rb"\g<1>%d" % (rows + 1), head), tail)
    return Skeleton(sheets, files, tuple(int(style) for style in re.findall(rb' s="(\d+)"', sample)))


def _style(column: Column) -> dict[str, Any]:
    match column.kind:
        case Kind.NUMBER:
            return {"num_format": f"0.{'0' * column.places}".rstrip(".")}
        case Kind.DATE:
            return {"num_format": "yyyy\\-mm\\-dd"}
        case Kind.TIME:
            return {"num_format": "yyyy\\-mm\\-dd\\ hh:mm:ss"}
        case Kind.TEXT:
            return {"text_wrap": True}


def _width(header: str, widest_cell: int) -> int:
    header_width = (len(header) + len(header.encode())) // 2 + _BUTTON
    return min(max(_NARROWEST, header_width, widest_cell) + 1, _WIDEST)


def _sheet_name(title: str, number: int) -> str:
    name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", title)
    name = (name[: 2 * _TITLE_LENGTH] if name.isascii() else name[:_TITLE_LENGTH]).strip()
    if name.lower() in ("", "history"):  # Excel keeps the name History for itself.
        name = "Export"
    return name if number == 1 else f"{name} ({number})"
