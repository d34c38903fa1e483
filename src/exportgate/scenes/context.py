"""The circumstances of one export, and SQL values that depend on them."""

import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time
from functools import partial
from pathlib import PurePath
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from exportgate.errors import ProblemError, problems
from exportgate.scope import Viewer


@dataclass(frozen=True)
class Context:
    """Frozen when the export is requested, so that every statement and every retry sees the same."""

    viewer: Viewer
    as_of: datetime
    timezone: ZoneInfo

    @property
    def today(self) -> date:
        return self.as_of.astimezone(self.timezone).date()

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.timezone)


SAMPLE_CONTEXT = Context(Viewer("0", "sample"), datetime(2000, 1, 1, tzinfo=UTC), ZoneInfo("UTC"))
"""With which start-up tries a scene's SQL."""

_current: ContextVar[Context] = ContextVar("exportgate.context")
_parameters: ContextVar[Mapping[Any, Any]] = ContextVar("exportgate.parameters")


class GivenFailedError(ProblemError, sa.exc.DontWrapMixin):
    """Left to SQLAlchemy, an AttributeError in a `given` function would become one about SQLAlchemy's objects."""

    def __init__(self, error: Exception) -> None:
        frame = traceback.extract_tb(error.__traceback__)[:2][-1]
        said = repr(error) if isinstance(error, KeyError) else type(error).__name__
        failure = problems.GIVEN_FAILED(
            place=f"{PurePath(frame.filename).name}:{frame.lineno}", error=said
        )
        super().__init__(failure.problem, failure.detail)
        self.original = error


class _Given(sa.BindParameter[Any]):
    inherit_cache = True

    @property
    def effective_value(self) -> Any:
        value = super().effective_value
        if self.expanding and (isinstance(value, str | bytes) or not isinstance(value, Iterable)):
            # IN would take the text "12" for 1 and 2. With a list of one null, neither IN nor NOT IN matches a row.
            return [value]
        return value


class _SampleAttributes(dict[str, Any]):
    """No account's attributes are known at start-up. It notes whether any was asked for."""

    was_read = False

    def __getitem__(self, name: str) -> Any:
        self.was_read = True
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.was_read = True
        return default


def given(compute: Callable[[Context], Any], type_: Any) -> sa.BindParameter[Any]:
    """A value for use in a scene's SQL that is worked out for each export, such as the viewer's shop."""
    return _Given(None, type_=type_, callable_=partial(_computed, compute))


def _computed(compute: Callable[[Context], Any]) -> Any:
    context = _current.get()
    attributes = _SampleAttributes()
    if context == SAMPLE_CONTEXT:
        context = replace(context, viewer=replace(context.viewer, attributes=attributes))
    try:
        return compute(context)
    except Exception as error:
        if attributes.was_read:
            return None
        raise GivenFailedError(error) from error


def parameter_values() -> Mapping[Any, Any]:
    """The value of each `Parameter` in the export that is being read."""
    return _parameters.get()


@contextmanager
def giving(context: Context, parameters: Mapping[Any, Any]) -> Iterator[None]:
    """Statements that run inside the block take their `given` values and their parameters from these."""
    context_token = _current.set(context)
    parameters_token = _parameters.set(parameters)
    try:
        yield
    finally:
        _parameters.reset(parameters_token)
        _current.reset(context_token)
