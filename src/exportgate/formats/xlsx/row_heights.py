"""The heights of a workbook's rows: the watermark, or room for the lines of a wrapped cell."""

from collections.abc import Iterable

import polars as pl

from exportgate.formats.xlsx.skeleton import MAX_WIDTH, text_width
from exportgate.marks.heights import PERIOD, ROW_POINTS

_LINE_POINTS = 16.5  # Chinese fonts need more than the usual 15.
_MAX_POINTS = 409  # A spreadsheet has no taller row.
_WRAP_ALLOWANCE = 1.4
"""A line may need more room than its length says: for capitals, and to break between words."""


def height_attributes(
    first_row: int, count: int, levels: bytes, texts: Iterable[tuple[pl.Series, pl.Series]]
) -> pl.Series:
    """The end of each row's opening tag.

    `texts` has each text column, with the positions at which it may have a line break.
    """
    in_period = pl.Series([f'" ht="{ROW_POINTS[level]:g}" customHeight="1">' for level in levels])
    attributes = in_period.gather(pl.int_range(first_row, first_row + count, eager=True) % PERIOD)
    cells = [
        pl.DataFrame({"row": positions, "text": values.gather(positions)})
        for values, positions in texts
        if len(positions)
    ]
    if cells:
        wrapped = _wrapped_rows(pl.concat(cells))
        attributes.scatter(wrapped["row"], wrapped["attribute"])
    return attributes


def _wrapped_rows(cells: pl.DataFrame) -> pl.DataFrame:
    """The rows that have a line break, each with a height for its tallest cell.

    LibreOffice 7.4 does not fit a row to its text when it opens a file, so we must give a height.
    It is not a custom height, so a spreadsheet is still free to fit the row.
    """
    text = pl.col("text")
    # The column's width is not known yet. It will be at least this.
    room = (text_width(text) + 1).clip(upper_bound=MAX_WIDTH)
    line_widths = text.str.split("\n").list.eval(text_width(pl.element()))
    times_wrapped = pl.element().ceil().clip(lower_bound=1)
    lines = (line_widths * _WRAP_ALLOWANCE / room).list.eval(times_wrapped).list.sum()
    points = (lines * _LINE_POINTS).clip(upper_bound=_MAX_POINTS)
    return (
        cells.filter(text.str.contains("\n", literal=True))
        .select("row", points=points)
        .group_by("row")
        .max()
        .select("row", attribute=pl.format('" ht="{}">', "points"))
    )
