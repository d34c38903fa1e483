"""RFC 4180 in UTF-8.

The `excel` profile puts a tab before any text that a spreadsheet would run or change. A value that itself starts with
a tab gets one too, so taking one leading tab off always gives the value back.

A cell that needs no quotes has them or not by one of its row's mark bits. Its length picks the bit, not its column, so
the mark outlasts columns being moved or dropped.
"""

import codecs
from collections.abc import Iterable, Sequence
from io import BufferedIOBase

import polars as pl

from exportgate.formats.base import CsvProfile, FileFormat, end_to_end, too_precise
from exportgate.formats.blocks import Block
from exportgate.marks.rows import NEEDS_QUOTES, WORD_BITS
from exportgate.scenes.fields import Column, Kind
from exportgate.scenes.reading import Rows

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
    row_layer = "quoting"
    block_cells, block_bytes = 400_000, 6 << 20
    seeks = False

    def __init__(self, columns: Sequence[Column], profile: CsvProfile) -> None:
        self._columns = columns
        self._kinds = [column.kind for column in columns]
        self._guarded = profile == "excel"

    def render(self, rows: Rows, first_row: int) -> Block:
        return Block(first_row, rows.cells.height, self._lines(rows.cells, self._kinds, rows.marks))

    def mark_bits(self, rows: Rows) -> int:
        if rows.marks is None:
            return 0
        marked, free = rows.cells.filter(rows.marks.is_not_null()).with_row_index(), []
        for kind in set(self._kinds):  # Kind by kind: a plan for each column would take longer than the work.
            names = [name for name, its in zip(rows.cells.columns, self._kinds, strict=True) if its is kind]
            cell = pl.col("value")
            free.append(marked.unpivot(names, index="index").filter(self._needed(cell, kind) == _BARE, cell != ""))
        return pl.concat(free).select("index", pl.col("value").str.len_bytes() % WORD_BITS).n_unique()

    def join(self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase) -> None:
        if self._guarded:
            out.write(codecs.BOM_UTF8)
        header = pl.DataFrame([[column.header] for column in self._columns], orient="col")
        out.write(self._lines(header, [Kind.TEXT] * header.width))
        for block in blocks:
            out.write(block.data)

    def _lines(self, cells: pl.DataFrame, kinds: Sequence[Kind], marks: pl.Series | None = None) -> bytes:
        """Quotes and tabs go into what stands between the cells, so that each value is copied once."""
        named = {name: (pl.col(name), kind) for name, kind in zip(cells.columns, kinds, strict=True)}
        needed = cells.select(**{name: self._needed(cell, kind) for name, (cell, kind) in named.items()})
        openings = cells.select(**{name: _opening(pl.col(name), needed[name], marks, cells.width) for name in named})
        pieces, closing, comma = [], pl.lit(0, pl.UInt32), ""
        for (cell, _), opening, any_needed in zip(named.values(), openings, needed.max().row(0), strict=True):
            between = pl.Series([f"{end}{comma}{start}" for start in _OPENINGS for end in ("", '"')])
            pieces.append(pl.lit(between).gather(2 * pl.lit(opening) + closing))
            pieces.append(cell.str.replace_all('"', '""', literal=True) if any_needed else cell)
            closing, comma = pl.lit(opening).clip(upper_bound=_QUOTED), ","
        pieces.append(pl.lit(pl.Series(["\r\n", '"\r\n'])).gather(closing))
        return end_to_end(cells.select(pl.concat_str(pieces, ignore_nulls=True)))

    def _needed(self, cell: pl.Expr, kind: Kind) -> pl.Expr:
        """How a cell must open, whatever its mark."""
        quoted = cell.str.contains(NEEDS_QUOTES).fill_null(False) if kind is Kind.TEXT else pl.repeat(False, pl.len())
        opening = quoted.cast(pl.UInt32)
        return pl.when(_at_risk(cell, kind)).then(_GUARDED).otherwise(opening) if self._guarded else opening


def _opening(cell: pl.Expr, needed: pl.Series, marks: pl.Series | None, columns: int) -> pl.Expr:
    quoted = [] if marks is None else [((pl.lit(marks) & _bit_of(cell)) != 0) & (cell != "")]
    if columns == 1:  # Readers skip an empty line.
        quoted.append(cell.fill_null("") == "")
    return pl.max_horizontal(pl.lit(needed), *(flag.cast(pl.UInt32) for flag in quoted))


def _bit_of(cell: pl.Expr) -> pl.Expr:
    return pl.lit(_BIT).gather(cell.str.len_bytes() % WORD_BITS)


def _at_risk(cell: pl.Expr, kind: Kind) -> pl.Expr:
    if kind is Kind.NUMBER:
        return too_precise(cell)
    if kind is not Kind.TEXT:
        return cell.str.starts_with("-")  # -infinity
    return cell.str.contains(_AT_RISK) & ~cell.str.contains(_SURVIVES)
