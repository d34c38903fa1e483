"""Relative days, such as "last month", in the filters that take a day or a time."""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from exportgate.errors import problems, shown
from exportgate.scenes.filters import AtLeast, AtMost, Filter, FromDay, ToDay
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Holds
from exportgate.scenes.time_filters import BeforeTime, FromTime, ToTime

_DAY = timedelta(days=1)
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_MAX_LENGTH = 40
_RELATIVE = re.compile(
    r"(?:(?P<side>start|end) of )?"
    r"(?:(?P<day>today|yesterday)"
    r"|(?P<which>this|last) (?P<unit>week|month|quarter|year)"
    r"|last (?P<last_days>[1-9][0-9]{0,3}) days?"
    r"|(?P<days_ago>[0-9]{1,4}) days? ago)"
)


def has_relative_days(scene: Scene, filters: Mapping[str, Any]) -> bool:
    return any(
        _parsed(scene.filters.get(name), item)
        for name, value in filters.items()
        for item in (value if isinstance(value, list) else [value])
    )


def with_days_resolved(scene: Scene, filters: Mapping[str, Any], today: date) -> dict[str, Any]:
    """The filters with each relative day as a date. All other values stay as they are."""

    def resolved(name: str, value: object) -> object:
        parts = _parsed(scene.filters.get(name), value)
        return _bound(name, scene.filters[name], parts, today) if parts else value

    clean: dict[str, Any] = {}
    for name, value in filters.items():
        if isinstance(value, list):
            clean[name] = [resolved(name, item) for item in value]
        else:
            clean[name] = resolved(name, value)
    return clean


def _parsed(declared: Filter | None, value: object) -> re.Match[str] | None:
    if declared is None or declared.takes not in (Holds.DATE, Holds.TIME):
        return None
    if not isinstance(value, str) or len(value) > _MAX_LENGTH:
        return None
    return _RELATIVE.fullmatch(" ".join(value.lower().replace("_", " ").split()))


def _bound(name: str, declared: Filter, parts: re.Match[str], today: date) -> str:
    """A lower bound and `BeforeTime` take the span's start. Any other upper bound takes its end."""
    first, last = _span(parts, today)
    side = parts["side"] or _side_of(declared)
    if side is None and first != last:
        raise problems.AMBIGUOUS_SPAN(filter=shown(name), value=parts[0])
    if side != "end":
        return f"{first}T00:00:00" if declared.takes is Holds.TIME else str(first)
    if declared.takes is Holds.DATE:
        return str(last)
    if isinstance(declared, BeforeTime) and not isinstance(declared, ToTime):
        return f"{last + _DAY}T00:00:00"
    return f"{last}T23:59:59.999999"


def _side_of(declared: Filter) -> str | None:
    if isinstance(declared, ToDay | ToTime | AtMost):
        return "end"
    if isinstance(declared, FromDay | FromTime | BeforeTime | AtLeast):
        return "start"
    return None


def _span(parts: re.Match[str], today: date) -> tuple[date, date]:
    """The first and the last day. A week begins on Monday."""
    if parts["last_days"]:
        return today - int(parts["last_days"]) * _DAY, today - _DAY
    if not parts["unit"]:
        days_ago = int(parts["days_ago"] or parts["day"] == "yesterday")
        return today - days_ago * _DAY, today - days_ago * _DAY
    back = int(parts["which"] == "last")
    if parts["unit"] == "week":
        monday = today - (today.weekday() + 7 * back) * _DAY
        return monday, monday + 6 * _DAY
    length = _MONTHS_IN[parts["unit"]]
    this_month = 12 * today.year + today.month - 1
    start = (this_month // length - back) * length
    return _first_of_month(start), _first_of_month(start + length) - _DAY


def _first_of_month(months_since_year_zero: int) -> date:
    year, month = divmod(months_since_year_zero, 12)
    return date(year, month + 1, 1)
