"""Telling whether rows bear an export's mark, and how likely it is that they only seem to."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from exportgate.marks.rows import mark_words

MAX_CHANCE = 1e-6
"""A mark counts when its chance of coincidence, times the number of tests made, is at most this."""


@dataclass(frozen=True)
class Sighting:
    """A row with this identifying value was seen to have these `bits` at the places of its word that `mask` has."""

    value: str
    mask: int
    bits: int


@dataclass(frozen=True)
class Match:
    agreeing: int
    rows: int
    log10_chance: float

    def counts(self, tests: int) -> bool:
        return self.log10_chance + math.log10(tests) <= math.log10(MAX_CHANCE)


class Evidence:
    """Sightings, ready to be tried against many exports.

    Each identifying value counts once, however often its row was copied. It may have been seen with different bits, as
    when two exports of the same rows are merged; at most one of those can agree.
    """

    def __init__(self, sightings: Iterable[Sighting]) -> None:
        masks: dict[str, int] = {}
        kept = [
            one
            for one in dict.fromkeys(sightings)
            if one.mask and masks.setdefault(one.value, one.mask) == one.mask
        ]
        self.values = [one.value.encode() for one in kept]
        self._rows = len(masks)
        self._mask = _packed(one.mask for one in kept)
        self._bits = _packed(one.bits for one in kept)
        self._by_luck = sum(0.5 ** one.mask.bit_count() for one in kept) / max(1, self._rows)

    def against(self, secret: bytes, task_id: str, hashes: bytes) -> Match:
        """`hashes` are those of `values`. One integer holds every row's word, so all rows are compared at once."""
        words = mark_words(secret, task_id, hashes)
        differing = (int.from_bytes(words, "little") ^ self._bits) & self._mask
        agreeing = array("Q", differing.to_bytes(len(words), "little")).count(0)
        return Match(agreeing, self._rows, _log10_tail(self._rows, agreeing, self._by_luck))


def _packed(words: Iterable[int]) -> int:
    return int.from_bytes(b"".join(word.to_bytes(8, "little") for word in words), "little")


@lru_cache(maxsize=4096)
def _log10_tail(trials: int, successes: int, chance: float) -> float:
    """The binomial chance of at least so many successes.

    Rows differ in their chances. Above the mean, the tail for their average is the larger one (Hoeffding, 1956).
    """
    if not successes or successes < min(trials, trials * chance + 1) or chance >= 1:
        return 0.0
    logs = [
        math.lgamma(trials + 1)
        - math.lgamma(k + 1)
        - math.lgamma(trials - k + 1)
        + k * math.log(chance)
        + (trials - k) * math.log1p(-chance)
        for k in range(successes, trials + 1)
    ]
    return min(
        0.0, (logs[0] + math.log(sum(math.exp(log - logs[0]) for log in logs))) / math.log(10)
    )
