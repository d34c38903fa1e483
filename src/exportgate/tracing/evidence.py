"""Column evidence: what each column of a leak shows, if it is the identifying one.

Headers prove nothing, so every column is tried.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import polars as pl

from exportgate.marks.detection import Evidence, Sighting
from exportgate.marks.rows import SHADE_BITS, WORD_BITS, normalised, whole_rows
from exportgate.tracing.leak import Cell, Leak, Table

_MAX_SAMPLE_ROWS = 2_000
_MAX_LEDGER_CELLS = 40_000
_SHADE_MASK = (1 << SHADE_BITS) - 1
_RESAVED_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?: (\d\d?):(\d\d)(?::(\d\d))?)?")
_ISO_TIME = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)(?:\.\d+)?(?:Z|[+-][\d:]+)?")
_ROUNDED = re.compile(r"\d(\.\d+)?E\+\d\d")


class _Bits(NamedTuple):
    """Watermark bits that were read from a row. `mask` says which could be read."""

    mask: int
    bits: int


@dataclass(frozen=True)
class ColumnEvidence:
    column: int
    """Counted from 1."""
    quoting: Evidence
    colour: Evidence


def column_evidence(leak: Leak) -> Iterator[ColumnEvidence]:
    """The evidence of every column that has a value, in every table of the leak."""
    for table in map(_sample, filter(_may_have_watermarks, leak.tables)):
        quoting_bits = [_quoting_bits(row) for row in table]
        for column in range(max(map(len, table))):
            evidence = _evidence_of(table, column, quoting_bits)
            if evidence:
                yield evidence


def whole_row_evidence(leak: Leak) -> Iterator[Evidence]:
    """The quotes of each table, as the watermark of rows that have no identifying value."""
    for table in map(_sample, filter(_may_have_watermarks, leak.tables)):
        width = max(map(len, table))
        texts = [[cell.text for cell in row] + [""] * (width - len(row)) for row in table]
        values = whole_rows(pl.DataFrame(texts, orient="row"))
        quotes = map(_quoting_bits, table)
        yield Evidence(
            Sighting(value, mask=read.mask, bits=read.bits)
            for value, read in zip(values, quotes, strict=True)
            if value
        )


def rows_of_values(leak: Leak) -> list[frozenset[str]]:
    """The distinct rows of the samples, each as its normalised values."""
    samples = list(map(_sample, leak.tables))
    cells = sum(len(row) for table in samples for row in table)
    step = max(1, math.ceil(cells / _MAX_LEDGER_CELLS))
    rows = []
    for sample in samples:
        table = sample[::step]
        texts = [_as_exported(cell.text) for row in table for cell in row]
        values = iter(normalised(pl.Series(texts, dtype=pl.String)))
        rows += [_with_plain_times(islice(values, len(row))) for row in table]
    return list(filter(None, dict.fromkeys(rows)))


def _with_plain_times(values: Iterable[str | None]) -> frozenset[str]:
    """Add each ISO 8601 time as a `DateTime` field shows it. A `Text` may have had it as it is."""
    row = frozenset(filter(None, values))
    return row | {f"{found[1]} {found[2]}" for found in map(_ISO_TIME.fullmatch, row) if found}


def rows_tried(leak: Leak) -> int:
    """The number of distinct rows in the samples."""
    total = 0
    for table in filter(_may_have_watermarks, leak.tables):
        total += len({tuple(row) for row in _sample(table)})
    return total


def has_rounded_ids(leak: Leak) -> bool:
    """Whether a spreadsheet has rounded long numbers, as in 8.98604E+19."""
    for table in leak.tables:
        for row in table[:100]:
            if any(_ROUNDED.fullmatch(cell.text.upper()) for cell in row):
                return True
    return False


def _evidence_of(table: Table, column: int, quoting_bits: list[_Bits]) -> ColumnEvidence | None:
    values = []
    quoting = []
    colour = []
    for value, row, quotes in zip(_values(table, column), table, quoting_bits, strict=True):
        if value:
            shades = _colour_bits(row, column)
            values.append(value)
            quoting.append(Sighting(value, mask=quotes.mask, bits=quotes.bits))
            colour.append(Sighting(value, mask=shades.mask, bits=shades.bits))
    if not values:
        return None
    return ColumnEvidence(
        column=column + 1,
        quoting=Evidence(quoting),
        colour=Evidence(colour),
    )


def _may_have_watermarks(table: Table) -> bool:
    """A table that was read from prose or from JSON has neither quotes nor colours."""
    return any(cell.quoted is not None or cell.shade is not None for row in table for cell in row)


def _sample(table: Table) -> Table:
    """Rows at even steps through the whole table."""
    step = math.ceil(len(table) / _MAX_SAMPLE_ROWS)
    return table[::step]


def _values(table: Table, column: int) -> list[str | None]:
    texts = [_as_exported(row[column].text) if column < len(row) else None for row in table]
    return normalised(pl.Series(texts, dtype=pl.String)).to_list()


def _as_exported(text: str) -> str:
    """Undo a spreadsheet's changes to a cell: its own date format, or a leading apostrophe.

    Text that only looks like a date is exported with a guarding tab, so it never matches here.
    """
    found = _RESAVED_DATE.fullmatch(text)
    if not found:
        return text.removeprefix("'")
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
    date = f"{year}-{month:02}-{day:02}"
    has_time = bool(found[4])
    if has_time:
        return f"{date} {hour:02}:{minute:02}:{second:02}"
    return date


def _quoting_bits(row: list[Cell]) -> _Bits:
    """Cells of the same length share a bit. It can be read only if they all agree."""
    quoted = 0
    bare = 0
    for cell in row:
        if cell.quoted is None:
            continue
        bit = 1 << (len(cell.text.encode()) % WORD_BITS)
        if cell.quoted:
            quoted |= bit
        else:
            bare |= bit
    return _Bits(mask=quoted ^ bare, bits=quoted & ~bare)


def _colour_bits(row: list[Cell], column: int) -> _Bits:
    """The identifying cell's shade holds the lowest bits.

    The other cells share one shade, which holds the next bits. It can be read only if they agree.
    """
    own = row[column].shade
    if own is None:
        return _Bits(mask=0, bits=0)
    other_cells = row[:column] + row[column + 1 :]
    others = {cell.shade for cell in other_cells if cell.shade is not None}
    if len(others) != 1:
        return _Bits(mask=_SHADE_MASK, bits=own)
    mask = (_SHADE_MASK << SHADE_BITS) | _SHADE_MASK
    return _Bits(mask=mask, bits=(others.pop() << SHADE_BITS) | own)
