"""RFC 4180 in UTF-8, with a comma or another separator.

The `excel` profile puts a tab before any text that a spreadsheet would run or change. A value that
itself starts with a tab gets one too, so removing one leading tab always gives the value back.

The watermark is in the quotes. If a cell needs no quotes, one of its row's mark bits decides
whether it has them. The cell's length picks the bit, not its column. So the watermark survives when
columns are moved or dropped.
"""

import codecs
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedIOBase
from itertools import compress

import polars as pl

from exportgate.formats.base import FileFormat, FileSpec, concatenate, surely_lacks, too_precise
from exportgate.formats.blocks import Block
from exportgate.marks.rows import NEEDS_QUOTES, WORD_BITS
from exportgate.scenes.cells import Kind, Rows

_BIT = pl.Series([1 << place for place in range(WORD_BITS)], dtype=pl.UInt64)

_D = "[0-9０-９]"  # A digit, also in its full-width form.
_MONTH = (
    "((jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|oct(ober)?"
    "|(sept?|nov|dec)(ember)?)"
)
_CLOCK = rf"{_D}+:{_D}{{1,2}}(:{_D}{{1,2}})?(\.{_D}+)?( ?[ap]m)?|{_D}{{1,2}} [ap]m?"
# Texts that a spreadsheet converts to a number, a date, a time or a boolean.
_CONVERTED = "|".join(
    [
        rf"\(?[$¥￥€£]? ?({_D}[0-9０-９,]*\.?{_D}*|\.{_D}+)(e[+-]?{_D}+)? ?[%€)]?",
        rf"{_D}{{1,4}} ?[-/] ?{_D}{{1,2}}( ?[-/] ?{_D}{{1,4}})?([ t]({_CLOCK}))?",
        rf"{_D}{{1,2}}[-/]{_D}{{4}}|{_D}{{1,4}}\.{_D}{{1,2}}\.{_D}{{1,4}}|{_D}+ {_D}+/{_D}+",
        rf"({_D}{{2,4}}年)?{_D}{{1,2}}月({_D}{{1,2}}日)?",
        rf"{_MONTH}[-/ ]?{_D}{{1,4}}(,? {_D}{{2,4}})?",
        rf"{_D}{{1,2}}[-/ ]?{_MONTH}([-/ ]?{_D}{{2,4}})?",
        _CLOCK,
        "true|false",
    ]
)
# Texts that start like a formula, start with a tab or a line break, or are converted.
_AT_RISK = rf"(?i)^(\s*[=+\-@＝＋－＠]| *[\t\r\n]| *({_CONVERTED}) *$)"
# Read as a number, but shown and saved again just as it was.
_SURVIVES = r"^(0|[1-9][0-9]{0,10}|(0|[1-9][0-9]{0,4})\.[0-9]{0,3}[1-9])$"

# How a cell can open. The numbers are indexes into the list. If two apply, the higher one wins.
_OPENINGS = ["", '"', '"\t']
_BARE, _QUOTED, _GUARDED = range(3)


class Csv(FileFormat):
    name = "csv"
    label = "CSV"
    media_type = "text/csv; charset=utf-8"
    row_layer = "quoting"
    block_cells = 400_000
    block_bytes = 6 << 20

    def __init__(self, spec: FileSpec) -> None:
        super().__init__(spec)
        self._columns = spec.columns
        self._kinds = [column.kind for column in spec.columns]
        self._guarded = spec.csv_profile != "raw"
        self._separator = spec.csv_separator

    def render(self, rows: Rows, first_row: int) -> list[Block]:
        lines = self._lines(rows.cells, self._kinds, self._marks_of(rows))
        return [Block(first_row, rows.cells.height, lines)]

    def mark_bits(self, rows: Rows) -> int:
        marks = self._marks_of(rows)
        if marks is None:
            return 0
        marked_rows = rows.cells.filter(marks.is_not_null()).with_row_index()
        columns = list(zip(rows.cells.columns, self._kinds, strict=True))
        cell = pl.col("value")
        carriers = []
        # One query for each kind. Building one for each column would take longer than the work.
        for kind in set(self._kinds):
            names = [name for name, column_kind in columns if column_kind is kind]
            cells = marked_rows.unpivot(names, index="index")
            opening = _required_opening(cell, kind, self._guarded, self._separator)
            carriers.append(cells.filter(opening == _BARE, cell != ""))
        # Two cells of a row may carry the same bit, which counts once.
        bit_number = cell.str.len_bytes() % WORD_BITS
        return pl.concat(carriers).select("index", bit_number).n_unique()

    def join(
        self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase
    ) -> None:
        if self._guarded:
            out.write(codecs.BOM_UTF8)
        header = pl.DataFrame([[column.header] for column in self._columns], orient="col")
        out.write(self._lines(header, [Kind.TEXT] * header.width))
        for block in blocks:
            out.write(block.data)

    def _marks_of(self, rows: Rows) -> pl.Series | None:
        """Quotes are a CSV file's only watermark, so a row without an id gets them too."""
        marker = self.spec.marker
        return marker.for_every_row(rows.cells, rows.marks) if marker else None

    def _lines(
        self, cells: pl.DataFrame, kinds: Sequence[Kind], marks: pl.Series | None = None
    ) -> bytes:
        plan = _plan(tuple(kinds), self._guarded, self._separator)
        frame = pl.DataFrame([values.alias(f"c{index}") for index, values in enumerate(cells)])
        row_marks = pl.lit(None, pl.UInt64) if marks is None else marks
        openings = list(plan.required_openings)
        may_need_care = f"{_needing_quotes(self._separator)}|{_AT_RISK}"
        for index, kind in enumerate(kinds):
            if kind is Kind.TEXT and surely_lacks(cells.to_series(index), may_need_care):
                openings[index] = pl.lit(_BARE, pl.UInt32).alias(f"opening{index}")
        frame = frame.with_columns(*openings, marks=row_marks)
        # Most columns have no value that needs quotes, and so no quote to escape.
        needs_quotes = frame.select(plan.needs_quotes).row(0)
        escaped_cells = compress(plan.escaped_cells, needs_quotes)
        frame = frame.with_columns(*plan.marked_openings, *escaped_cells)
        return concatenate(frame.select(plan.line))


