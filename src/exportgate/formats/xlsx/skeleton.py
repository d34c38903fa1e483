"""The workbook without its rows: styles, headers, panes and filter buttons, as XlsxWriter writes them."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from exportgate.formats.xlsx.stamp import Stamp
from exportgate.marks.rows import SHADES
from exportgate.scenes.cells import Column, Kind

_NARROWEST, _WIDEST = 8, 60
_BUTTON = 3
_TITLE_LENGTH = 12  # A sheet's name has 31 UTF-16 units at most, and a character may take two.


@dataclass(frozen=True)
class Sheet:
    """A sheet's XML before and after its data rows."""

    head: bytes
    tail: bytes


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...]
    shaded: tuple[int, ...]
    """The columns whose font colour bears the row's mark: the identifying one, and one more."""

    @classmethod
    def of(cls, columns: Sequence[Column], identifying: int | None) -> "Layout":
        others = [index for index in range(len(columns)) if index != identifying]
        return cls(tuple(columns), () if identifying is None else (identifying, *others[:1]))


@dataclass(frozen=True)
class Styles:
    by_column: tuple[int, ...]
    """The style of a column's numbers or times; in a text column, that of a cell with line breaks."""
    by_shade: dict[int, tuple[int, ...]]
    """For each shaded column, its style in each shade."""


@dataclass(frozen=True)
class Skeleton:
    sheets: dict[str, Sheet]
    other_files: dict[str, bytes]
    styles: Styles


@lru_cache(maxsize=16)
def styles_of(layout: Layout) -> Styles:
    """They depend on the layout alone, so a shard can know them before the workbook is made."""
    return build_skeleton(
        layout, "-", datetime.now(UTC), [0], [0] * len(layout.columns), None
    ).styles


def build_skeleton(
    layout: Layout,
    title: str,
    created: datetime,
    sheet_rows: Sequence[int],
    widths: Sequence[int],
    stamp: Stamp | None,
) -> Skeleton:
    packed, columns = io.BytesIO(), layout.columns
    wanted = [_style(column) for column in columns]
    for column in (columns[index] for index in layout.shaded):
        base = {} if column.kind is Kind.TEXT else _style(column)
        wanted += [base | {"font_color": f"#{shade}"} for shade in SHADES]
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        book.set_properties({"created": created.astimezone(UTC)})
        bold = book.add_format({"bold": True, "bottom": 1, "bg_color": "#F2F2F2"})
        styles = [book.add_format(style) for style in wanted]
        for number, rows in enumerate(sheet_rows, 1):
            sheet = book.add_worksheet(_sheet_name(title, number))
            for index, (column, width) in enumerate(zip(columns, widths, strict=True)):
                sheet.write_string(0, index, column.header, bold)
                sheet.set_column(index, index, _width(column.header, width))
            for index, style in enumerate(styles):
                sheet.write_blank(
                    1, index, None, style
                )  # Only to learn the style's number; the row is cut out.
            sheet.freeze_panes(1, 0)
            sheet.repeat_rows(0)
            sheet.autofilter(0, 0, rows, len(columns) - 1)
            if stamp:
                stamp.on_sheet(sheet)
        if stamp:
            stamp.on_book(book)
    with zipfile.ZipFile(packed) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    sheets = {}
    for number, rows in enumerate(sheet_rows, 1):
        name = f"xl/worksheets/sheet{number}.xml"
        head, sample, tail = re.split(rb'(<row r="2".*?</row>)', files.pop(name))
        # Streaming readers trust the dimension, and stop where it ends.
        extent = f'<dimension ref="A1:{xl_col_to_name(len(columns) - 1)}{rows + 1}"/>'.encode()
        sheets[name] = Sheet(
            re.sub(rb' spans="[^"]*"', b"", re.sub(rb"<dimension [^>]*>", extent, head)), tail
        )
    header_style, *numbers = (
        int(style)
        for style in re.findall(rb' s="(\d+)"', head[head.index(b'<c r="A1"') :][:24] + sample)
    )
    if stamp:
        files["xl/styles.xml"] = stamp.in_styles(files["xl/styles.xml"], header_style)
    shades = iter(numbers[len(columns) :])
    by_shade = {index: tuple(islice(shades, len(SHADES))) for index in layout.shaded}
    return Skeleton(sheets, files, Styles(tuple(numbers[: len(columns)]), by_shade))


def _style(column: Column) -> dict[str, Any]:
    match column.kind:
        case Kind.NUMBER:
            if column.places is None:
                return {"num_format": "General", "align": "right"}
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
