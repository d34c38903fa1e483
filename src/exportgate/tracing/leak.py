"""A leaked file, read into what can bear witness: its cells, how each was written, and any trace codes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from exportgate.i18n import Message

MAX_ROWS = 20_000
MAX_COLUMNS = 200
MAX_CELLS = 500_000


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
    cells: int = 0
    notes: list[Message] = field(default_factory=list)

    def add_table(self, rows: Iterable[list[Cell]]) -> None:
        filled: Iterator[list[Cell]] = (
            row[:MAX_COLUMNS] for row in rows if any(cell.text for cell in row)
        )
        table: Table = []
        for row in filled:
            if len(table) == MAX_ROWS or self.cells > MAX_CELLS:
                self.notes += (
                    []
                    if Message("trace.rows_not_read") in self.notes
                    else [Message("trace.rows_not_read")]
                )
                break
            table.append(row)
            self.cells += len(row)
        if table:
            self.tables.append(table)
