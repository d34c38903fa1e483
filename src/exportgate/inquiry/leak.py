"""A leaked file, read into what can bear witness: its cells, how each was written, and any trace codes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from exportgate.errors import Words

MAX_ROWS = 20_000
MAX_COLUMNS = 200

_CUT = Words("Only the first {rows:,} rows of a sheet were read.", "每个工作表只读取了前 {rows:,} 行。")


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    quoted: bool | None = None
    """Whether it had quotes, if it is a CSV cell that needs none."""
    shade: int | None = None


Table = list[list[Cell]]


@dataclass
class Leak:
    tables: list[Table] = field(default_factory=list)
    codes: set[str] = field(default_factory=set)
    notes: list[Words] = field(default_factory=list)

    def add_table(self, rows: Iterable[list[Cell]]) -> None:
        filled: Iterator[list[Cell]] = (row[:MAX_COLUMNS] for row in rows if any(cell.text for cell in row))
        if table := list(islice(filled, MAX_ROWS)):
            self.tables.append(table)
        if next(filled, None) and (note := _CUT.format(rows=MAX_ROWS)) not in self.notes:
            self.notes.append(note)
