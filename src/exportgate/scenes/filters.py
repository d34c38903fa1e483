"""Filters: what a request may say to narrow a scene's rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, ClassVar

import sqlalchemy as sa

from exportgate.errors import ProblemError
from exportgate.i18n import Label, Message
from exportgate.scenes import filter_values, pasted
from exportgate.scenes.context import Context
from exportgate.scenes.digest_marks import NOT_DIGESTED
from exportgate.scenes.names import Names
from exportgate.scenes.sources import Dialect
from exportgate.scenes.sql import (
    Expression,
    Holds,
    holds,
    stored_code,
    stored_type,
    take_models,
    untyped,
)

_SAMPLES = {Holds.TEXT: "0", Holds.UUID: "0" * 32, Holds.DATE: "2000-01-01"}
PYTHON_TYPES: dict[type, Holds] = {
    int: Holds.INTEGER,
    str: Holds.TEXT,
    bool: Holds.BOOLEAN,
    date: Holds.DATE,
}


EXACTLY = "exactly"
"""`{EXACTLY: ids}` is the clean form of ids that must not match by their column's collation."""


class ValueRejectedError(Exception):
    """The function of a `Where` could not take its value."""


class _Undeclared(tuple[str, ...]):
    pass


UNDECLARED: Sequence[str] = _Undeclared()
"""The default of `reveals`. Unlike `[]`, it does not promise that nothing is revealed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Filter(ABC):
    """The base of all filters.

    `choices` maps the allowed values to their names. A request may give either.

    A filter is known to reveal the fields whose columns it reads. `reveals` names further fields,
    such as loaded ones. Over SQL text or a view, a filter without `reveals` is assumed to reveal
    every guarded field.
    """

    label: Label | None = None
    choices: Mapping[Any, str] | None = None
    reveals: Sequence[str] = UNDECLARED

    many: ClassVar[bool] = False

    @property
    @abstractmethod
    def takes(self) -> Holds: ...

    @abstractmethod
    def clause(self, value: Any, context: Context, dialect: Dialect) -> Any:
        """Return the SQL condition for a value that `read` gave."""

    @property
    def required(self) -> bool:
        return False

    def is_unset(self, value: object) -> bool:
        """Whether the value means "no filter".

        List pages send null or an empty string for a box left empty. 0, false and [] are values.
        """
        return value is None or (isinstance(value, str) and not pasted.trimmed(value))

    def read(self, name: str, value: object) -> Any:
        """Validate a request's value, and return its clean form."""
        if not self.many:
            return self._read_one(name, value)
        names = [str(text) for option in self.options().items() for text in option]
        return filter_values.several(
            name, value, self._read_one, is_text=self.takes is Holds.TEXT, names=names
        )

    @property
    def _reader(self) -> filter_values.Reader:
        return filter_values.READERS[self.takes]

    def _read_one(self, name: str, value: object) -> filter_values.Clean:
        reader = self._reader
        options = self.options()
        if not options:
            return reader(name, value)
        if isinstance(value, str):
            value = _code_for(value, options)
        with suppress(ProblemError):
            clean = reader(name, value)
            if clean in options:
                return clean
        listed = ", ".join(f"{code} ({label})" for code, label in options.items())
        raise filter_values.invalid(name, value, Message("expected.choice", choices=listed))

    def options(self) -> dict[filter_values.Clean, str]:
        """Return the names of the choices, by their codes in the clean form."""
        column = getattr(self, "column", None)
        choices = self.choices or {}
        return {
            self._reader("choices", stored_code(code, column)): name
            for code, name in choices.items()
        }

    def sample(self) -> Any:
        """Return some valid value, with which start-up tries the filter."""
        value = next(iter(self.options()), _SAMPLES.get(self.takes, 0))
        return self.read("sample", [value] if self.many else value)


@dataclass(frozen=True, eq=False)
class OnColumn(Filter):
    column: Expression

    accepts: ClassVar[frozenset[Holds]] = frozenset(filter_values.READERS)

    def __post_init__(self) -> None:
        take_models(self, "column")

    @property
    def takes(self) -> Holds:
        return holds(self.column)


class OnValue(OnColumn):
    """A filter that compares its column with values of the column's own type."""

    @property
    def _reader(self) -> filter_values.Reader:
        return filter_values.reader_for(self.column)


