"""Fields: the units that are granted to roles, and the columns that they become."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import sqlalchemy as sa

from exportgate.i18n import Label, Language, Message, in_language
from exportgate.scenes.batches import Loaded
from exportgate.scenes.cells import Column, Kind, Style
from exportgate.scenes.digest_marks import DIGESTED_WHEN_SET
from exportgate.scenes.filters import UNDECLARED
from exportgate.scenes.masks import Mask
from exportgate.scenes.sources import Dialect
from exportgate.scenes.sql import Expression, Holds, holds, stored_code, stored_type, take_models
from exportgate.scope import Viewer

PLAIN_SUFFIX = ".full"


@dataclass(frozen=True, eq=False)
class Field(ABC):
    """The base of all fields.

    Grants refer to `key`, so it must never change. `label` may.

    If `visible_to` is not true for a viewer, the column stays but is blank, and is not queried.
    An export with a `sensitive` field needs step-up.
    """

    key: str
    label: Label
    _: KW_ONLY
    visible_to: Callable[[Viewer], bool] | None = None
    sensitive: bool = False

    @property
    def masked(self) -> bool:
        return False

    @property
    def guarded(self) -> bool:
        """Whether some accounts that have the field must still not learn its values."""
        return self.masked or self.sensitive or self.visible_to is not None

    @property
    def plain_key(self) -> str:
        """The key that gives the field's values as they are."""
        return self.key + PLAIN_SUFFIX if self.masked else self.key

    @property
    def grantable(self) -> tuple[str, ...]:
        """The field's one or two keys."""
        return (self.key, self.plain_key) if self.masked else (self.key,)

    def label_of(self, key: str, language: Language) -> str:
        """Return the label for one of the field's keys."""
        label = in_language(self.label, language)
        if key == self.key:
            return label
        if label == self.key:
            return key
        return Message("label.plain", label=label).render(language)

    @property
    def labels(self) -> list[Label]:
        """All that goes into the field's headers."""
        return [self.label]

    @abstractmethod
    def columns(self, slots: int, language: Language) -> list[Column]: ...


@dataclass(frozen=True, eq=False)
class Single(Field):
    """A field of one column. An `identifying` one tells its row from all others.

    `reveals` is for a sum or a window over SQL text or a view. It names the guarded fields that go
    into the value.
    """

    value: Expression | Loaded
    _: KW_ONLY
    identifying: bool = False
    reveals: Sequence[str] = field(default=UNDECLARED, metadata=DIGESTED_WHEN_SET)

    kind: ClassVar[Kind] = Kind.TEXT

    def __post_init__(self) -> None:
        take_models(self, "value")

    def columns(self, slots: int, language: Language) -> list[Column]:
        return [self.column(in_language(self.label, language))]

    def column(self, header: str) -> Column:
        return Column(header, self.kind)

    def fetched(self, expression: Expression, dialect: Dialect) -> Expression:
        """Return the SQL that selects the expression as text."""
        return dialect.as_text(expression)

    def _holds(self, kind: Holds) -> bool:
        return not isinstance(self.value, Loaded) and holds(self.value) is kind

    @abstractmethod
    def style(self, dialect: Dialect) -> Style:
        """Return how the field's values are shown."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Text(Single):
    """Also the field for ids, phones and codes, whatever their column's type."""

    mask: Mask | None = None

    @property
    def masked(self) -> bool:
        return self.mask is not None

    def style(self, dialect: Dialect) -> Style:
        return Style("uuid" if self._holds(Holds.UUID) else "text")


class Integer(Single):
    kind = Kind.NUMBER

    def column(self, header: str) -> Column:
        return Column(header, Kind.TEXT if self.identifying else self.kind, content="integer")

    def style(self, dialect: Dialect) -> Style:
        return Style("integer")


