"""Rows as sheet XML, built a column at a time.

A column's XML is a list of Polars expressions, its "pieces". They are joined once, at the end.
"""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain

import polars as pl
from xlsxwriter.utility import xl_col_to_name

from exportgate.formats.base import concatenate, surely_lacks, too_precise
from exportgate.formats.xlsx.hyperlinks import Targets
from exportgate.formats.xlsx.row_heights import height_attributes
from exportgate.formats.xlsx.skeleton import Layout, Styles, styles_of
from exportgate.marks.rows import SHADES
from exportgate.scenes.cells import Column, Kind, Rows
from exportgate.scenes.formatting import NUMBER, TIME_FORMAT

SHEET_ROWS = 1_048_575
"""Data rows in a sheet, below its header."""

# Day numbers count from here. They are right only from March 1900, because spreadsheets treat 1900
# as a leap year.
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_FIRST_SAFE_DAY = 61
_YEAR_10000 = 2_958_466
_MS_IN_A_DAY = 86_400_000

_NOT_IN_XML = "\x00-\x08\x0b-\x1f\ufffe\uffff"
# These characters are written as _xHHHH_. So is an underscore that would look like such an escape.
_TO_ESCAPE = re.compile(f"[{_NOT_IN_XML}]|_(?=x[0-9A-Fa-f]{{1,4}}[_{_NOT_IN_XML}])")
_MAY_NEED_ESCAPE = f"[{_NOT_IN_XML}]|_x[0-9A-Fa-f]{{1,4}}_"
_NEEDS_CARE = rf"[&<>\n{_NOT_IN_XML}]|_x|^\s|\s$|^$"
_NO_POSITIONS = pl.Series(dtype=pl.UInt32)
# A cell's pieces leave the last attribute open. The next piece starts with its closing quote.
_OPEN = '" t="inlineStr"><is><t>'
_OPEN_SPACED = '" t="inlineStr"><is><t xml:space="preserve">'


def render_rows(
    rows: Rows, layout: Layout, first_row: int, height_levels: bytes | None, targets: Targets
) -> Iterator[bytes]:
    """The XML, in one or more pieces. Without `height_levels`, all rows have automatic height."""
    groups = _row_pieces(rows, layout, first_row, height_levels, targets)
    # Escaping can make a text seven times as long. A row that is alone in its block may be very
    # large, so it is rendered cell by cell.
    if rows.cells.height > 1:
        groups = iter([list(chain.from_iterable(groups))])
    for pieces in groups:
        yield concatenate(pl.select(pl.concat_str(pieces, ignore_nulls=True)))


def _row_pieces(
    rows: Rows, layout: Layout, first_row: int, height_levels: bytes | None, targets: Targets
) -> Iterator[list[pl.Expr]]:
    """Yield the pieces of the row's opening tag, of each column, and of the closing tag."""
    row_number = pl.lit(_row_numbers(first_row, rows.cells.height))
    styles = styles_of(layout)
    special = _special_positions(rows.cells, layout)
    tag_end = pl.lit('">')
    if height_levels is not None:
        texts = [(rows.cells.to_series(index), positions) for index, positions in special.items()]
        tag_end = pl.lit(height_attributes(first_row, rows.cells.height, height_levels, texts))
    yield [pl.lit('<row r="'), row_number, tag_end]
    columns = zip(rows.cells, layout.columns, styles.by_column, strict=True)
    for index, (values, column, style) in enumerate(columns):
        if values.null_count() == len(values):
            continue
        start = [pl.lit(f'<c r="{xl_col_to_name(index)}'), row_number]
        shade = _shade(rows, layout, styles, index)
        if column.kind is Kind.TEXT:
            if index in targets and shade is None:  # The watermark comes before a link's colour.
                shade = _link_style(targets[index], styles)
            positions = special.get(index, _NO_POSITIONS)
            yield _text_cell(start, values, positions, wrapped_style=style, shade=shade)
        else:
            yield _number_cell(start, values, column=column, style=style, shade=shade)
    yield [pl.lit("</row>")]


def _row_numbers(first_row: int, count: int) -> pl.Series:
    """Each row's number in its sheet. The header is row 1, so the data starts at 2."""
    in_file = pl.int_range(first_row, first_row + count, eager=True)
    return (in_file % SHEET_ROWS + 2).cast(pl.String)


def _shade(rows: Rows, layout: Layout, styles: Styles, index: int) -> pl.Series | None:
    """The style attribute that carries each row's watermark. None if this column carries none."""
    if rows.marks is None or index not in layout.shaded:
        return None
    # Read the mark as a number in base len(SHADES). Each shaded column shows one of its digits.
    place_value = len(SHADES) ** layout.shaded.index(index)
    digits = rows.marks // place_value % len(SHADES)
    attributes = pl.Series([f'" s="{style}' for style in styles.by_shade[index]])
    return attributes.gather(digits)


