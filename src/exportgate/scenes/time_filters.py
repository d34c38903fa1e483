"""Filters on instants, exact to the microsecond. For whole days, see `FromDay` and `ToDay`."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from exportgate.i18n import Message
from exportgate.scenes import filter_values
from exportgate.scenes.context import Context
from exportgate.scenes.filters import OnColumn
from exportgate.scenes.sources import Dialect
from exportgate.scenes.sql import Expression, Holds
from exportgate.scenes.wall_clock import first_instant_from

_MICROSECOND = timedelta(microseconds=1)
_DAY_AND_TIME = re.compile(
    r"(?P<day>.+?)(?: +|T)(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d{1,6}(?P<finer>\d{0,3}))?)?)"
    r" ?(?P<offset>Z|[+-]\d\d(?::?[0-5]\d)?)?",
    re.ASCII,
)


class OnTime(OnColumn):
    """A time without an offset is in the deployment's zone."""

    accepts = frozenset([Holds.TIME])

    @property
    def _reader(self) -> filter_values.Reader:
        return _read_start

    def sample(self) -> Any:
        return next(iter(self.options()), "2000-01-01T00:00:00")


class FromTime(OnTime):
    """At the time, or after it."""

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        moment = first_instant_from(datetime.fromisoformat(value), context.timezone)
        return dialect.is_dated(self.column) & dialect.exactly_since(self.column, moment)


class BeforeTime(OnTime):
    """Before the time. These are the dated rows that `FromTime` leaves out."""

    def clause(self, value: Any, context: Context, dialect: Dialect) -> Expression:
        moment = first_instant_from(self._first_left_out(value), context.timezone)
        return dialect.is_dated(self.column) & dialect.exactly_before(self.column, moment)

    def _first_left_out(self, value: str) -> datetime:
        return datetime.fromisoformat(value)


class ToTime(BeforeTime):
    """At the time, or before it."""

    @property
    def _reader(self) -> filter_values.Reader:
        return _read_end

    def _first_left_out(self, value: str) -> datetime:
        return datetime.fromisoformat(value) + _MICROSECOND


def _read_start(name: str, value: object) -> str:
    """A day without a time means its start."""
    typed = filter_values.normalized(name, value)
    parts = _DAY_AND_TIME.fullmatch(typed) or _DAY_AND_TIME.fullmatch(f"{typed} 00:00")
    time = _time_of(name, value, parts)
    if parts and (parts["finer"] or "").strip("0"):
        time += _MICROSECOND  # No stored time lies between two microseconds.
    return time.isoformat()


def _read_end(name: str, value: object) -> str:
    """A day without a time is refused, since lists differ in whether they mean its start or end."""
    parts = _DAY_AND_TIME.fullmatch(filter_values.normalized(name, value))
    return _time_of(name, value, parts).isoformat()


def _time_of(name: str, value: object, parts: re.Match[str] | None) -> datetime:
    """Digits beyond the microsecond are dropped."""
    day = filter_values.only_day(name, value, parts["day"]) if parts else None
    if parts and day and day.year in filter_values.YEARS:
        hour, _, rest = parts["clock"].partition(":")
        with suppress(ValueError):
            return datetime.fromisoformat(f"{day}T{hour:0>2}:{rest}{parts['offset'] or ''}")
    raise filter_values.invalid(name, value, Message("expected.time"))
