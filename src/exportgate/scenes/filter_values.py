"""Reading filter values as people type them.

Each reader returns the value's one clean form, which is stored with the task.
"""

import decimal
import re
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import date
from uuid import UUID

from exportgate.errors import ProblemError, problems, shown
from exportgate.i18n import Message
from exportgate.scenes import pasted
from exportgate.scenes.sql import Expression, Holds, holds, stored_type

MAX_CHARACTERS = 1_000
MAX_VALUES = 10_000
YEARS = range(1000, 9999)

Clean = int | str | bool
Reader = Callable[[str, object], Clean]

_YEAR_FIRST = re.compile(
    r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号]?|(\d{4})(\d\d)(\d\d)", re.ASCII
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", re.ASCII)
_YEAR_UNCLEAR = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d?", re.ASCII)
_GROUPED_DIGITS = re.compile("[1-9][0-9]{0,2}([, \u00a0\u202f][0-9]{3})+")
_TRUE_WORDS = ("true", "1", "yes", "是")
_FALSE_WORDS = ("false", "0", "no", "否")


def invalid(name: str, value: object, expected: Message) -> ProblemError:
    return problems.INVALID_FILTER(filter=shown(name), value=shown(value), expected=expected)


def ambiguous(name: str, text: str) -> ProblemError:
    return problems.AMBIGUOUS_LIST(filter=shown(name), value=shown(text))


def text(name: str, value: object) -> str:
    if isinstance(value, int) and not isinstance(value, bool):
        value = str(value)
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        raise problems.FILTER_TOO_LONG(filter=shown(name), limit=MAX_CHARACTERS)
    # No database stores NUL or half a surrogate pair.
    if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
        raise invalid(name, value, Message("expected.text"))
    return pasted.trimmed(value)


def normalized(name: str, value: object) -> str:
    """Return the value as text, with a Chinese keyboard's full-width characters made ordinary."""
    if isinstance(value, str):
        return unicodedata.normalize("NFKC", text(name, value))
    return str(value) if isinstance(value, int | float) else ""


def integer(name: str, value: object) -> int:
    return _integer_below(1 << 63, name, value)


def unsigned_integer(name: str, value: object) -> int:
    return _integer_below(1 << 64, name, value)


def _integer_below(limit: int, name: str, value: object) -> int:
    match = re.fullmatch(r"([+-]?[0-9]+)(\.0{1,2})?", normalized(name, value))
    if match and abs(int(match[1])) < limit:
        return int(match[1])
    raise invalid(name, value, Message("expected.integer"))


def number(name: str, value: object) -> str:
    digits = normalized(name, value)
    if re.fullmatch(r"[+-]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})", digits):
        return format(decimal.Decimal(digits), "f")
    raise invalid(name, value, Message("expected.number"))


def boolean(name: str, value: object) -> bool:
    word = normalized(name, value).lower()
    if word in _TRUE_WORDS:
        return True
    if word in _FALSE_WORDS:
        return False
    raise invalid(name, value, Message("expected.boolean"))


def uuid(name: str, value: object) -> str:
    with suppress(ValueError):
        return str(UUID(normalized(name, value)))
    raise invalid(name, value, Message("expected.uuid"))


def day(name: str, value: object, *, as_end: bool = False) -> str:
    """Read a date. `as_end` says that it ends a range.

    A date picker may add the time at which the day starts, or with `as_end`, at which it ends.
    Programs send the calendar's first or last day to mean "no bound". The first is accepted only
    as a start, and the last only as an end.
    """
    time_of_day = "[ T]23:59:59$" if as_end else "[ T]00:00:00$"
    typed = re.sub(time_of_day, "", normalized(name, value))
    found = only_day(name, value, typed)
    no_bound = date.max if as_end else date.min
    if found and (found.year in YEARS or found == no_bound):
        return found.isoformat()
    raise invalid(name, value, Message("expected.day"))


def only_day(name: str, value: object, typed: str) -> date | None:
    """Return the day that this part of the value means, if any. Refuse it if it can mean two."""
    days = _possible_days(typed)
    if len(days) > 1 or _YEAR_UNCLEAR.fullmatch(typed):
        raise problems.AMBIGUOUS_DATE(filter=shown(name), value=shown(value))
    return next(iter(days), None)


def _possible_days(typed: str) -> set[date]:
    """Return each day that the text can mean. `3/4/2024` can mean two."""
    year_first = _YEAR_FIRST.fullmatch(typed)
    year_last = _YEAR_LAST.fullmatch(typed)
    readings: list[tuple[str, ...]] = []
    if year_first:
        readings = [tuple(part for part in year_first.groups() if part)]
    elif year_last:
        first, second, year = year_last.groups()
        readings = [(year, first, second), (year, second, first)]
    days = set()
    for year, month, day_of_month in readings:
        with suppress(ValueError):
            days.add(date(int(year), int(month), int(day_of_month)))
    return days


def several(
    name: str, value: object, read: Reader, *, is_text: bool, names: Collection[str]
) -> list[Clean]:
    """Read a list, one value, or values pasted with separators between them.

    `names` are the choices, if there are any. Text in a list is taken whole, since it may hold
    separators. Numbers cannot hold any, so they are split inside a list too.
    """
    given = value if isinstance(value, list) else [value]
    take_whole = isinstance(value, list) and (is_text or bool(names))
    items: list[object] = []
    for item in given:
        if isinstance(item, str) and not take_whole:
            items += _split_pasted(name, item, is_text=is_text, names=names)
        else:
            items.append(item)
        if len(items) > MAX_VALUES:
            raise problems.TOO_MANY_VALUES(filter=shown(name), limit=MAX_VALUES)
    return list(dict.fromkeys(read(name, item) for item in items))


def _split_pasted(name: str, text: str, *, is_text: bool, names: Collection[str]) -> list[str]:
    if names:
        try:
            return pasted.Pasted(text).choose(pasted.matching(names))
        except pasted.AmbiguousError as error:
            raise ambiguous(name, error.text) from None
    if not is_text:
        _refuse_thousands(name, text)
    return pasted.Pasted(text).values(at_spaces=not is_text)


def _refuse_thousands(name: str, text: str) -> None:
    """Refuse text that may be one number with thousands separators.

    `98,121` is a list of two. But on one of several lines, or with `,005` in it, it may be one
    number.
    """
    lines = [pasted.unquoted(line) for line in text.splitlines() if line.strip()]
    for line in filter(_GROUPED_DIGITS.fullmatch, lines):
        if len(lines) > 1 or re.search("[, ]0|[\u00a0\u202f]", line):
            raise ambiguous(name, line)


def reader_for(column: Expression) -> Reader:
    if holds(column) is Holds.INTEGER and getattr(stored_type(column), "unsigned", False):
        return unsigned_integer
    return READERS[holds(column)]


READERS: dict[Holds, Reader] = {
    Holds.INTEGER: integer,
    Holds.DECIMAL: number,
    Holds.TEXT: text,
    Holds.UUID: uuid,
    Holds.BOOLEAN: boolean,
    Holds.DATE: day,
}
