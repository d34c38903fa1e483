"""Detecting an export's watermark in rows, and the chance that a match is a coincidence."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from exportgate.marks.rows import mark_words

MAX_CHANCE = 1e-6
"""A watermark counts if its chance of coincidence, times the number of tests, is at most this."""


@dataclass(frozen=True)
class Sighting:
    """The watermark bits that were seen in one row.

    `value` is the row's identifying value. `mask` says which bits of its 64-bit word could be read,
    and `bits` holds them.
    """

    value: str
    mask: int
    bits: int


@dataclass(frozen=True)
class Match:
    agreeing: int
    rows: int
    log10_chance: float

    def counts(self, tests: int) -> bool:
        """Whether the match is significant, given that this many tests were made in all."""
        return is_significant(self.log10_chance, tests)


def is_significant(log10_chance: float, tests: int) -> bool:
    return log10_chance + math.log10(tests) <= math.log10(MAX_CHANCE)


class Evidence:
    """Sightings, ready to be tested against the watermarks of many exports.

    Each identifying value counts once, however often its row was copied. It may have been seen with
    different bits, as when two exports of the same rows are merged. At most one of those can agree.
    """

    def __init__(self, sightings: Iterable[Sighting]) -> None:
        masks: dict[str, int] = {}
        kept = []
        for sighting in dict.fromkeys(sightings):
            if not sighting.mask:
                continue
            # Under two different masks, one value could agree twice. So only its first mask counts.
            first_mask = masks.setdefault(sighting.value, sighting.mask)
            if sighting.mask == first_mask:
                kept.append(sighting)
        self.values = [one.value.encode() for one in kept]
        self._rows = len(masks)
        self._mask = _packed(one.mask for one in kept)
        self._bits = _packed(one.bits for one in kept)
        expected_by_chance = sum(0.5 ** one.mask.bit_count() for one in kept)
        self._chance_per_row = expected_by_chance / max(1, self._rows)

    def against(self, secret: bytes, task_id: str, hashes: bytes) -> Match:
        """Test for the watermark of one export. `hashes` are those of `self.values`.

        One large integer holds every row's word, so all rows are compared at once.
        """
        words = mark_words(secret, task_id, hashes)
        differing = (int.from_bytes(words, "little") ^ self._bits) & self._mask
        agreeing = array("Q", differing.to_bytes(len(words), "little")).count(0)
        log10_chance = _log10_tail(self._rows, agreeing, self._chance_per_row)
        return Match(agreeing=agreeing, rows=self._rows, log10_chance=log10_chance)


def _packed(words: Iterable[int]) -> int:
    return int.from_bytes(b"".join(word.to_bytes(8, "little") for word in words), "little")


@lru_cache(maxsize=4096)
def _log10_tail(trials: int, successes: int, chance: float) -> float:
    """The log10 of the binomial chance of at least this many successes.

    Rows differ in their chances, and `chance` is their average. That is on the safe side: above the
    mean, the tail for the average is the larger one (Hoeffding, 1956).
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
    # The terms are summed relative to the first and largest, so that they do not underflow.
    log_tail = logs[0] + math.log(sum(math.exp(log - logs[0]) for log in logs))
    return min(0.0, log_tail / math.log(10))