def _link_style(urls: pl.Series, styles: Styles) -> pl.Series:
    """The style attribute of each cell that can be clicked, and null for the others."""
    attribute = pl.lit(f'" s="{styles.of_link}')
    return pl.select(pl.when(urls.is_not_null()).then(attribute)).to_series()


def _special_positions(cells: pl.DataFrame, layout: Layout) -> dict[int, pl.Series]:
    """By text column, the few rows whose texts cannot be written as they are.

    A column that has none may be missing.
    """
    indexes = [
        index
        for index, column in enumerate(layout.columns)
        if column.kind is Kind.TEXT and not surely_lacks(cells.to_series(index), _NEEDS_CARE)
    ]
    needs_care = cells.select(pl.nth(indexes).str.contains(_NEEDS_CARE))
    return {index: flags.arg_true() for index, flags in zip(indexes, needs_care, strict=True)}


def _text_cell(
    start: list[pl.Expr],
    values: pl.Series,
    positions: pl.Series,
    *,
    wrapped_style: int,
    shade: pl.Series | None = None,
) -> list[pl.Expr]:
    """A string cell, which no spreadsheet runs as a formula.

    `positions` come from `_special_positions`. A cell with line breaks gets `wrapped_style`, and
    no shade.
    """
    style = [] if shade is None else [pl.lit(shade.fill_null(""))]
    opening: pl.Expr = pl.lit(_OPEN)
    if len(positions):
        special = values.gather(positions)
        is_multiline = special.str.contains("\n", literal=True)
        is_spaced = is_multiline | (special.str.strip_chars() != special)
        if is_spaced.any():
            row = pl.int_range(len(values), dtype=pl.UInt32)
            usual = style[0] if style else pl.lit("")
            wrapped = pl.lit(f'" s="{wrapped_style}')
            is_wrapped = row.is_in(positions.filter(is_multiline).implode())
            style = [pl.when(is_wrapped).then(wrapped).otherwise(usual)]
            keeps_spaces = row.is_in(positions.filter(is_spaced).implode())
            opening = pl.when(keeps_spaces).then(pl.lit(_OPEN_SPACED)).otherwise(opening)
        values = values.clone().scatter(positions, _escaped(special).replace("", None))
    pieces = [*start, *style, opening, pl.lit(values), pl.lit("</t></is></c>")]
    return _skipping_nulls(pieces, values)


def _skipping_nulls(pieces: list[pl.Expr], values: pl.Series) -> list[pl.Expr]:
    """A null value gets no cell at all. Joining the pieces first makes the whole cell null."""
    return [pl.concat_str(pieces)] if values.has_nulls() else pieces


def _escaped(values: pl.Series) -> pl.Series:
    # Polars has no look-ahead, so Python escapes these rare values.
    positions = values.str.contains(_MAY_NEED_ESCAPE).arg_true()
    if len(positions):
        escaped = [_TO_ESCAPE.sub(_escape_character, value) for value in values.gather(positions)]
        values = values.clone().scatter(positions, escaped)
    return values.str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])


def _escape_character(found: re.Match[str]) -> str:
    return f"_x{ord(found[0]):04X}_"


def _number_cell(
    start: list[pl.Expr], values: pl.Series, *, column: Column, style: int, shade: pl.Series | None
) -> list[pl.Expr]:
    """A number cell. A number or a time that such a cell cannot hold gets a text cell."""
    if column.kind is Kind.NUMBER:
        number = _exact_number(values, column)
    else:
        number = _day_number(values, column)
    numbers = pl.select(number).to_series()
    if shade is None:
        opening = pl.lit(f'" s="{style}"><v>')
    else:
        opening = pl.lit(shade.fill_null(f'" s="{style}') + '"><v>')
    pieces = [*start, opening, pl.lit(numbers), pl.lit("</v></c>")]
    if numbers.null_count() > values.null_count():
        special = values.str.contains(_NEEDS_CARE).arg_true()
        as_text = _text_cell(start, values, special, wrapped_style=style)
        fallback = pl.concat_str(as_text)
        return [pl.concat_str(pieces).fill_null(fallback)]
    return _skipping_nulls(pieces, numbers)


def _exact_number(values: pl.Series, column: Column) -> pl.Expr:
    """Each value, or null if it is no number or a spreadsheet would round it."""
    fits = ~too_precise(pl.lit(values))
    if column.places is None:
        fits &= values.str.contains(NUMBER)
    return pl.when(fits).then(values)


def _day_number(values: pl.Series, column: Column) -> pl.Expr:
    """Each date or time as a spreadsheet's day number, or null if it has none."""
    pattern = TIME_FORMAT if column.kind is Kind.TIME else "%Y-%m-%d"
    moment = pl.lit(values).str.to_datetime(pattern, time_unit="ms", strict=False, cache=False)
    days = (moment - _DAY_ZERO).dt.total_milliseconds() / _MS_IN_A_DAY
    is_in_range = days.is_between(_FIRST_SAFE_DAY, _YEAR_10000, closed="left")
    return pl.when(is_in_range).then(days).cast(pl.String)
