"""Fields: the units that are granted to roles, and the columns that they become."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import StrEnum
from typing import Any, ClassVar
from zoneinfo import ZoneInfo

import polars as pl
import sqlalchemy as sa

from exportgate.errors import Words
from exportgate.scenes import display
from exportgate.scenes.batches import Loaded
from exportgate.scenes.masks import Mask
from exportgate.scenes.sources import Dialect
from exportgate.scenes.sql import Expression, Holds, holds, stored_code, stored_type, take_models
from exportgate.scope import Viewer


class Kind(StrEnum):
    TEXT = "text"
    NUMBER = "number"
    DATE = "date"
    TIME = "time"


@dataclass(frozen=True)
class Column:
    """A column of the file. Its cells are text as shown; `kind` tells a format what that text is sure to be."""

    header: str
    kind: Kind = Kind.TEXT
    places: int = 0

    def __post_init__(self) -> None:
        # Reflected names and enum members are subclasses of str, which Polars takes for sequences.
        object.__setattr__(self, "header", str.__str__(self.header))


@dataclass(frozen=True, eq=False)
class Field(ABC):
    """`key` is what grants refer to, so it must never change; `label` is free to.

    A viewer for whom `visible_to` is not true keeps the column, blank, and it is not queried. An export with
    a `sensitive` field needs step-up.
    """

    key: str
    label: str
    _: KW_ONLY
    visible_to: Callable[[Viewer], bool] | None = None
    sensitive: bool = False

    @property
    def masked(self) -> bool:
        return False

    @property
    def plain_key(self) -> str:
        """The key that gives the field's values as they are."""
        return f"{self.key}.full" if self.masked else self.key

    @property
    def grantable(self) -> dict[str, str]:
        """The field's one or two keys, with their labels."""
        if not self.masked:
            return {self.key: self.label}
        in_full = f"{self.label} (in full)" if self.label.isascii() else f"{self.label}（明文）"
        return {self.key: self.label, self.plain_key: self.plain_key if self.label == self.key else in_full}

    @abstractmethod
    def columns(self, slots: int) -> list[Column]: ...


@dataclass(frozen=True, eq=False)
class Single(Field):
    """A field of one column. An `identifying` one tells its row from all others."""

    value: Expression | Loaded
    _: KW_ONLY
    identifying: bool = False

    kind: ClassVar[Kind] = Kind.TEXT
    expected: ClassVar[Words] = Words("text", "文本")

    def __post_init__(self) -> None:
        take_models(self, "value")

    def columns(self, slots: int) -> list[Column]:
        return [self.column(self.label)]

    def column(self, header: str) -> Column:
        return Column(header, self.kind)

    def fetched(self, expression: Expression, dialect: Dialect) -> Expression:
        return dialect.as_text(expression)

    @abstractmethod
    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        """The cells' text, null where a value is not what the field expects."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Text(Single):
    """Also the field for ids, phones and codes, whatever their column's type."""

    mask: Mask | None = None

    @property
    def masked(self) -> bool:
        return self.mask is not None

    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        if not isinstance(self.value, Loaded) and holds(self.value) is Holds.UUID:  # SQLite has no dashes in them.
            return raw.str.replace(r"^(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})$", "$1-$2-$3-$4-$5")
        return raw


class Integer(Single):
    kind = Kind.NUMBER
    expected = Words("a whole number", "整数")

    def column(self, header: str) -> Column:
        return Column(header, Kind.TEXT if self.identifying else self.kind)

    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        return display.integers(raw)


@dataclass(frozen=True, eq=False, kw_only=True)
class Decimal(Single):
    places: int = 2

    kind = Kind.NUMBER
    expected = Words("a number of a size that can be shown", "可显示的数字")

    @property
    def _is_float(self) -> bool:
        """Whether it may be one. Only a decimal column is sure not to."""
        type_ = stored_type(self.value) if isinstance(self.value, sa.Column) else None
        return not isinstance(type_, sa.Numeric) or isinstance(type_, sa.Float)

    def column(self, header: str) -> Column:
        return Column(header, self.kind, self.places)

    def fetched(self, expression: Expression, dialect: Dialect) -> Expression:
        return dialect.number_as_text(expression)

    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        return display.decimals(raw, self.places, from_float=self._is_float)


@dataclass(frozen=True, eq=False, kw_only=True)
class Money(Decimal):
    """`cents` says whether the value counts hundredths. For an integer column it must be given."""

    cents: bool | None = None

    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        return display.decimals(raw, self.places, shift=2 if self.cents else 0, from_float=self._is_float)


class Date(Single):
    """A calendar day. No time zone shifts it."""

    kind = Kind.DATE
    expected = Words("a date", "日期")

    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        return display.dates(raw)


class DateTime(Single):
    """An instant, shown to the second in the deployment's time zone."""

    kind = Kind.TIME
    expected = Words("a time in a known zone", "时区明确的时间")

    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        return display.times(raw, naive_zone, zone)


@dataclass(frozen=True, eq=False)
class Choice(Single):
    """A code shown by its name. A code that `names` lacks is shown as it is."""

    names: Mapping[Any, str]

    def fetched(self, expression: Expression, dialect: Dialect) -> Expression:
        padded = getattr(stored_type(expression), "zerofill", False)
        return dialect.number_as_text(expression) if padded else dialect.as_text(expression)

    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        if not isinstance(self.value, Loaded) and holds(self.value) is Holds.DECIMAL:
            raw = raw.str.replace(r"\.0+$", "")
        names = {stored_code(code, self.value): str.__str__(name) for code, name in self.names.items()}
        return raw.replace({text: name for code, name in names.items() for text in _spellings(code)})


@dataclass(frozen=True, eq=False, kw_only=True)
class Boolean(Single):
    yes: str = "yes"
    no: str = "no"

    expected = Words("true, false or a whole number", "真假值或整数")

    def show(self, raw: pl.Series, naive_zone: ZoneInfo | None, zone: ZoneInfo) -> pl.Series:
        return display.truths(raw, self.yes, self.no)


def _spellings(code: object) -> tuple[str, ...]:
    if isinstance(code, bool):
        return str(code).lower(), str(int(code))
    return (str(code),)


@dataclass(frozen=True, eq=False, kw_only=True)
class Group(Field):
    """One grantable field that becomes a set of columns for each slot, such as each card in a device.

    An entry in `rows` belongs to the scene's row for which `on` holds, and sits in the slot that `slot`
    numbers from 1. The number of slots is the highest among the export's rows when it is requested, and at least 1.
    """

    rows: sa.FromClause
    on: Expression
    slot: Expression
    fields: Sequence[Single]
    header: str = "{label} {slot}"

    def __post_init__(self) -> None:
        take_models(self, "rows", "on", "slot")

    @property
    def masked(self) -> bool:
        return any(field.masked for field in self.fields)

    def columns(self, slots: int) -> list[Column]:
        return [
            field.column(self.header.format(label=field.label, slot=slot))
            for slot in range(1, slots + 1)
            for field in self.fields
        ]
