"""What a format does, and what the formats share."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from io import BufferedIOBase
from typing import Literal

import polars as pl

from exportgate.formats.blocks import Block
from exportgate.scenes.cells import Rows

FormatName = Literal["csv", "xlsx"]
CsvProfile = Literal["excel", "raw"]

MEDIA_TYPES = {
    "zip": "application/zip",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

_SPREADSHEET_DIGITS = 15


class FileFormat(ABC):
    file_layers: Sequence[str] = ()
    """The marks that the file carries whatever its rows."""
    row_layer: str
    block_cells: int
    block_bytes: int
    """The most cells, and bytes of values, to render at once. Each call costs time, and its output memory."""
    seeks: bool
    """Whether `join` goes back over what it has written."""

    @abstractmethod
    def mark_bits(self, rows: Rows) -> int:
        """How many bits of mark these rows carry."""

    @abstractmethod
    def render(self, rows: Rows, first_row: int) -> list[Block]:
        """Render rows that follow `first_row` others."""

    def widths(self, rows: Rows) -> list[int]:
        """How wide each column must be for these rows, if the format has widths."""
        return []

    @abstractmethod
    def join(
        self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase
    ) -> None:
        """Write the file to `out`, which can seek."""


def too_precise(number: pl.Expr) -> pl.Expr:
    """Whether a spreadsheet would round the number. Both formats write such a one as text."""
    return number.str.contains(rf"^-?[0.]*[1-9](\.?[0-9]){{{_SPREADSHEET_DIGITS}}}")


def end_to_end(texts: pl.DataFrame) -> bytes:
    """The texts of one column, in UTF-8, with nothing between them."""
    joined = io.BytesIO()
    texts.write_csv(joined, include_header=False, quote_style="never", line_terminator="")
    return joined.getvalue()