@dataclass(frozen=True, eq=False, kw_only=True)
class Decimal(Single):
    places: int = 2

    kind = Kind.NUMBER

    @property
    def _may_be_float(self) -> bool:
        """Whether the value may be a float. Only a decimal column is sure not to be."""
        type_ = stored_type(self.value) if isinstance(self.value, sa.Column) else None
        return not isinstance(type_, sa.Numeric) or isinstance(type_, sa.Float)

    def column(self, header: str) -> Column:
        return Column(header, self.kind, self.places)

    def fetched(self, expression: Expression, dialect: Dialect) -> Expression:
        return dialect.number_as_text(expression)

    def style(self, dialect: Dialect) -> Style:
        return Style("decimal", places=self.places, from_float=self._may_be_float)


@dataclass(frozen=True, eq=False, kw_only=True)
class Money(Decimal):
    """`cents` says whether the value counts hundredths. For an integer column it must be given."""

    cents: bool | None = None

    def style(self, dialect: Dialect) -> Style:
        shift = 2 if self.cents else 0
        return Style("decimal", places=self.places, shift=shift, from_float=self._may_be_float)


class Number(Single):
    """A number shown with the digits that it has. Use it for floats, which have no fixed places."""

    kind = Kind.NUMBER

    def column(self, header: str) -> Column:
        return Column(header, self.kind, places=None)

    def style(self, dialect: Dialect) -> Style:
        return Style("number")


class Date(Single):
    """A calendar day. No time zone shifts it."""

    kind = Kind.DATE

    def style(self, dialect: Dialect) -> Style:
        return Style("date")


class DateTime(Single):
    """An instant, shown to the second in the deployment's time zone."""

    kind = Kind.TIME

    def style(self, dialect: Dialect) -> Style:
        return Style("time", naive_zone=dialect.naive_timezone)


@dataclass(frozen=True, eq=False)
class Choice(Single):
    """A code shown by its name. A code that `names` lacks is shown as it is."""

    names: Mapping[Any, str]

    def fetched(self, expression: Expression, dialect: Dialect) -> Expression:
        # As plain text, a ZEROFILL column has leading zeros, and would match no code.
        if getattr(stored_type(expression), "zerofill", False):
            return dialect.number_as_text(expression)
        return dialect.as_text(expression)

    def style(self, dialect: Dialect) -> Style:
        names = {}
        for code, name in self.names.items():
            for text in _spellings(stored_code(code, self.value)):
                names[text] = str.__str__(name)  # Polars takes a subclass of str for a sequence.
        return Style("decimal_choice" if self._holds(Holds.DECIMAL) else "choice", names=names)


@dataclass(frozen=True, eq=False, kw_only=True)
class Boolean(Single):
    yes: str = "yes"
    no: str = "no"

    def column(self, header: str) -> Column:
        return Column(header, self.kind, content="boolean")

    def style(self, dialect: Dialect) -> Style:
        return Style("boolean", names={"yes": self.yes, "no": self.no})


def _spellings(code: object) -> tuple[str, ...]:
    """Return each text that a database may give for the code."""
    if isinstance(code, bool):
        return str(code).lower(), str(int(code))
    return (str(code),)


@dataclass(frozen=True, eq=False, kw_only=True)
class Group(Field):
    """One grantable field that becomes a set of columns for each slot, such as a device's cards.

    An entry in `rows` belongs to the scene's row for which `on` holds. `slot` gives its slot,
    numbered from 1. The number of slots is the highest among the export's rows when the export is
    requested, and at least 1.
    """

    rows: sa.FromClause
    on: Expression
    slot: Expression
    fields: Sequence[Single]
    header: Label = "{label} {slot}"

    def __post_init__(self) -> None:
        take_models(self, "rows", "on", "slot")

    @property
    def masked(self) -> bool:
        return any(field.masked for field in self.fields)

    @property
    def labels(self) -> list[Label]:
        return [self.label, self.header, *(field.label for field in self.fields)]

    def columns(self, slots: int, language: Language) -> list[Column]:
        header = in_language(self.header, language)
        return [
            field.column(header.format(label=in_language(field.label, language), slot=slot))
            for slot in range(1, slots + 1)
            for field in self.fields
        ]
