"""Rows as sheet XML, built a column at a time."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import chain

import polars as pl
from xlsxwriter.utility import xl_col_to_name

from exportgate.formats.base import end_to_end, too_precise
from exportgate.formats.xlsx.skeleton import Layout, styles_of
from exportgate.marks.rows import SHADES
from exportgate.scenes.cells import Column, Kind, Rows
from exportgate.scenes.formatting import NUMBER, TIME_FORMAT

SHEET_ROWS = 1_048_575
"""Data rows in a sheet, below its header."""

# Day numbers count from here, and are right only from March 1900: spreadsheets take 1900 for a leap year.
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_FIRST_SAFE_DAY, _YEAR_10000 = 61, 2_958_466
_MS_IN_A_DAY = 86_400_000

_UNFIT = "\x00-\x08\x0b-\x1f\ufffe\uffff"
# Besides what XML cannot hold, an underscore that would be read as the start of such an escape.
_TO_ESCAPE = re.compile(f"[{_UNFIT}]|_(?=x[0-9A-Fa-f]{{1,4}}[_{_UNFIT}])")
_MAY_NEED_ESCAPE = f"[{_UNFIT}]|_x[0-9A-Fa-f]{{1,4}}_"
_NEEDS_CARE = rf"[&<>\n{_UNFIT}]|_x|^\s|\s$|^$"
_OPEN, _OPEN_SPACED = '" t="inlineStr"><is><t>', '" t="inlineStr"><is><t xml:space="preserve">'


def render_rows(rows: Rows, layout: Layout, first_row: int) -> Iterator[bytes]:
    """The XML, in one or more pieces."""
    groups = _row_pieces(rows, layout, first_row)
    # Escaping can make a text seven times as long, so a large row that is alone in its block goes cell by cell.
    if rows.cells.height > 1:
        groups = iter([list(chain.from_iterable(groups))])
    for pieces in groups:
        yield end_to_end(pl.select(pl.concat_str(pieces, ignore_nulls=True)))


def _row_pieces(rows: Rows, layout: Layout, first_row: int) -> Iterator[list[pl.Expr]]:
    """For the start of a row, for each column, and for the end."""
    number, styles = pl.lit(_row_numbers(first_row, rows.cells.height)), styles_of(layout)
    yield [pl.lit('<row r="'), number, pl.lit('">')]
    for index, (values, column, style) in enumerate(
        zip(rows.cells, layout.columns, styles.by_column, strict=True)
    ):
        if values.null_count() == len(values):
            continue
        start, shade = [pl.lit(f'<c r="{xl_col_to_name(index)}'), number], None
        if rows.marks is not None and index in layout.shaded:
            bits = rows.marks // len(SHADES) ** layout.shaded.index(index) % len(SHADES)
            shade = pl.Series([f'" s="{shaded}' for shaded in styles.by_shade[index]]).gather(bits)
        is_text = column.kind is Kind.TEXT
        yield (
            _text(start, values, style, shade)
            if is_text
            else _value(start, values, column, style, shade)
        )
    yield [pl.lit("</row>")]


def _row_numbers(first_row: int, count: int) -> pl.Series:
    return (pl.int_range(first_row, first_row + count, eager=True) % SHEET_ROWS + 2).cast(pl.String)


def _text(
    start: list[pl.Expr], values: pl.Series, wrapped: int, shade: pl.Series | None = None
) -> list[pl.Expr]:
    """Always a string cell, which no spreadsheet takes for a formula. One with line breaks wraps, and has no shade."""
    style = [] if shade is None else [pl.lit(shade.fill_null(""))]
    opening: pl.Expr = pl.lit(_OPEN)
    # Most values are written as they are, so one pass finds the few that need more.
    places = values.str.contains(_NEEDS_CARE).arg_true()
    if len(places):
        special = values.gather(places)
        is_broken = special.str.contains("\n", literal=True)
        is_spaced = is_broken | (special.str.strip_chars() != special)
        if is_spaced.any():
            row = pl.int_range(len(values), dtype=pl.UInt32)
            usual_style = style[0] if style else pl.lit("")
            is_wrapped = row.is_in(places.filter(is_broken).implode())
            style = [pl.when(is_wrapped).then(pl.lit(f'" s="{wrapped}')).otherwise(usual_style)]
            keeps_spaces = row.is_in(places.filter(is_spaced).implode())
            opening = pl.when(keeps_spaces).then(pl.lit(_OPEN_SPACED)).otherwise(opening)
        values = values.clone().scatter(places, _escaped(special).replace("", None))
    return _cell([*start, *style, opening, pl.lit(values), pl.lit("</t></is></c>")], values)


def _cell(pieces: list[pl.Expr], values: pl.Series) -> list[pl.Expr]:
    """A null value has no cell at all, for which its pieces must be joined first."""
    return [pl.concat_str(pieces)] if values.has_nulls() else pieces


def _escaped(values: pl.Series) -> pl.Series:
    if len(rare := values.str.contains(_MAY_NEED_ESCAPE).arg_true()):
        escaped = [
            _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
            for value in values.gather(rare)
        ]
        values = values.clone().scatter(rare, escaped)
    return values.str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])


def _value(
    start: list[pl.Expr], values: pl.Series, column: Column, style: int, shade: pl.Series | None
) -> list[pl.Expr]:
    """A number cell; or, for a number or a time that such a cell cannot hold, its text."""
    if column.kind is Kind.NUMBER:
        fits = ~too_precise(pl.lit(values))
        if column.places is None:
            fits &= values.str.contains(NUMBER)
        number: pl.Expr = pl.when(fits).then(values)
    else:
        pattern = TIME_FORMAT if column.kind is Kind.TIME else "%Y-%m-%d"
        moment = pl.lit(values).str.to_datetime(pattern, time_unit="ms", strict=False, cache=False)
        days = (moment - _DAY_ZERO).dt.total_milliseconds() / _MS_IN_A_DAY
        number = (
            pl.when(days.is_between(_FIRST_SAFE_DAY, _YEAR_10000, "left"))
            .then(days)
            .cast(pl.String)
        )
    numbers = pl.select(number).to_series()
    opening = pl.lit(
        f'" s="{style}"><v>' if shade is None else shade.fill_null(f'" s="{style}') + '"><v>'
    )
    pieces = [*start, opening, pl.lit(numbers), pl.lit("</v></c>")]
    if numbers.null_count() > values.null_count():
        return [pl.concat_str(pieces).fill_null(pl.concat_str(_text(start, values, style)))]
    return _cell(pieces, numbers)