@dataclass(frozen=True, kw_only=True)
class _Plan:
    """The expressions that turn the cells c0, c1, … into lines. Each list has one per column."""

    required_openings: list[pl.Expr]
    needs_quotes: list[pl.Expr]
    escaped_cells: list[pl.Expr]
    marked_openings: list[pl.Expr]
    line: pl.Expr


@lru_cache(maxsize=32)
def _plan(kinds: tuple[Kind, ...], guarded: bool, separator: str) -> _Plan:
    """Build the expressions. They are cached, since that is slow.

    Quotes and tabs go into the joints between the cells, so that each value is copied once.
    """
    required_openings = []
    needs_quotes = []
    escaped_cells = []
    marked_openings = []
    pieces = []
    closing = pl.lit(0, pl.UInt32)  # 1 in the rows where the previous cell ends with a quote.
    before = ""  # No separator comes before the first cell.
    for index, kind in enumerate(kinds):
        cell = pl.col(f"c{index}")
        name = f"opening{index}"
        opening = pl.col(name)
        required_openings.append(_required_opening(cell, kind, guarded, separator).alias(name))
        needs_quotes.append(opening.max() > _BARE)
        escaped_cells.append(cell.str.replace_all('"', '""', literal=True))
        marked_openings.append(_with_mark(opening, cell, is_alone=len(kinds) == 1).alias(name))
        # Each of the three openings, after each of the two closings.
        joints = [f"{end}{before}{start}" for start in _OPENINGS for end in ("", '"')]
        joint = pl.lit(pl.Series(joints)).gather(2 * opening + closing)
        pieces += [joint, cell]
        closing = opening.clip(upper_bound=_QUOTED)
        before = separator
    pieces.append(pl.lit(pl.Series(["\r\n", '"\r\n'])).gather(closing))
    return _Plan(
        required_openings=required_openings,
        needs_quotes=needs_quotes,
        escaped_cells=escaped_cells,
        marked_openings=marked_openings,
        line=pl.concat_str(pieces, ignore_nulls=True),
    )


def _required_opening(cell: pl.Expr, kind: Kind, guarded: bool, separator: str) -> pl.Expr:
    """How a cell must open, whatever its watermark."""
    if kind is Kind.TEXT:
        quoted = cell.str.contains(_needing_quotes(separator)).fill_null(False)
    else:
        quoted = pl.repeat(False, pl.len())
    opening = quoted.cast(pl.UInt32)
    if not guarded:
        return opening
    return pl.when(_at_risk(cell, kind)).then(_GUARDED).otherwise(opening)


def _needing_quotes(separator: str) -> str:
    """The pattern of texts that need quotes. A bar needs them only where it is the separator."""
    if re.match(NEEDS_QUOTES, separator):
        return NEEDS_QUOTES
    return f"{NEEDS_QUOTES}|{re.escape(separator)}"


def _with_mark(required: pl.Expr, cell: pl.Expr, is_alone: bool) -> pl.Expr:
    """How a cell opens once the watermark has added its quotes."""
    bit_is_set = (pl.col("marks") & _bit_of(cell)) != 0
    quoted = [bit_is_set & (cell != "")]
    if is_alone:  # Readers skip an empty line.
        quoted.append(cell.fill_null("") == "")
    return pl.max_horizontal(required, *(flag.cast(pl.UInt32) for flag in quoted))


def _bit_of(cell: pl.Expr) -> pl.Expr:
    return pl.lit(_BIT).gather(cell.str.len_bytes() % WORD_BITS)


def _at_risk(cell: pl.Expr, kind: Kind) -> pl.Expr:
    """Whether a spreadsheet would run or change the cell."""
    if kind is Kind.NUMBER:
        return too_precise(cell) | cell.str.starts_with("-Inf")
    if kind is not Kind.TEXT:
        return cell.str.starts_with("-")  # -infinity
    return cell.str.contains(_AT_RISK) & ~cell.str.contains(_SURVIVES)
