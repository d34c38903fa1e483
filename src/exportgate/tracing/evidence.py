"""What each column of a leak would show, were it the identifying one. Headers prove nothing, so all are tried."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import polars as pl

from exportgate.marks.detection import Evidence, Sighting
from exportgate.marks.rows import SHADE_BITS, WORD_BITS, normalised
from exportgate.tracing.leak import Cell, Leak

_Item = TypeVar("_Item")

LONG_ID = 12
"""A value of this length is hardly in a ledger by chance."""
_ROWS_TRIED = 2_000
_SHADE_MASK = (1 << SHADE_BITS) - 1
_RESAVED_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?: (\d\d?):(\d\d)(?::(\d\d))?)?")
_ROUNDED = re.compile(r"\d(\.\d+)?E\+\d\d")


@dataclass(frozen=True)
class ColumnEvidence:
    column: int
    values: list[bytes]
    """Its distinct values, for the ledger; none if they are short and keep recurring, as codes and counts do."""
    quoting: Evidence
    colour: Evidence


def witnesses(leak: Leak) -> Iterator[ColumnEvidence]:
    for table in map(_spread, leak.tables):
        quoting = [_quoting(row) for row in table]
        for column in range(max(map(len, table))):
            values = _values(table, column)
            seen = [
                (value, row, quotes)
                for value, row, quotes in zip(values, table, quoting, strict=True)
                if value
            ]
            distinct = dict.fromkeys(value for value, _, _ in seen)
            if distinct:
                telling = 4 * len(distinct) >= len(seen) or max(map(len, distinct)) >= LONG_ID
                yield ColumnEvidence(
                    column + 1,
                    [value.encode() for value in distinct if telling],
                    Evidence(Sighting(value, *quotes) for value, _, quotes in seen),
                    Evidence(Sighting(value, *_colour(row, column)) for value, row, _ in seen),
                )


def rows_tried(leak: Leak) -> int:
    return sum(len(set(map(tuple, _spread(table)))) for table in leak.tables)


def has_rounded_ids(leak: Leak) -> bool:
    return any(
        _ROUNDED.fullmatch(cell.text.upper())
        for table in leak.tables
        for row in table[:100]
        for cell in row
    )


def _spread(rows: Sequence[_Item]) -> Sequence[_Item]:
    return rows[:: -(-len(rows) // _ROWS_TRIED)]


def _values(table: Sequence[list[Cell]], column: int) -> list[str | None]:
    texts = [_as_exported(row[column].text) if column < len(row) else None for row in table]
    return normalised(pl.Series(texts, dtype=pl.String)).to_list()


def _as_exported(text: str) -> str:
    """A spreadsheet saves a date cell in its own spelling. Text has a guarding tab, and never comes this way."""
    if not (found := _RESAVED_DATE.fullmatch(text)):
        return text.removeprefix("'")
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
    return f"{year}-{month:02}-{day:02}" + (
        f" {hour:02}:{minute:02}:{second:02}" if found[4] else ""
    )


def _quoting(row: list[Cell]) -> tuple[int, int]:
    """Cells of one length share a bit, and show it only if they agree."""
    quoted = bare = 0
    for cell in (cell for cell in row if cell.quoted is not None):
        bit = 1 << len(cell.text.encode()) % WORD_BITS
        quoted, bare = (quoted | bit, bare) if cell.quoted else (quoted, bare | bit)
    return quoted ^ bare, quoted & ~bare


def _colour(row: list[Cell], column: int) -> tuple[int, int]:
    if (own := row[column].shade) is None:
        return 0, 0
    others = {
        cell.shade for index, cell in enumerate(row) if index != column and cell.shade is not None
    }
    if len(others) != 1:
        return _SHADE_MASK, own
    return _SHADE_MASK << SHADE_BITS | _SHADE_MASK, others.pop() << SHADE_BITS | own
