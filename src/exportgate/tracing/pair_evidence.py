"""What it says when a short id and other cells of its row agree with an export.

Unrelated tables share more than chance would suggest. Many rows have the same country, and many
lists count months or provinces from 1. So one agreeing cell is seldom enough.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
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
        self, held: Iterable[Pair], *, ids: set[str], rarities: Mapping[str, int], columns: int
    ) -> PairScore:
        """`ids` are the values that the ledger has by themselves.

        `rarities` are those of the companions that several of the export's rows have, in bits.
        `columns` is the number of companions that the ledger has for a row.
        """
        agreeing: dict[tuple[int, str], set[str]] = defaultdict(set)
        for value, companion in held:
            for place in self.places[value, companion]:
                agreeing[place, value].add(companion)
        explained_rows = set()
        explained_ids = set()
        bits_by_value: dict[str, float] = {}
        for (place, value), companions in agreeing.items():
            row = self.rows[place]
            if len(companions) == 1 and not _may_count_alone(row, companions, ids, columns):
                continue
            for companion, bits in _bits_in_row(row, companions, ids, rarities).items():
                explained_rows.add(place)
                explained_ids.add(value)
                bits_by_value[companion] = max(bits, bits_by_value.get(companion, 0))
        if not explained_ids or not self._are_most_ids(len(explained_ids), ids):
            return PairScore(0, 0)
        # Of many rows that are tried, some agree by chance.
        tries = math.log2(len(self.rows) / len(explained_rows))
        bits = sum(max(0, added - tries) for _, added in without_repeats(bits_by_value))
        return PairScore(bits, len(explained_rows))

    def _are_most_ids(self, count: int, ids: set[str]) -> bool:
        """Whether they are at least half of the export's ids that these rows have.

        In a true leak, nearly every id has cells that agree. By chance only a few have, as when
        two shops sell from the same catalogue.
        """
        of_rows = [found for row in self.rows if (found := row & ids)]
        # Other numbers may look like ids too. But a row has only one id, and an id only one row.
        candidates = min(len(of_rows), len(frozenset().union(*of_rows)))
        return 2 * count >= candidates


def _may_count_alone(row: Row, companions: set[str], ids: set[str], columns: int) -> bool:
    """A word or a day counts alone only if neither the ledger nor the row has more."""
    (companion,) = companions
    if not is_vocabulary(companion):
        return True
    others = _telling(row) - companions - ids
    return columns == 1 and all("*" in value for value in others)  # No ledger has a masked one.


def _bits_in_row(
    row: Row, companions: set[str], ids: set[str], rarities: Mapping[str, int]
) -> dict[str, float]:
    """What the agreeing companions of one id say. Those that say nothing are left out."""
    # Each pair of the row had a chance to agree. That hardly matters once two rare ones do.
    tries = math.log2(max(1, len(row & ids)) * (len(row) - 1))
    bits = {one: _bits_of(one) for one in companions if one not in rarities}
    if len(bits) == 1:
        bits = {one: bits[one] - tries for one in bits}
    # Common values often go together, as a product and its price do. So only the best one counts.
    common = [(min(_bits_of(one), rarities[one]), one) for one in companions if one in rarities]
    if common:
        most_bits, best = max(common)
        bits[best] = most_bits - tries
    return {one: value for one, value in bits.items() if value > 0}


def _telling(values: Iterable[str]) -> set[str]:
    return {value for value in values if bits_of(value) >= _LEAST_COMPANION_BITS}


def _bits_of(companion: str) -> float:
    most = _MOST_VOCABULARY_BITS if is_vocabulary(companion) else _MOST_COMPANION_BITS
    return min(most, bits_of(companion))
