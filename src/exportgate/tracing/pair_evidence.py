"""What it says when a short id and other cells of its row agree with an export.

Unrelated tables share more than chance would suggest. Many rows have the same country, and many
lists count months or provinces from 1. So one agreeing cell is seldom enough.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import permutations
from typing import NamedTuple

from exportgate.marks.information import bits_of, is_vocabulary, without_repeats

Row = frozenset[str]
Pair = tuple[str, str]
"""An id, and a companion: another value of the same row."""

_LEAST_COMPANION_BITS = 4
_MOST_COMPANION_BITS = 24
_MOST_VOCABULARY_BITS = 9
_MOST_PAIRS = 100_000
_MOST_PAIRED_CELLS = 60


class PairScore(NamedTuple):
    bits: float
    explained_rows: int


class PairedRows:
    """The pairs of a leak. They grow with the square of a row's width, so rows are left out."""

    def __init__(self, rows: Sequence[Row]) -> None:
        pairs = sum(min(len(row), _MOST_PAIRED_CELLS) ** 2 for row in rows)
        self.rows = rows[:: max(1, math.ceil(pairs / _MOST_PAIRS))]

    @cached_property
    def places(self) -> dict[Pair, list[int]]:
        """The rows that have each pair."""
        places = defaultdict(list)
        for place, row in enumerate(self.rows):
            cells = sorted(row, key=len)[:_MOST_PAIRED_CELLS]
            telling = _telling(cells)
            for value, companion in permutations(cells, 2):
                if companion in telling:
                    places[value, companion].append(place)
        return places

    def weigh(
        self, held: Iterable[Pair], *, ids: Collection[str], common: Collection[str], columns: int
    ) -> PairScore:
        """`ids` are the values that the ledger has by themselves.

        `common` are those that many of the export's rows have, and `columns` is the number of
        companions that the ledger has for a row.
        """
        agreeing: dict[tuple[int, str], set[str]] = defaultdict(set)
        for value, companion in held:
            for place in self.places[value, companion]:
                agreeing[place, value].add(companion)
        explained = set()
        bits_by_value: dict[str, float] = {}
        for (place, _), companions in agreeing.items():
            if len(companions) > 1 or self._is_enough_alone(place, companions, ids, columns):
                explained.add(place)
                bits_by_value |= {one: _bits_of(one) for one in companions if one not in common}
        if not explained:
            return PairScore(0, 0)
        # Of many rows that are tried, some agree by chance.
        tries = math.log2(len(self.rows) / len(explained))
        bits = sum(max(0, added - tries) for _, added in without_repeats(bits_by_value))
        return PairScore(bits, len(explained))

    def _is_enough_alone(
        self, place: int, companions: set[str], ids: Collection[str], columns: int
    ) -> bool:
        """One companion counts only if the rest of the row does not speak against it."""
        (companion,) = companions
        if columns > 1 and is_vocabulary(companion):
            return False
        others = _telling(self.rows[place]) - companions
        return all(value in ids or "*" in value for value in others)  # No ledger has a masked one.


def _telling(values: Iterable[str]) -> set[str]:
    return {value for value in values if bits_of(value) >= _LEAST_COMPANION_BITS}


def _bits_of(companion: str) -> float:
    most = _MOST_VOCABULARY_BITS if is_vocabulary(companion) else _MOST_COMPANION_BITS
    return min(most, bits_of(companion))
