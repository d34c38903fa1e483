"""RFC 4180 in UTF-8.

The `excel` profile puts a tab before any text that a spreadsheet would run or change. A value that itself starts with
a tab gets one too, so taking one leading tab off always gives the value back.

A cell that needs no quotes has them or not by one of its row's mark bits. Its length picks the bit, not its column, so
the mark outlasts columns being moved or dropped.
"""

import codecs
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from io import BufferedIOBase

import polars as pl

from exportgate.formats.base import FileFormat, FileSpec, end_to_end, too_precise
from exportgate.formats.blocks import Block
from exportgate.marks.rows import NEEDS_QUOTES, WORD_BITS
from exportgate.scenes.cells import Kind, Rows

_BIT = pl.Series([1 << place for place in range(WORD_BITS)], dtype=pl.UInt64)

_D = "[0-9０-９]"
_MONTH = "((jan|febr?)(uary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|oct(ober)?|(sept?|nov|dec)(ember)?)"
_CLOCK = rf"{_D}+:{_D}{{1,2}}(:{_D}{{1,2}})?(\.{_D}+)?( ?[ap]m)?|{_D}{{1,2}} [ap]m?"
_CONVERTED = "|".join(
    [
        rf"\(?[$¥￥€£]? ?({_D}[0-9０-９,]*\.?{_D}*|\.{_D}+)(e[+-]?{_D}+)? ?[%€)]?",
        rf"{_D}{{1,4}} ?[-/] ?{_D}{{1,2}}( ?[-/] ?{_D}{{1,4}})?([ t]({_CLOCK}))?",
        rf"{_D}{{1,2}}[-/]{_D}{{4}}|{_D}{{1,4}}\.{_D}{{1,2}}\.{_D}{{1,4}}|{_D}+ {_D}+/{_D}+",
        rf"({_D}{{2,4}}年)?{_D}{{1,2}}月({_D}{{1,2}}日)?",
        rf"{_MONTH}[-/ ]?{_D}{{1,4}}(,? {_D}{{2,4}})?|{_D}{{1,2}}[-/ ]?{_MONTH}([-/ ]?{_D}{{2,4}})?",
        _CLOCK,
        "true|false",
    ]
)
_AT_RISK = rf"(?i)^(\s*[=+\-@＝＋－＠]| *[\t\r\n]| *({_CONVERTED}) *$)"
# Read as a number, but shown and saved again just as it was.
_SURVIVES = r"^(0|[1-9][0-9]{0,10}|(0|[1-9][0-9]{0,4})\.[0-9]{0,3}[1-9])$"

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

    def render(self, rows: Rows, first_row: int) -> list[Block]:
        return [
            Block(first_row, rows.cells.height, self._lines(rows.cells, self._kinds, rows.marks))
        ]

    def mark_bits(self, rows: Rows) -> int:
        if rows.marks is None:
            return 0
        marked, free = rows.cells.filter(rows.marks.is_not_null()).with_row_index(), []
        for kind in set(
            self._kinds
        ):  # Kind by kind: a plan for each column would take longer than the work.
            names = [
                name
                for name, its in zip(rows.cells.columns, self._kinds, strict=True)
                if its is kind
            ]
            cell = pl.col("value")
            free.append(
                marked.unpivot(names, index="index").filter(
                    _needed(cell, kind, self._guarded) == _BARE, cell != ""
                )
            )
        return (
            pl.concat(free).select("index", pl.col("value").str.len_bytes() % WORD_BITS).n_unique()
        )

    def join(
        self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase
    ) -> None:
        if self._guarded:
            out.write(codecs.BOM_UTF8)
        header = pl.DataFrame([[column.header] for column in self._columns], orient="col")
        out.write(self._lines(header, [Kind.TEXT] * header.width))
        for block in blocks:
            out.write(block.data)

    def _lines(
        self, cells: pl.DataFrame, kinds: Sequence[Kind], marks: pl.Series | None = None
    ) -> bytes:
        plan = _plan(tuple(kinds), self._guarded)
        frame = pl.DataFrame([values.alias(f"c{index}") for index, values in enumerate(cells)])
        frame = frame.with_columns(
            *plan.needed, marks=pl.lit(None, pl.UInt64) if marks is None else marks
        )
        needs_quotes = frame.select(plan.needs_quotes).row(0)
        doubled = [
            doubling
            for doubling, is_needed in zip(plan.doubled, needs_quotes, strict=True)
            if is_needed
        ]
        return end_to_end(frame.with_columns(*plan.openings, *doubled).select(plan.line))


@dataclass(frozen=True)
class _Plan:
    """The expressions that make lines of the cells c0, c1, … They are kept, since building them takes long."""

    needed: list[pl.Expr]
    needs_quotes: list[pl.Expr]
    doubled: list[pl.Expr]
    openings: list[pl.Expr]
    line: pl.Expr


@lru_cache(maxsize=32)
def _plan(kinds: tuple[Kind, ...], guarded: bool) -> _Plan:
    """Quotes and tabs go into what stands between the cells, so that each value is copied once."""
    needed, needs_quotes, doubled, openings, pieces = [], [], [], [], []
    closing = pl.lit(0, pl.UInt32)
    comma = ""
    for index, kind in enumerate(kinds):
        cell = pl.col(f"c{index}")
        name = f"opening{index}"
        opening = pl.col(name)
        needed.append(_needed(cell, kind, guarded).alias(name))
        needs_quotes.append(opening.max() > _BARE)
        doubled.append(cell.str.replace_all('"', '""', literal=True))
        openings.append(_with_mark(opening, cell, is_alone=len(kinds) == 1).alias(name))
        between = pl.Series([f"{end}{comma}{start}" for start in _OPENINGS for end in ("", '"')])
        pieces += [pl.lit(between).gather(2 * opening + closing), cell]
        closing = opening.clip(upper_bound=_QUOTED)
        comma = ","
    pieces.append(pl.lit(pl.Series(["\r\n", '"\r\n'])).gather(closing))
    return _Plan(needed, needs_quotes, doubled, openings, pl.concat_str(pieces, ignore_nulls=True))


def _needed(cell: pl.Expr, kind: Kind, guarded: bool) -> pl.Expr:
    """How a cell must open, whatever its mark."""
    quoted = (
        cell.str.contains(NEEDS_QUOTES).fill_null(False)
        if kind is Kind.TEXT
        else pl.repeat(False, pl.len())
    )
    opening = quoted.cast(pl.UInt32)
    return pl.when(_at_risk(cell, kind)).then(_GUARDED).otherwise(opening) if guarded else opening


def _with_mark(needed: pl.Expr, cell: pl.Expr, is_alone: bool) -> pl.Expr:
    quoted = [((pl.col("marks") & _bit_of(cell)) != 0) & (cell != "")]
    if is_alone:  # Readers skip an empty line.
        quoted.append(cell.fill_null("") == "")
    return pl.max_horizontal(needed, *(flag.cast(pl.UInt32) for flag in quoted))


def _bit_of(cell: pl.Expr) -> pl.Expr:
    return pl.lit(_BIT).gather(cell.str.len_bytes() % WORD_BITS)


def _at_risk(cell: pl.Expr, kind: Kind) -> pl.Expr:
    if kind is Kind.NUMBER:
        return too_precise(cell) | cell.str.starts_with("-Inf")
    if kind is not Kind.TEXT:
        return cell.str.starts_with("-")  # -infinity
    return cell.str.contains(_AT_RISK) & ~cell.str.contains(_SURVIVES)
