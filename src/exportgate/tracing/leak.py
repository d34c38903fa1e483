"""The evidence in a leaked file: its cells, how each was written, and any trace codes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from exportgate.i18n import Message
from exportgate.tracing.pictures.measured import MeasuredPicture
from exportgate.tracing.uploads.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    quoted: bool | None = None
    """Whether it had quotes, if it is a CSV cell that needs none."""
    shade: int | None = None


Table = list[list[Cell]]


@dataclass(frozen=True)
class Picture:
    """An uploaded picture, or a page of an uploaded PDF."""

    measured: MeasuredPicture
    preview: str
    """A JPEG of it in base64, to show the measured rows on."""


@dataclass
class Leak:
    tables: list[Table] = field(default_factory=list)
    """For text that is no table, a row is one record or line, and its cells are its values."""
    pictures: list[Picture] = field(default_factory=list)
    file_hashes: list[str] = field(default_factory=list)
    """The SHA-256 of each file that was packed inside the upload."""
    codes: set[str] = field(default_factory=set)
    cells: int = 0
    notes: list[Message] = field(default_factory=list)

    def add_table(self, rows: Iterable[list[Cell]]) -> None:
        """Add the rows that are not empty, up to the limits."""
        table: Table = []
        for row in rows:
            if not any(cell.text for cell in row):
                continue
            if len(table) == MAX_ROWS or self.cells > MAX_CELLS:
                note = Message("trace.rows_not_read")
                if note not in self.notes:
                    self.notes.append(note)
                break
            cells = row[:MAX_COLUMNS]
            table.append(cells)
            self.cells += len(cells)
        if table:
            self.tables.append(table)
