"""What a format does, and what the formats share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from io import BufferedIOBase
from typing import Literal

import polars as pl

from exportgate.formats.blocks import Block
from exportgate.scenes.reading import Rows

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

    @abstractmethod
    def mark_bits(self, rows: Rows) -> int:
        """How many bits of mark these rows carry."""

    @abstractmethod
    def render(self, rows: Rows, first_row: int) -> Block:
        """Render rows that are expected to follow `first_row` others."""

    def widths(self, rows: Rows) -> list[int]:
        """How wide each column must be for these rows, if the format has widths."""
        return []

    @abstractmethod
    def join(self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase) -> None:
        """Write the file to `out`, which can seek. If rows vanished, blocks come earlier than they expected."""


def too_precise(numbers: pl.Series) -> pl.Series:
    """Which numbers a spreadsheet would round. Both formats write those as text."""
    long = numbers.str.len_bytes() > _SPREADSHEET_DIGITS
    if not long.any():
        return long
    return numbers.str.replace(".", "", literal=True).str.strip_chars_start("-0").str.len_bytes() > _SPREADSHEET_DIGITS
