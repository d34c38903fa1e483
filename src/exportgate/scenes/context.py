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
    """Who an export is for, and when it was requested.

    It is frozen at the request, so that every statement and every retry sees the same.
    """

    viewer: Viewer
    as_of: datetime
    timezone: ZoneInfo

    @property
    def today(self) -> date:
        return self.as_of.astimezone(self.timezone).date()

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.timezone)


SAMPLE_CONTEXT = Context(Viewer("0", "sample"), datetime(2000, 1, 1, tzinfo=UTC), ZoneInfo("UTC"))
"""The context with which start-up tries a scene's SQL."""

_current: ContextVar[Context] = ContextVar("exportgate.context")
_parameters: ContextVar[Mapping[Any, Any]] = ContextVar("exportgate.parameters")


class GivenFailedError(ProblemError, sa.exc.DontWrapMixin):
    """A `given` function raised an error.

    Without this class, SQLAlchemy would turn an AttributeError into one about its own objects.
    """

    def __init__(self, error: Exception) -> None:
        # The first frame is `_computed`. The second, if there is one, is the application's.
        frame = traceback.extract_tb(error.__traceback__)[:2][-1]
        place = f"{PurePath(frame.filename).name}:{frame.lineno}"
        summary = repr(error) if isinstance(error, KeyError) else type(error).__name__
        failure = problems.GIVEN_FAILED(place=place, error=summary)
        super().__init__(failure.problem, failure.detail)
        self.original = error


class _Given(sa.BindParameter[Any]):
    inherit_cache = True

    @property
    def effective_value(self) -> Any:
        value = super().effective_value
        if self.expanding and (isinstance(value, str | bytes) or not isinstance(value, Iterable)):
            # IN would take the text "12" for 1 and 2. None becomes a list of one null, with which
            # neither IN nor NOT IN matches a row.
            return [value]
        return value


class _SampleAttributes(dict[str, Any]):
    """Empty attributes that record whether any was asked for. Start-up knows no account's."""

    was_read = False

    def __getitem__(self, name: str) -> Any:
        self.was_read = True
        raise KeyError(name)

    def get(self, name: str, default: Any = None) -> Any:
        self.was_read = True
        return default


def given(compute: Callable[[Context], Any], type_: Any) -> sa.BindParameter[Any]:
    """Return a value for a scene's SQL that is computed for each export.

    The viewer's shop is an example.
    """
    return _Given(None, type_=type_, callable_=partial(_computed, compute))


def _computed(compute: Callable[[Context], Any]) -> Any:
    context = _current.get()
    attributes = _SampleAttributes()
    if context == SAMPLE_CONTEXT:
        context = replace(context, viewer=replace(context.viewer, attributes=attributes))
    try:
        return compute(context)
    except Exception as error:
        if attributes.was_read:  # The sample viewer has no attributes, so this is expected.
            return None
        raise GivenFailedError(error) from error


def parameter_values() -> Mapping[Any, Any]:
    """Return the value of each `Parameter` in the export that is being read."""
    return _parameters.get()


@contextmanager
def giving(context: Context, parameters: Mapping[Any, Any]) -> Iterator[None]:
    """Supply the `given` values and the parameters for statements that run inside the block."""
    context_token = _current.set(context)
    parameters_token = _parameters.set(parameters)
    try:
        yield
    finally:
        _parameters.reset(parameters_token)
        _current.reset(context_token)
