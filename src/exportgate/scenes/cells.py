"""From the text that the database gave to the cells of a file.

How a column is shown is plain data, so a worker can render without the scene and its database.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal
from zoneinfo import ZoneInfo

import polars as pl

from exportgate.errors import failures, shown
from exportgate.i18n import Label, Message
from exportgate.scenes import formatting

_UTC = ZoneInfo("UTC")


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    TIME = "time"


@dataclass(frozen=True)
class Column:
    """A column of the file.

    Its cells are text as shown. `kind` tells a format what that text is sure to be.
    """

    header: str
    kind: Kind = Kind.TEXT
    places: int | None = 0
    """The number of decimal places. None means as many as each number has."""
    content: Literal["integer", "boolean", "links"] | None = None
    """What the cells stand for, where `kind` does not tell it."""

    def __post_init__(self) -> None:
        # Reflected names and enum members are subclasses of str, which Polars takes for sequences.
        object.__setattr__(self, "header", str.__str__(self.header))


Form = Literal[
    "text",
    "uuid",
    "choice",
    "decimal_choice",
    "integer",
    "decimal",
    "number",
    "date",
    "time",
    "boolean",
]

# The forms that a value can fail to have.
_EXPECTED: dict[Form, Message] = {
    "integer": Message("form.integer"),
    "decimal": Message("form.decimal"),
    "number": Message("form.number"),
    "date": Message("form.date"),
    "time": Message("form.time"),
    "boolean": Message("form.boolean"),
}


@dataclass(frozen=True)
class Style:
    """How a field's values are shown. Each form uses only some of the other members."""

    form: Form
    places: int = 0
    shift: int = 0
    from_float: bool = False
    naive_zone: ZoneInfo | None = None
    names: dict[str, str] = field(default_factory=dict)

    def apply(self, raw: pl.Series, zone: ZoneInfo) -> pl.Series:
        """Return the text to show, or null where a value does not have the form."""
        match self.form:
            case "text":
                return raw
            case "uuid":  # SQLite stores a UUID without dashes.
                return raw.str.replace(r"^(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})$", "$1-$2-$3-$4-$5")
            case "choice":
                return raw.replace(self.names)
            case "decimal_choice":
                return raw.str.replace(r"\.0+$", "").replace(self.names)
            case "integer":
                return formatting.integers(raw)
            case "decimal":
                return formatting.decimals(raw, self.places, self.shift, from_float=self.from_float)
            case "number":
                return formatting.numbers(raw)
            case "date":
                return formatting.dates(raw)
            case "time":
                return formatting.times(raw, self.naive_zone, zone)
            case "boolean":
                return formatting.booleans(raw, self.names["yes"], self.names["no"])


@dataclass(frozen=True)
class ShownColumn:
    column: Column
    field_label: Label
    style: Style | None
    """None for a column that is blank for this viewer, and so is not read."""


@dataclass(frozen=True)
class Rows:
    """Rows in the file's order, with their keys.

    `cells` has one text column for each column of the file.
    """

    keys: pl.DataFrame
    cells: pl.DataFrame
    marks: pl.Series | None = None
    """Each row's watermark bits."""
    for_programs: pl.DataFrame | None = None
    """The cells with times in UTC, and booleans as true or false. Only typed formats get them."""

    def slice(self, start: int, length: int) -> "Rows":
        marks = None if self.marks is None else self.marks.slice(start, length)
        for_programs = None if self.for_programs is None else self.for_programs.slice(start, length)
        keys = self.keys.slice(start, length)
        return Rows(keys, self.cells.slice(start, length), marks, for_programs)


@dataclass(frozen=True)
class RowShape:
    """The columns of rows that have been read.

    The key is in k0, k1, … The values follow in c0, c1, …, numbered by their place in the file.
    """

    key_width: int
    columns: tuple[ShownColumn, ...]

    @property
    def key_names(self) -> list[str]:
        return [f"k{index}" for index in range(self.key_width)]

    @property
    def names(self) -> list[str]:
        value_names = [f"c{index}" for index, column in enumerate(self.columns) if column.style]
        return self.key_names + value_names

    def show(self, raw: pl.DataFrame, zone: ZoneInfo) -> Rows:
        keys = raw.select(self.key_names)
        cells = []
        for index, column in enumerate(self.columns):
            name = f"c{index}"
            if column.style is None:
                texts = pl.Series(name, dtype=pl.String).clear(raw.height)
            else:
                texts = _show(
                    raw[name], column.style, label=column.field_label, keys=keys, zone=zone
                )
            cells.append(texts.alias(name))
        return Rows(keys, pl.DataFrame(cells))

    def with_cells_for_programs(self, rows: Rows, raw: pl.DataFrame) -> Rows:
        """Add `for_programs` to the rows that `show` made of `raw`.

        They cannot be made from the shown text: when the clocks go back, two instants look alike.
        """
        changed = []
        for index, column in enumerate(self.columns):
            if column.style and column.style.form in ("time", "boolean"):
                name = f"c{index}"
                style = replace(column.style, names={"yes": "true", "no": "false"})
                texts = _show(raw[name], style, label=column.field_label, keys=rows.keys, zone=_UTC)
                changed.append(texts.alias(name))
        return replace(rows, for_programs=rows.cells.with_columns(changed))


def _show(
    raw: pl.Series, style: Style, *, label: Label, keys: pl.DataFrame, zone: ZoneInfo
) -> pl.Series:
    """Apply the style, and fail on the first value that does not have its form."""
    # In SQLite, imported rows have empty text where they have no value.
    if style.form in _EXPECTED and (raw == "").any():
        raw = raw.replace("", None)
    cells = style.apply(raw, zone)
    if cells.null_count() > raw.null_count():
        key = keys.filter(cells.is_null() & raw.is_not_null()).row(0)
        raise failures.UNREADABLE_VALUE(
            key=name_key(key), field=label, expected=_EXPECTED[style.form]
        )
    return cells


def name_key(key: Sequence[object]) -> str:
    """Return a row's key as text for a message."""
    return ", ".join(shown(part) for part in key)
