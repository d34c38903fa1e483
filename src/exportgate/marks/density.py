"""How closely an export's ids lie together, and so how much it says to find one of them.

Ids that are counted up leave no gaps. Another company that counts in the same way has the same
ids, however long their text is.
"""

import math
import re
import statistics
from collections.abc import Sequence
from itertools import pairwise

# No two companies give out the same one of these, even if they are counted up.
_UNIQUE_IN_THE_WORLD = re.compile(
    r"""
    .*@.*                                              # An e-mail address.
    | [0-9]{11,}[A-Za-z]?                              # A mobile, card or ID number.
    | 89[0-9A-Fa-f]{17,18}                             # An ICCID.
    | [(+][0-9 ().-]+ | 0[0-9]{2,4}[ -][0-9 -]{7,}     # Other phone numbers.
    | [0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}
    """,
    re.VERBOSE,
)
_NUMBER = re.compile(r"[0-9]{1,30}")
_MONTH_NAME = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_LONGEST_TEXT = 200
# The sample has only some of the export's ids, so the true gaps may be smaller.
_MARGIN_BITS = 6


def most_bits_of_an_id(neighbours: Sequence[str]) -> float | None:
    """From normalised ids that follow each other in a sample. None if they set no limit."""
    ids = sorted({one[:_LONGEST_TEXT] for one in neighbours}, key=lambda one: (len(one), one))
    unique = [one for one in ids if _UNIQUE_IN_THE_WORLD.fullmatch(one)]
    gaps = [_bits_between(first, second) for first, second in pairwise(ids)]
    if not gaps or 2 * len(unique) > len(ids):
        return None
    usual_gap = statistics.median_low(gaps)
    if math.isinf(usual_gap):
        return None
    return round(max(0.0, usual_gap - _MARGIN_BITS), 1)


def _bits_between(first: str, second: str) -> float:
    """Infinite if they differ in more than their numbers, as names and UUIDs do."""
    first, second = (_MONTH_NAME.sub("", one) for one in (first, second))
    if _NUMBER.split(first) != _NUMBER.split(second):
        return math.inf
    numbers = zip(_NUMBER.findall(first), _NUMBER.findall(second), strict=True)
    return sum(math.log2(1 + abs(int(one) - int(other))) for one, other in numbers)
