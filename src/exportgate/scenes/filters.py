"""Filters: what a request may say to narrow a scene's rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, ClassVar

import sqlalchemy as sa

from exportgate.errors import ProblemError, Words
from exportgate.scenes import typed
from exportgate.scenes.context import Context
from exportgate.scenes.sources import Dialect
from exportgate.scenes.sql import Expression, Holds, holds, stored_code, stored_type, take_models, untyped

_SAMPLES = {Holds.TEXT: "0", Holds.UUID: "0" * 32, Holds.DATE: "2000-01-01"}
PYTHON_TYPES: dict[type, Holds] = {int: Holds.INTEGER, str: Holds.TEXT, bool: Holds.BOOLEAN, date: Holds.DATE}


class _Undeclared(tuple[str, ...]):
    pass


UNDECLARED: Sequence[str] = _Undeclared()
"""The default of `reveals`. Unlike `[]`, it does not promise that nothing is revealed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Filter(ABC):
    """`choices` maps the allowed values to their names; a request may give either.

    A filter is known to reveal the fields whose columns it reads. `reveals` names further ones, such as loaded fields.
    Over SQL text or a view, a filter without `reveals` is taken to reveal every guarded field.
    """

    label: str | None = None
    choices: Mapping[Any, str] | None = None
    reveals: Sequence[str] = UNDECLARED

    many: ClassVar[bool] = False

    @property
    @abstractmethod
    def takes(self) -> Holds: ...

    @abstractmethod
    def clause(self, value: Any, context: Context, dialect: Dialect) -> Any:
        """The condition for a value that `read` gave."""

    @property
    def required(self) -> bool:
        return False

    def is_unset(self, value: object) -> bool:
        """List pages send null or an empty string for a box left empty. 0, false and [] are values."""
        return value is None or (isinstance(value, str) and not value.strip())

    def read(self, name: str, value: object) -> Any:
        if not self.many:
            return self._read_one(name, value)
        return typed.several(name, value, self._read_one, numeric=self.takes is not Holds.TEXT and not self.choices)

    def _read_one(self, name: str, value: object) -> typed.Clean:
        reader, names = typed.READERS[self.takes], self.options()
        if not names:
            return reader(name, value)
        if isinstance(value, str) and value.strip() not in map(str, names):
            value = next((code for code, said in names.items() if said == value.strip()), value)
        listed = ", ".join(f"{code} ({said})" for code, said in names.items())
        with suppress(ProblemError):
            if (clean := reader(name, value)) in names:
                return clean
        raise typed.invalid(name, value, Words(f"one of {listed}", f"以下之一：{listed}"))

    def options(self) -> dict[typed.Clean, str]:
        reader = typed.READERS[self.takes]
        return {
            reader("choices", stored_code(code, getattr(self, "column", None))): name
            for code, name in (self.choices or {}).items()
        }

    def sample(self) -> Any:
        """Some valid value, with which start-up tries the filter."""
        return self.read("sample", next(iter(self.options()), _SAMPLES.get(self.takes, 0)))


@dataclass(frozen=True, eq=False)
class OnColumn(Filter):
    column: Expression

    accepts: ClassVar[frozenset[Holds]] = frozenset(typed.READERS)

    def __post_init__(self) -> None:
        take_models(self, "column")

    @property
    def takes(self) -> Holds:
        return holds(self.column)


class _Among(OnColumn):
    def options(self) -> dict[typed.Clean, str]:
        """A database enum has its own choices; comparing it with anything else is an error."""
        return super().options() or {value: value for value in getattr(stored_type(self.column), "enums", ())}


class Equals(_Among):
    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return dialect.among(self.column, [value])


class OneOf(_Among):
    """Any of several values. An empty list matches no row."""

    many = True

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return dialect.among(self.column, value) if value else sa.false()


class Ids(OneOf):
    """The rows that were selected. Here an empty string is an empty selection too, never "all rows"."""

    def is_unset(self, value: object) -> bool:
        return value is None


class Contains(OnColumn):
    """Part of a text, in either case. `%` and `_` stand for themselves."""

    accepts = frozenset([Holds.TEXT])

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return sa.cast(self.column, sa.Text).icontains(value, autoescape=True)


class AtLeast(OnColumn):
    accepts = frozenset([Holds.INTEGER, Holds.DECIMAL])

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        return self.column >= dialect.number(self.column, value)


class AtMost(OnColumn):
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
        dated, day = dialect.is_dated(self.column), date.fromisoformat(value)
        return dated if day in (date.min, date.max) else dated & self._bound(day, context, dialect)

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
        return typed.day(name, value, as_end=True)

    def _bound(self, day: date, context: Context, dialect: Dialect) -> Expression:
        next_day = day + timedelta(1)
        if holds(self.column) is Holds.DATE:
            return self.column < untyped(next_day.isoformat())
        return dialect.before(self.column, context.start_of(next_day))


@dataclass(frozen=True, eq=False)
class Where(Filter):
    """Any other condition: `condition(value, context)` gives the SQL for an `int`, `str`, `bool` or `date`."""

    type: type[int | str | bool | date]
    condition: Callable[[Any, Context], Any]

    @property
    def takes(self) -> Holds:
        return PYTHON_TYPES[self.type]

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Any:
        return self.condition(date.fromisoformat(value) if self.type is date else value, context)
