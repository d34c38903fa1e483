"""The workbook without its rows, from XlsxWriter: styles, headers, panes and filter buttons."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from exportgate.formats.xlsx.stamp import Stamp
from exportgate.marks.rows import SHADES
from exportgate.scenes.cells import Column, Kind

# Widths are in letters.
_MIN_WIDTH = 8
MAX_WIDTH = 60
_FILTER_BUTTON_WIDTH = 3
_TITLE_LENGTH = 12  # A sheet's name has 31 UTF-16 units at most, and a character may take two.
_LINK_STYLE = {"font_color": "#0563C1", "underline": 1}


@dataclass(frozen=True)
class Sheet:
    """A sheet's XML before and after its data rows."""

    head: bytes
    tail: bytes
    relationships_name: str
    relationships: bytes | None
    """The file that names what the sheet refers to, if it refers to anything."""


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...]
    shaded: tuple[int, ...]
    """The columns whose font colour carries the watermark: the identifying one, and one more."""
    linked: tuple[int, ...]
    """The columns of attachments' links."""

    @classmethod
    def of(cls, columns: Sequence[Column], identifying: int | None) -> "Layout":
        linked = tuple(index for index, column in enumerate(columns) if column.content == "links")
        if identifying is None:
            return cls(tuple(columns), shaded=(), linked=linked)
        others = [index for index in range(len(columns)) if index != identifying]
        # Links have a colour of their own, so they are shaded only if nothing else can be.
        others.sort(key=lambda index: index in linked)
        return cls(tuple(columns), shaded=(identifying, *others[:1]), linked=linked)


@dataclass(frozen=True)
class Styles:
    by_column: tuple[int, ...]
    """The style of each column's numbers or times. For text, that of a cell with line breaks."""
    by_shade: dict[int, tuple[int, ...]]
    """For each shaded column, its style in each shade."""
    of_link: int | None
    """That of a cell that can be clicked, if there is a column of links."""


@dataclass(frozen=True)
class Skeleton:
    sheets: dict[str, Sheet]
    other_files: dict[str, bytes]
    styles: Styles


@lru_cache(maxsize=16)
def styles_of(layout: Layout) -> Styles:
    """The numbers of the workbook's styles.

    They depend only on the layout, so a shard can know them before the workbook is made.
    """
    skeleton = build_skeleton(
        layout,
        title="-",
        created=datetime.now(UTC),
        sheet_rows=[0],
        widths=[0] * len(layout.columns),
        stamp=None,
    )
    return skeleton.styles


def build_skeleton(
    layout: Layout,
    *,
    title: str,
    created: datetime,
    sheet_rows: Sequence[int],
    widths: Sequence[int],
    stamp: Stamp | None,
) -> Skeleton:
    """`sheet_rows` has the number of data rows in each sheet. There is at least one sheet.

    XlsxWriter numbers the styles itself. To learn the numbers, we write a sample row with one cell
    in each style. Then we cut that row out, and the data rows take its place.
    """
    files = _write_workbook(
        layout, title=title, created=created, sheet_rows=sheet_rows, widths=widths, stamp=stamp
    )
    sheets = {}
    for number, row_count in enumerate(sheet_rows, 1):
        name = f"xl/worksheets/sheet{number}.xml"
        head, sample_row, tail = re.split(rb'(<row r="2".*?</row>)', files.pop(name))
        relationships_name = f"xl/worksheets/_rels/sheet{number}.xml.rels"
        sheets[name] = Sheet(
            head=_with_dimension(head, len(layout.columns), row_count),
            tail=tail,
            relationships_name=relationships_name,
            relationships=files.pop(relationships_name, None),
        )
    # All sheets have the same styles, so we read them from the last.
    if stamp:
        header = head[head.index(b'<c r="A1"') :]
        header_style = _style_numbers(header)[0]
        files["xl/styles.xml"] = stamp.in_styles(files["xl/styles.xml"], header_style)
    return Skeleton(sheets, files, _read_styles(layout, sample_row))


def text_width(text: pl.Expr) -> pl.Expr:
    """In letters. A Chinese character is one character, three bytes and two letters wide."""
    return (text.str.len_chars() + text.str.len_bytes()) // 2


def _write_workbook(
    layout: Layout,
    *,
    title: str,
    created: datetime,
    sheet_rows: Sequence[int],
    widths: Sequence[int],
    stamp: Stamp | None,
) -> dict[str, bytes]:
    """The files of a workbook whose sheets have a header and a sample row."""
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        book.set_properties({"created": created.astimezone(UTC)})
        bold = book.add_format({"bold": True, "bottom": 1, "bg_color": "#F2F2F2"})
        styles = [book.add_format(style) for style in _sample_styles(layout)]
        for number, row_count in enumerate(sheet_rows, 1):
            sheet = book.add_worksheet(_sheet_name(title, number))
            for index, (column, width) in enumerate(zip(layout.columns, widths, strict=True)):
                sheet.write_string(0, index, column.header, bold)
                sheet.set_column(index, index, _width(column.header, width))
            for index, style in enumerate(styles):
                sheet.write_blank(1, index, None, style)
            sheet.freeze_panes(1, 0)
            sheet.repeat_rows(0)
            sheet.autofilter(0, 0, row_count, len(layout.columns) - 1)
            if stamp:
                stamp.on_sheet(sheet)
        if stamp:
            stamp.on_book(book)
    with zipfile.ZipFile(packed) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _with_dimension(head: bytes, column_count: int, row_count: int) -> bytes:
    """Declare the sheet's real size. Streaming readers trust it, and stop where it ends."""
    last_cell = f"{xl_col_to_name(column_count - 1)}{row_count + 1}"
    dimension = f'<dimension ref="A1:{last_cell}"/>'.encode()
    head = re.sub(rb"<dimension [^>]*>", dimension, head)
    return re.sub(rb' spans="[^"]*"', b"", head)


def _sample_styles(layout: Layout) -> list[dict[str, Any]]:
    """The sample row's styles: one for each column, each shaded column's shades, then a link's."""
    styles = [_style(column) for column in layout.columns]
    for index in layout.shaded:
        column = layout.columns[index]
        base = {} if column.kind is Kind.TEXT else _style(column)
        styles += [base | {"font_color": f"#{shade}"} for shade in SHADES]
    if layout.linked:
        styles.append(_LINK_STYLE)
    return styles


def _read_styles(layout: Layout, sample_row: bytes) -> Styles:
    """The sample row's cells are in the order of `_sample_styles`."""
    numbers = iter(_style_numbers(sample_row))
    by_column = tuple(islice(numbers, len(layout.columns)))
    by_shade = {index: tuple(islice(numbers, len(SHADES))) for index in layout.shaded}
    return Styles(by_column, by_shade, of_link=next(numbers, None))


def _style_numbers(xml: bytes) -> list[int]:
    return [int(number) for number in re.findall(rb' s="(\d+)"', xml)]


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
    # A Chinese character is one character, three bytes and two letters wide.
    header_width = (len(header) + len(header.encode())) // 2 + _FILTER_BUTTON_WIDTH
    return min(max(_MIN_WIDTH, header_width, widest_cell) + 1, MAX_WIDTH)


def _sheet_name(title: str, number: int) -> str:
    name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", title)
    max_length = 2 * _TITLE_LENGTH if name.isascii() else _TITLE_LENGTH
    name = name[:max_length].strip()
    if name.lower() in ("", "history"):  # Excel keeps the name History for itself.
        name = "Export"
    return name if number == 1 else f"{name} ({number})"
