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
_YEAR = r"20[1-3]\d"
_SHORT_YEAR = r"[23]\d"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DAY_OF_MONTH = r"(?:0[1-9]|[12]\d|3[01])"
# Many companies start their document numbers with the day, the month or the year.
_DATE_IN_CODE = re.compile(
    rf"""
    (?<![0-9.])
    (?: (?:{_YEAR}|{_SHORT_YEAR}) {_MONTH} {_DAY_OF_MONTH}
      | {_YEAR} [-/] {_MONTH} (?: [-/] {_DAY_OF_MONTH} )? (?!\d)
      | (?: {_YEAR} {_MONTH}? | {_SHORT_YEAR} {_MONTH} ) (?= 0\d | [-/_A-Za-z]+\d )
    )
    (?! [0-9]*\.[0-9] )
    """,
    re.VERBOSE,
)
_ROUND_START = re.compile(r"^([1-9])0{3,}")

LEAST_TELLING_BITS = 4
"""A cell with fewer bits, such as 0 or 7, is not compared as part of a row."""

_LONGEST_TEXT = 200
_DAY_BITS = 10
# The first pattern that a time of day matches gives its bits.
_TIME_OF_DAY_BITS = {r"..:00:00": 0, r"..:.[05]:00": 4, r"..:..:00": 8, r"..:..:..": 16}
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
        time = moment[1] or "00:00:00"
        matching = [bits for form, bits in _TIME_OF_DAY_BITS.items() if re.match(form, time)]
        return _DAY_BITS + matching[0]
    bits = 0.0
    word_bits = 0
    for number, ideograph, word in _TOKEN.findall(_without_dates(value)):
        if number:
            bits += _bits_of_digits(number.replace(".", ""))
        elif ideograph:
            bits += _BITS_PER_IDEOGRAPH
        else:
            word_bits += min(_MOST_WORD_BITS, _BITS_PER_LETTER * len(word))
    if "@" in value:
        return bits + word_bits + _EMAIL_BITS
    if value[-1:].isdigit():  # The words before a counter are a label, as in SALES-ORDER-17.
        word_bits = min(_MOST_WORD_BITS, word_bits)
    return bits + word_bits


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
    found = _LAST_NUMBER.fullmatch(_without_dates(value[-_LONGEST_TEXT:]))
    return _Numbered((found[1], found[3]), int(found[2])) if found else None


def _without_dates(value: str) -> str:
    """Each date in a code becomes 0, which has no bits. A value that is only a time stays."""
    return value if _MOMENT.fullmatch(value) else _DATE_IN_CODE.sub("0", value)


def _bits_of_digits(digits: str) -> float:
    """Small numbers are common, and so are round ones and those such as 99999 or 1000017."""
    significant = _ROUND_START.sub(r"\1", digits.strip("0"))[:40]
    if not significant:
        return 0
    if len(set(significant)) == 1:
        significant = significant[:2]
    return math.log2(int(significant))
