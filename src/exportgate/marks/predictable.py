"""Cells that follow from their row's id, such as the time of a reading every 15 minutes.

Another company's table may count in the same way. So it says nothing that such a cell agrees.
"""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction
from itertools import pairwise

from exportgate.marks.information import LEAST_TELLING_BITS, bits_of

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DECIMAL = re.compile(r"-?[0-9]{1,30}\.[0-9]{1,30}")
_DIGITS = re.compile(r"[0-9]{1,30}")
_LONGEST_TEXT = 200
_LEAST_SHARE_OF_EQUAL_STEPS = 1 / 4


def is_predictable(rows: Iterable[tuple[str | None, str | None]]) -> bool:
    """Each row is an id and its cell in one column, both normalised.

    True if the cells often change by the same amount for each step of the id. That also finds a
    counter that starts again, and a day that stays the same for many rows.
    """
    cells = {_as_number(id_): cell for id_, cell in rows if id_ and cell and _is_telling(cell)}
    neighbours = list(pairwise(sorted(cells.items())))
    steps = Counter(
        (_as_number(next_cell) - _as_number(cell)) / (next_id - id_)
        for (id_, cell), (next_id, next_cell) in neighbours
        if _letters_of(cell) == _letters_of(next_cell)
    )
    equal_steps = max(steps.values(), default=0)
    return equal_steps > 1 and equal_steps >= _LEAST_SHARE_OF_EQUAL_STEPS * len(neighbours)


def repeats_id(id_: str, cell: str) -> bool:
    """Whether both end in the same number, as 42 and INV-2026-0042 do."""
    id_numbers = _DIGITS.findall(id_[-_LONGEST_TEXT:])
    cell_numbers = _DIGITS.findall(cell[-_LONGEST_TEXT:])
    if not id_numbers or not cell_numbers or _DAY.match(cell) or _DECIMAL.fullmatch(cell):
        return False
    return int(id_numbers[-1]) == int(cell_numbers[-1])


def _is_telling(cell: str) -> bool:
    """A column of amounts may be 0 in most rows, and its other cells still tell."""
    return bits_of(cell) >= LEAST_TELLING_BITS


def _letters_of(value: str) -> str:
    return "".join(filter(str.isalpha, value[:_LONGEST_TEXT]))


def _as_number(value: str) -> Fraction:
    """A time gives its seconds, a code all its digits, and a value without digits 0."""
    if _DAY.match(value):
        with suppress(ValueError):
            return Fraction(datetime.fromisoformat(value).replace(tzinfo=UTC).timestamp())
    if _DECIMAL.fullmatch(value):
        return Fraction(value)
    return Fraction("".join(_DIGITS.findall(value[:_LONGEST_TEXT])) or 0)
