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
        self, held: Iterable[Pair], *, ids: Collection[str], common: set[str], columns: int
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
        lone: dict[int, str] = {}
        for (place, _), companions in agreeing.items():
            rare = companions - common
            if len(companions) > 1:
                explained.add(place)
                bits_by_value |= {one: _bits_of(one) for one in rare}
                continue
            for companion in rare:
                if self._may_count_alone(place, companion, ids, columns):
                    lone[place] = companion
        if lone and self._are_most_rows(len(lone), ids):
            explained |= lone.keys()
            bits_by_value = self._bits_alone(lone) | bits_by_value
        if not explained:
            return PairScore(0, 0)
        # Of many rows that are tried, some agree by chance.
        tries = math.log2(len(self.rows) / len(explained))
        bits = sum(max(0, added - tries) for _, added in without_repeats(bits_by_value))
        return PairScore(bits, len(explained))

    def _may_count_alone(
        self, place: int, companion: str, ids: Collection[str], columns: int
    ) -> bool:
        """A word or a day counts alone only if neither the ledger nor the row has more."""
        if not is_vocabulary(companion):
            return True
        others = _telling(self.rows[place]) - {companion}
        # No ledger has a masked value.
        return columns == 1 and all(value in ids or "*" in value for value in others)

    def _are_most_rows(self, count: int, ids: Collection[str]) -> bool:
        """Whether they are at least half of the rows that have one of the export's ids.

        In a true leak, the one cell agrees in nearly every row. By chance it agrees in a few, as
        when two shops have the same prices.
        """
        return 2 * count >= sum(any(value in ids for value in row) for row in self.rows)

    def _bits_alone(self, companions_by_row: dict[int, str]) -> dict[str, float]:
        """Each counts less in a wide row, since every pair of its cells had a chance to agree."""
        bits = {}
        for place, companion in companions_by_row.items():
            pairs = math.perm(len(self.rows[place]), 2)
            bits[companion] = max(0, _bits_of(companion) - math.log2(pairs))
        return bits


def _telling(values: Iterable[str]) -> set[str]:
    return {value for value in values if bits_of(value) >= _LEAST_COMPANION_BITS}


def _bits_of(companion: str) -> float:
    most = _MOST_VOCABULARY_BITS if is_vocabulary(companion) else _MOST_COMPANION_BITS
    return min(most, bits_of(companion))
