"""Filter values as people type them. Each reader gives the one clean form that is stored with the task."""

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

Clean = int | str | bool
Reader = Callable[[str, object], Clean]

_YEARS = range(1000, 9999)
_YEAR_FIRST = re.compile(
    r"(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?[日号]?|(\d{4})(\d\d)(\d\d)", re.ASCII
)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", re.ASCII)
_YEAR_UNCLEAR = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d?", re.ASCII)
_GROUPED_DIGITS = re.compile("[1-9][0-9]{0,2}([, \u00a0\u202f][0-9]{3})+")
_TRUTH = dict.fromkeys(["true", "1", "yes", "是"], True) | dict.fromkeys(
    ["false", "0", "no", "否"], False
)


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


def _narrow(name: str, value: object) -> str:
    """The value as text, with the full-width digits and signs of a Chinese keyboard made ordinary."""
    if isinstance(value, str):
        return unicodedata.normalize("NFKC", text(name, value))
    return str(value) if isinstance(value, int | float) else ""


def integer(name: str, value: object) -> int:
    return _integer_below(1 << 63, name, value)


def unsigned_integer(name: str, value: object) -> int:
    return _integer_below(1 << 64, name, value)


def _integer_below(limit: int, name: str, value: object) -> int:
    match = re.fullmatch(r"([+-]?[0-9]+)(\.0{1,2})?", _narrow(name, value))
    if match and abs(int(match[1])) < limit:
        return int(match[1])
    raise invalid(
        name,
        value,
        Message("expected.integer"),
    )


def number(name: str, value: object) -> str:
    if re.fullmatch(
        r"[+-]?([0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})", digits := _narrow(name, value)
    ):
        return format(decimal.Decimal(digits), "f")
    raise invalid(
        name,
        value,
        Message("expected.number"),
    )


def boolean(name: str, value: object) -> bool:
    if (truth := _TRUTH.get(_narrow(name, value).lower())) is None:
        raise invalid(name, value, Message("expected.boolean"))
    return truth


def uuid(name: str, value: object) -> str:
    with suppress(ValueError):
        return str(UUID(_narrow(name, value)))
    raise invalid(name, value, Message("expected.uuid"))


def day(name: str, value: object, *, as_end: bool = False) -> str:
    """A date. A date picker may add the time at which the day starts or, `as_end`, ends.

    The calendar's very first or last day, by which programs mean "no bound", is taken at its own end only.
    """
    typed = re.sub("[ T]23:59:59$" if as_end else "[ T]00:00:00$", "", _narrow(name, value))
    readings: list[tuple[str, ...]] = []
    if match := _YEAR_FIRST.fullmatch(typed):
        readings = [tuple(part for part in match.groups() if part)]
    elif match := _YEAR_LAST.fullmatch(typed):
        readings = [match.group(3, 1, 2), match.group(3, 2, 1)]
    days = set()
    for reading in readings:
        with suppress(ValueError):
            days.add(date(*map(int, reading)))
    if len(days) > 1 or _YEAR_UNCLEAR.fullmatch(typed):
        raise problems.AMBIGUOUS_DATE(filter=shown(name), value=shown(value))
    if not days or (
        (found := days.pop()).year not in _YEARS and found != (date.max if as_end else date.min)
    ):
        raise invalid(
            name,
            value,
            Message("expected.day"),
        )
    return found.isoformat()


def several(
    name: str, value: object, read: Reader, *, is_text: bool, names: Collection[str]
) -> list[Clean]:
    """A list, one value, or values pasted with separators between them. `names` are the choices, if there are any.

    Text in a list is taken whole, since it may hold separators. Numbers cannot, so they are split there too.
    """
    items: list[object] = []
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, str) or (isinstance(value, list) and (is_text or names)):
            items.append(item)
        elif names:
            try:
                items += pasted.Pasted(item).choose(pasted.matching(names))
            except pasted.AmbiguousError as error:
                raise ambiguous(name, error.text) from None
        else:
            if not is_text:
                _refuse_thousands(name, item)
            items += pasted.Pasted(item).values(at_spaces=not is_text)
        if len(items) > MAX_VALUES:
            raise problems.TOO_MANY_VALUES(filter=shown(name), limit=MAX_VALUES)
    return list(dict.fromkeys(read(name, item) for item in items))


def _refuse_thousands(name: str, text: str) -> None:
    """`98,121` is a list of two. But on one of several lines, or with `,005` in it, it may be one number."""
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
