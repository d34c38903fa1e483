"""RFC 4180 in UTF-8.

The `excel` profile puts a tab before any text that a spreadsheet would run or change. A value that itself starts with
a tab gets one too, so taking one leading tab off always gives the value back.

A cell that needs no quotes has them or not by one of its row's mark bits. Its length picks the bit, not its column, so
the mark outlasts columns being moved or dropped.
"""

import codecs
import io
import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from io import BufferedIOBase

import polars as pl

from exportgate.formats.base import CsvProfile, FileFormat, too_precise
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


class Csv(FileFormat):
    row_layer = "quoting"

    def __init__(self, columns: Sequence[Column], profile: CsvProfile) -> None:
        self._columns = columns
        self._guarded = profile == "excel"

    def render(self, rows: Rows, first_row: int) -> Block:
        return Block(
            first_row, rows.cells.height, self._lines(rows.cells, [column.kind for column in self._columns], rows.marks)
        )

    def mark_bits(self, rows: Rows) -> int:
        if rows.marks is None:
            return 0
        free = [
            pl.when(~self._guard(values, column.kind).str.contains(NEEDS_QUOTES) & (values != "")).then(_bit_of(values))
            for values, column in zip(rows.cells, self._columns, strict=True)
        ]
        places = reduce(operator.or_, (bit.fill_null(0) for bit in free))
        return int(pl.select(places.bitwise_count_ones().filter(rows.marks.is_not_null()).sum()).item())

    def join(self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase) -> None:
        if self._guarded:
            out.write(codecs.BOM_UTF8)
        header = pl.DataFrame([[column.header] for column in self._columns], orient="col")
        out.write(self._lines(header, [Kind.TEXT] * header.width))
        for block in blocks:
            out.write(block.data)

    def _lines(self, cells: pl.DataFrame, kinds: Sequence[Kind], marks: pl.Series | None = None) -> bytes:
        written = pl.DataFrame([self._cells(values, kind, marks) for values, kind in zip(cells, kinds, strict=True)])
        if written.width == 1:  # Readers skip an empty line.
            written = written.select(pl.all().fill_null("").replace("", '""'))
        lines = io.BytesIO()
        written.write_csv(lines, include_header=False, quote_style="never", line_terminator="\r\n")
        return lines.getvalue()

    def _guard(self, values: pl.Series, kind: Kind) -> pl.Series:
        if self._guarded and (at_risk := _at_risk(values, kind)).any():
            return ("\t" + values).zip_with(at_risk, values).alias(values.name)
        return values

    def _cells(self, values: pl.Series, kind: Kind, marks: pl.Series | None) -> pl.Series:
        guarded, quoted = self._guard(values, kind), None
        if (kind is Kind.TEXT or guarded is not values) and (needed := guarded.str.contains(NEEDS_QUOTES)).any():
            guarded, quoted = guarded.str.replace_all('"', '""', literal=True), needed
        if marks is not None:
            marked = ((marks & _bit_of(values)) != 0) & (values != "")
            quoted = marked if quoted is None else quoted | marked
        return guarded if quoted is None else ('"' + guarded + '"').zip_with(quoted, guarded).alias(values.name)


def _bit_of(values: pl.Series) -> pl.Series:
    return _BIT.gather(values.str.len_bytes() % WORD_BITS)


def _at_risk(values: pl.Series, kind: Kind) -> pl.Series:
    if kind is Kind.NUMBER:
        return too_precise(values)
    if kind is not Kind.TEXT:
        return values.str.starts_with("-")  # -infinity
    at_risk = values.str.contains(_AT_RISK)
    return at_risk & ~values.str.contains(_SURVIVES) if at_risk.any() else at_risk
