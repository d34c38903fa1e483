"""How surprising a value is: an estimate, in bits, of how rarely unrelated data has it.

Any table may hold the number 3 or the word "admin", so finding those in a leak says nothing. The
estimates are rough, and err on the low side. They decide only who is listed as a candidate.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import NamedTuple

_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?:[ T](\d\d:\d\d:\d\d))?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_TOKEN = re.compile(
    r"([0-9]+(?:\.[0-9]+)?)|([\u3040-\u9fff\uac00-\ud7af])|([^\W\d_\u3040-\u9fff\uac00-\ud7af]+)"
)
_LAST_NUMBER = re.compile(r"(.*?)([0-9]{1,30})([^0-9]*)", re.DOTALL)
_ONE_WORD = re.compile(r"[^\W\d_\u3040-\u9fff\uac00-\ud7af]+")

_LONGEST_TEXT = 200
_DAY_BITS = 10
_TIME_OF_DAY_BITS = 16
_BITS_PER_LETTER = 2
_MOST_WORD_BITS = 12
_BITS_PER_IDEOGRAPH = 5
_EMAIL_BITS = 10
# A number this long is a phone or an account number. Even a large export holds few of all those.
_LONG_NUMBER_BITS = 30
_MOST_CROWDING_OF_LONG_NUMBERS = 12


class _Numbered(NamedTuple):
    """A value as its last number and the text around that."""

    pattern: tuple[str, str]
    number: int


def bits_of(value: str) -> float:
    """Of a normalised value."""
    value = value[:_LONGEST_TEXT]
    moment = _MOMENT.fullmatch(value)
    if moment:
        is_round = moment[1] is None or moment[1].endswith("00:00")
        return _DAY_BITS + (0 if is_round else _TIME_OF_DAY_BITS)
    bits: float = _EMAIL_BITS if "@" in value else 0
    for number, ideograph, word in _TOKEN.findall(value):
        if number:
            bits += _bits_of_digits(number.replace(".", ""))
        elif ideograph:
            bits += _BITS_PER_IDEOGRAPH
        else:
            bits += min(_MOST_WORD_BITS, _BITS_PER_LETTER * len(word))
    return bits


def is_vocabulary(value: str) -> bool:
    """Words or a day. However long it is, it may be in many tables, as "United States" is."""
    moment = _MOMENT.fullmatch(value)
    return moment[1] is None if moment else not re.search("[0-9@]", value)


def bits_of_id(value: str, rows: int) -> float:
    """Of finding the value among an export's `rows` ids. The more rows, the less that says."""
    if _ONE_WORD.fullmatch(value):  # A login, a first name or a city.
        return 0
    bits = bits_of(value)
    crowding = math.log2(max(1, rows))
    numbered = _numbered(value)
    if numbered is None or _MOMENT.fullmatch(value):
        return max(0, bits - crowding)
    # The export's ids differ in their number. The text around it is as telling as ever.
    number_bits = _bits_of_digits(str(numbered.number))
    if number_bits >= _LONG_NUMBER_BITS:
        crowding = min(crowding, _MOST_CROWDING_OF_LONG_NUMBERS)
    return bits - min(number_bits, crowding)


def without_repeats(bits_by_value: dict[str, float], rows: int = 1) -> Iterable[tuple[str, float]]:
    """Each value with the bits that it adds to the others. After A-1001, A-1002 is no surprise."""
    series: dict[tuple[str, str], list[tuple[int, str]]] = defaultdict(list)
    for value, bits in bits_by_value.items():
        numbered = _numbered(value)
        if numbered is None:
            yield value, bits
        else:
            series[numbered.pattern].append((numbered.number, value))
    for members in series.values():
        previous = None
        for number, value in sorted(members):
            bits = bits_by_value[value]
            if previous is not None:
                step_bits = _bits_of_digits(str(number - previous))
                bits = min(bits, max(0, step_bits - math.log2(max(1, rows))))
            yield value, bits
            previous = number


def _numbered(value: str) -> _Numbered | None:
    if _DAY.fullmatch(value):
        with suppress(ValueError):
            return _Numbered(("day", "day"), date.fromisoformat(value).toordinal())
    found = _LAST_NUMBER.fullmatch(value[-_LONGEST_TEXT:])
    return _Numbered((found[1], found[3]), int(found[2])) if found else None


def _bits_of_digits(digits: str) -> float:
    """Small numbers are common, and so are round ones and those such as 99999."""
    significant = digits.strip("0")[:40]
    if not significant:
        return 0
    if len(set(significant)) == 1:
        significant = significant[:2]
    return math.log2(int(significant))
