"""What it says when a short id and other cells of its row agree with an export.

Unrelated tables share more than chance would suggest. Many rows have the same country, and many
lists count months or provinces from 1. So one agreeing cell is seldom enough.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

from exportgate.marks.information import LEAST_TELLING_BITS, bits_of, is_vocabulary, without_repeats
from exportgate.marks.predictable import repeats_id

Row = frozenset[str]
Pair = tuple[str, str]
"""An id, and a companion: another value of the same row."""

_MOST_COMPANION_BITS = 24
_MOST_VOCABULARY_BITS = 9
_MOST_PAIRS = 100_000
_MOST_PAIRED_CELLS = 60
_MOST_ROWS_OF_AN_ID = 2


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
        repeats = Counter(value for row in self.rows for value in row)

        def unlike_an_id(value: str) -> tuple[bool, bool, int, str]:
            return repeats[value] > _MOST_ROWS_OF_AN_ID, "." in value, len(value), value

        places = defaultdict(list)
        for place, row in enumerate(self.rows):
            ids = sorted(row, key=unlike_an_id)[:_MOST_PAIRED_CELLS]
            companions = sorted(_telling(row), key=lambda one: (-_bits_of(one), one))
            for value, companion in product(ids, companions[:_MOST_PAIRED_CELLS]):
                if value != companion:
                    places[value, companion].append(place)
        return places

    def weigh(
        self,
        held: Iterable[Pair],
        *,
        predictable: Collection[Pair],
        ids: set[str],
        rarities: Mapping[str, int],
        columns: int,
    ) -> PairScore:
        """`ids` are the values that the ledger has by themselves.

        `predictable` are the held pairs whose companion follows from the id.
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
            surprising = {
                one
                for one in companions
                if (value, one) not in predictable and not repeats_id(value, one)
            }
            for companion, bits in _bits_in_row(row, surprising, ids, rarities).items():
                explained_rows.add(place)
                explained_ids.add(value)
                bits_by_value[companion] = max(bits, bits_by_value.get(companion, 0))
        if not explained_ids or not self._are_most_ids(len(explained_ids), ids):
            return PairScore(0, 0)
        # Of many rows that are tried, some agree by chance.
        tries = math.log2(len(self.rows) / len(explained_rows))
        # Common values lie close together in any table. For others, that may be a series.
        rare = {one: bits for one, bits in bits_by_value.items() if one not in rarities}
        added_bits = bits_by_value | dict(without_repeats(rare))
        bits = sum(max(0, added - tries) for added in added_bits.values())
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
    return {value for value in values if bits_of(value) >= LEAST_TELLING_BITS}


def _bits_of(companion: str) -> float:
    most = _MOST_VOCABULARY_BITS if is_vocabulary(companion) else _MOST_COMPANION_BITS
    return min(most, bits_of(companion))
