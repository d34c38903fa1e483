"""What a format does, and what the formats share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from io import BufferedIOBase
from pathlib import Path
from typing import ClassVar, Literal
from zoneinfo import ZoneInfo

import polars as pl

from exportgate.errors import problems
from exportgate.formats.blocks import Block
from exportgate.marks.marker import Marker
from exportgate.scenes.cells import Column, Rows
from exportgate.settings import Settings

CsvProfile = Literal["excel", "raw"]
CsvSeparator = Literal[",", ";", "\t", "|"]

_SPREADSHEET_DIGITS = 15
_SAMPLE_ROWS = 200
_FEW_VALUES = 50
_UTC = ZoneInfo("UTC")


@dataclass(frozen=True, kw_only=True)
class FileSpec:
    """What a format is told about the file that it writes."""

    columns: Sequence[Column]
    title: str
    created_at: datetime
    csv_profile: CsvProfile
    marker: Marker | None
    """None if watermarks are turned off."""
    pdf_fonts: Sequence[Path] = ()
    """The setting of that name."""
    csv_separator: CsvSeparator = ","
    timezone: ZoneInfo = _UTC
    """The zone that the cells show their times in."""
    link_base: str = ""
    """The address that attachments' links start with, if the file has any."""


class FileFormat(ABC):
    """A subclass must give `name`, `label`, `media_type`, `render` and `join`.

    Each step of an export makes its own instance, often in another process. So `render` cannot
    keep anything for `join`, except in the blocks that it returns.
    """

    name: ClassVar[str]
    """What a request says. It is also the file's extension."""
    label: ClassVar[str]
    """What the console shows, in every language."""
    media_type: ClassVar[str]

    file_layers: ClassVar[Sequence[str]] = ()
    """The watermarks that every file has, whatever its values. Some hold the trace code."""
    row_layer: ClassVar[str | None] = None
    """The watermark on each row. Without one, a file is traced by its hash and the ledger."""

    is_typed: ClassVar[bool] = False
    """Whether programs read the file. `render` then also gets `rows.for_programs`.

    Those cells are text too, but times are in UTC, and booleans are true or false.
    """

    max_rows: ClassVar[int | None] = None
    """The most rows that a file may have, if the format has a limit of its own."""

    block_cells: ClassVar[int] = 100_000
    block_bytes: ClassVar[int] = 2 << 20
    """`render` gets at most this many cells, and bytes of values, at once."""
    seeks: ClassVar[bool] = False
    """Whether `join` goes back over what it has written."""

    def __init__(self, spec: FileSpec) -> None:
        self.spec = spec

    @classmethod  # noqa: B027
    def require_available(cls, settings: Settings) -> None:
        """Raise a refusal that says what to install, if the format cannot be written here."""

    @classmethod
    def setup_warnings(cls, settings: Settings) -> list[str]:
        """What `exportgate doctor` says of a format that is available."""
        return []

    @classmethod
    def require_within_max_rows(cls, row_count: int) -> None:
        if cls.max_rows is not None and row_count > cls.max_rows:
            raise problems.TOO_MANY_ROWS_FOR_FORMAT(limit=cls.max_rows, format=cls.label)

    @classmethod
    def capped(cls, row_limit: int) -> int:
        """The lower of this limit and the format's own."""
        return row_limit if cls.max_rows is None else min(row_limit, cls.max_rows)

    @abstractmethod
    def render(self, rows: Rows, first_row: int) -> list[Block]:
        """Turn rows into bytes. `first_row` is the number of the file's rows before them.

        `rows.cells` has one text column for each of `spec.columns`, in that order. Go by position:
        its columns are named c0, c1 and so on. Two headers may be the same; see `distinct_headers`.

        The cells are what a person reads; see `is_typed` for a file that programs read. A blank
        cell is null. A cell of a number column is a decimal of any length, or NaN, Inf or -Inf.
        """

    @abstractmethod
    def join(
        self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase
    ) -> None:
        """Write the whole file to `out`. The blocks come in the order of their rows."""

    def widths(self, rows: Rows) -> list[int]:
        """Sizes that `join` needs, such as the columns' widths. It gets the largest of each."""
        return []

    def mark_bits(self, rows: Rows) -> int:
        """How many bits of watermark these rows carry."""
        return 0

    def encrypt(self, plain: BufferedIOBase, size: int, password: str, out: BufferedIOBase) -> bool:
        """Encrypt the file in the format's own way. If this returns False, it goes into a zip."""
        return False


def distinct_headers(headers: Sequence[str]) -> list[str]:
    """Number each repeat of a header. Case does not count, since SQL engines ignore it."""
    reserved = {header.casefold() for header in headers}
    names: dict[str, str] = {}
    for header in headers:
        name = header
        number = 1
        while name.casefold() in names or (number > 1 and name.casefold() in reserved):
            number += 1
            name = f"{header} ({number})"
        names[name.casefold()] = name
    return list(names.values())


def too_precise(number: pl.Expr) -> pl.Expr:
    """Whether a spreadsheet would round the number. Such a number is written as text."""
    return number.str.contains(rf"^-?[0.]*[1-9](\.?[0-9]){{{_SPREADSHEET_DIGITS}}}")


def surely_lacks(values: pl.Series, pattern: str) -> bool:
    """True if the column has few distinct values, as a status has, and none of them matches.

    That is much quicker than searching each cell. After False, the caller must search the cells.
    """
    if len(values) < _SAMPLE_ROWS * 10 or values.head(_SAMPLE_ROWS).n_unique() > _FEW_VALUES:
        return False
    return not values.unique().str.contains(pattern).any()


def concatenate(texts: pl.DataFrame) -> bytes:
    """The texts of one column, in UTF-8, with nothing between them."""
    joined: bytes = texts.to_series().str.join("").cast(pl.Binary).item()
    return joined
