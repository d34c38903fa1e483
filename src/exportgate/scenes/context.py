"""The circumstances of one export, and SQL values that depend on them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from exportgate.scope import Viewer


@dataclass(frozen=True)
class Context:
    """Frozen when the export is requested, so that every shard and every retry sees the same."""

    viewer: Viewer
    as_of: datetime
    timezone: ZoneInfo

    @property
    def today(self) -> date:
        return self.as_of.astimezone(self.timezone).date()

    def start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.timezone)


_current: ContextVar[Context] = ContextVar("exportgate.context")


def given(compute: Callable[[Context], Any], type_: Any) -> sa.BindParameter[Any]:
    """A value for use in a scene's SQL that is worked out for each export, such as the viewer's shop."""
    return sa.bindparam(None, type_=type_, callable_=lambda: compute(_current.get()))


@contextmanager
def giving(context: Context) -> Iterator[None]:
    """Statements that run inside the block take their `given` values from this context."""
    token = _current.set(context)
    try:
        yield
    finally:
        _current.reset(token)
