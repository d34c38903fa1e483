"""The circumstances of one export, and SQL values that depend on them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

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


def given(compute: Callable[[Context], Any], type_: Any) -> sa.BindParameter[Any]:
    """A value for use in a scene's SQL that is worked out for each export, such as the viewer's shop."""
    return sa.bindparam(None, type_=type_, callable_=lambda: compute(_current.get()))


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
