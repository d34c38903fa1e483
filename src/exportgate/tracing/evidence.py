"""Column evidence: what each column of a leak shows, if it is the identifying one.

Headers prove nothing, so every column is tried.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from exportgate.marks.detection import Evidence, Sighting
from exportgate.marks.rows import SHADE_BITS, WORD_BITS, normalised
from exportgate.tracing.leak import Cell, Leak, Table

LONG_ID = 12
"""A value of this length is unlikely to be in a ledger by chance."""
_MAX_SAMPLE_ROWS = 2_000
_SHADE_MASK = (1 << SHADE_BITS) - 1
_RESAVED_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?: (\d\d?):(\d\d)(?::(\d\d))?)?")
_ROUNDED = re.compile(r"\d(\.\d+)?E\+\d\d")


class _Bits(NamedTuple):
    """Watermark bits that were read from a row. `mask` says which could be read."""

    mask: int
    bits: int


@dataclass(frozen=True)
class ColumnEvidence:
    column: int
    """Counted from 1."""
    values: list[bytes]
    """Its distinct values, to look up in ledgers.

    Empty if they are short and often repeated, as codes and counts are.
    """
    quoting: Evidence
    colour: Evidence


def column_evidence(leak: Leak) -> Iterator[ColumnEvidence]:
    """The evidence of every column that has a value, in every table of the leak."""
    for table in map(_sample, leak.tables):
        quoting_bits = [_quoting_bits(row) for row in table]
        for column in range(max(map(len, table))):
            evidence = _evidence_of(table, column, quoting_bits)
            if evidence:
                yield evidence


def rows_tried(leak: Leak) -> int:
    """The number of distinct rows in the samples."""
    total = 0
    for table in leak.tables:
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
        values=_ledger_values(values),
        quoting=Evidence(quoting),
        colour=Evidence(colour),
    )


def _ledger_values(values: list[str]) -> list[bytes]:
    distinct = dict.fromkeys(values)
    is_varied = 4 * len(distinct) >= len(values)
    if is_varied or max(map(len, distinct)) >= LONG_ID:
        return [value.encode() for value in distinct]
    return []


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