@dataclass(frozen=True, eq=False)
class Among(OnValue):
    names: Names | None = field(default=None, kw_only=True, metadata=NOT_DIGESTED)

    def options(self) -> dict[filter_values.Clean, str]:
        declared = super().options()
        if declared:
            return declared
        # A database enum has its own choices. Comparing it with anything else is an error.
        enums = getattr(stored_type(self.column), "enums", ())
        return {value: value for value in enums}


class Equals(Among):
    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return dialect.among(self.column, [value])


class OneOf(Among):
    """Any of several values. An empty list matches no row."""

    many = True

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return dialect.among(self.column, value) if value else sa.false()


class Ids(OneOf):
    """The rows that were selected. An empty string is an empty selection too, never "all rows"."""

    def is_unset(self, value: object) -> bool:
        return value is None

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        if isinstance(value, dict):
            return dialect.exactly_among(self.column, value[EXACTLY])
        return super().clause(value, context, dialect)


class Contains(OnColumn):
    """Part of a text, in either case. `%` and `_` stand for themselves."""

    accepts = frozenset([Holds.TEXT])

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return dialect.contains(self.column, value)


class AtLeast(OnValue):
    accepts = frozenset([Holds.INTEGER, Holds.DECIMAL])

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return self.column >= dialect.number(self.column, value)


class AtMost(OnValue):
    accepts = AtLeast.accepts

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return self.column <= dialect.number(self.column, value)


class OnDay(OnColumn):
    """Days are those of the deployment's time zone. A date column is compared as it is."""

    accepts = frozenset([Holds.DATE, Holds.TIME])

    @property
    def takes(self) -> Holds:
        return Holds.DATE

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        has_date = dialect.is_dated(self.column)
        day = date.fromisoformat(value)
        if day in (date.min, date.max):  # Programs send these to mean "no bound".
            return has_date
        return has_date & self._bound(day, context, dialect)

    @abstractmethod
    def _bound(self, day: date, context: Context, dialect: Dialect) -> Expression: ...


class FromDay(OnDay):
    def _bound(self, day: date, context: Context, dialect: Dialect) -> Expression:
        if holds(self.column) is Holds.DATE:
            return self.column >= untyped(day.isoformat())
        return dialect.since(self.column, context.start_of(day))


class ToDay(OnDay):
    """Up to the end of the day."""

    def read(self, name: str, value: object) -> Any:
        return filter_values.day(name, value, as_end=True)

    def _bound(self, day: date, context: Context, dialect: Dialect) -> Expression:
        next_day = day + timedelta(1)
        if holds(self.column) is Holds.DATE:
            return self.column < untyped(next_day.isoformat())
        return dialect.before(self.column, context.start_of(next_day))


@dataclass(frozen=True, eq=False)
class Where(Filter):
    """Any other condition.

    `condition(value, context)` gives the SQL for an `int`, `str`, `bool` or `date`. If the function
    raises for a value, as when it parses it, that value is refused.
    """

    type: type[int | str | bool | date]
    condition: Callable[[Any, Context], Any]

    @property
    def takes(self) -> Holds:
        return PYTHON_TYPES[self.type]

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Any:
        try:
            if self.type is date:
                value = date.fromisoformat(value)
            condition = self.condition(value, context)
        except ProblemError:
            raise
        except Exception as error:
            if _is_mistake_in_code(error):
                raise
            raise ValueRejectedError from error
        if _binds_too_large_integer(condition, dialect):
            raise ValueRejectedError
        return condition


def _code_for(text: str, options: Mapping[filter_values.Clean, str]) -> filter_values.Clean:
    """Return the code of the choice with this name, or else the text. A code wins over a name."""
    typed = pasted.trimmed(text)
    if typed in map(str, options):
        return text
    return next((code for code, label in options.items() if label == typed), text)


def _binds_too_large_integer(condition: Any, dialect: Dialect) -> bool:
    if not isinstance(condition, sa.ClauseElement):
        return False
    return any(
        type(part.value) is int and abs(part.value) >= dialect.integer_limit(part.type)
        for part in sa.sql.visitors.iterate(condition)
        if isinstance(part, sa.BindParameter)
    )


def _is_mistake_in_code(error: Exception) -> bool:
    """Whether the error is a bug in a `Where` function, so that no other value would help."""
    if isinstance(error, AttributeError):
        # `re.match(...).group()` raises this on None when the value does not match. That is no bug.
        return error.obj is not None or error.name is None
    return isinstance(error, NameError | ImportError | sa.exc.SQLAlchemyError)
