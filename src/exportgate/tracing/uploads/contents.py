"""What the readers have found so far. It enforces the limits, so that the answer stays small."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from exportgate.i18n import Message
from exportgate.tracing.uploads import limits

_CODE_SHAPE = re.compile(r"(?<![A-Z0-9])(?:[2-9A-Z]{4}-){2}[2-9A-Z]{4}(?![A-Z0-9])")
_ROWS_DESPITE_DEADLINE = 1_000
_SURROGATE = re.compile("[\ud800-\udfff]")


class RawCell(NamedTuple):
    text: str
    quoted: bool | None = None
    """Whether it had quotes, if it is a CSV cell."""
    colour: str | None = None
    """Its font's colour, as RRGGBB."""


Row = list[RawCell]
EMPTY = RawCell("")


@dataclass
class Contents:
    deadline: float
    """On the monotonic clock. Work that can be left out is not started after it."""
    tables: list[list[str]] = field(default_factory=list)
    """Each row as JSON."""
    pictures: list[dict[str, Any]] = field(default_factory=list)
    file_hashes: list[str] = field(default_factory=list)
    codes: set[str] = field(default_factory=set)
    """Texts that have the shape of a trace code. The parent process checks them."""
    notes: list[Message] = field(default_factory=list)
    unpacked_bytes: int = 0
    packed_files: int = 0
    _cells: int = 0
    _row_bytes: int = 0

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    @property
    def is_full(self) -> bool:
        # JSON adds some bytes to each cell's text.
        return self._cells > limits.MAX_CELLS or self._row_bytes > 2 * limits.MAX_TEXT_BYTES

    def add_table(self, rows: Iterable[Row]) -> None:
        """Add the rows that are not empty, up to the limits."""
        table: list[str] = []
        for row in rows:
            cells = [_bounded(cell) for cell in row[: limits.MAX_COLUMNS]]
            if not any(cell.text for cell in cells):
                continue
            has_no_time = len(table) >= _ROWS_DESPITE_DEADLINE and self.is_late
            if len(table) == limits.MAX_ROWS or self.is_full or has_no_time:
                self.note(Message("trace.rows_not_read"))
                break
            line = as_json(cells)
            table.append(line)
            self._cells += len(cells)
            self._row_bytes += len(line.encode())
        if table:
            self.tables.append(table)

    def add_values(self, records: Iterable[list[str]]) -> None:
        """Add a table whose rows have no columns. A long record continues in the next rows."""
        self.add_table(_wrapped(records))

    def find_codes(self, text: str) -> None:
        for found in _CODE_SHAPE.finditer(text):
            if len(self.codes) == limits.MAX_CODES:
                return
            self.codes.add(found[0])

    def note(self, note: Message) -> None:
        if note not in self.notes and len(self.notes) < limits.MAX_NOTES:
            self.notes.append(note)


def as_json(value: object) -> str:
    """One line of JSON. Half a surrogate pair, which an escape in a file can give, is replaced."""
    line = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return _SURROGATE.sub("\ufffd", line)


def _bounded(cell: RawCell) -> RawCell:
    if len(cell.text) <= limits.MAX_CELL_LENGTH:
        return cell
    # The watermark in its quotes depends on its length, so a cut cell has none.
    return RawCell(cell.text[: limits.MAX_CELL_LENGTH], colour=cell.colour)


def _wrapped(records: Iterable[list[str]]) -> Iterator[Row]:
    for values in records:
        for start in range(0, len(values), limits.MAX_COLUMNS):
            yield [RawCell(value) for value in values[start : start + limits.MAX_COLUMNS]]
