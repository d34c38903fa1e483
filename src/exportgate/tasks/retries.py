"""How a period and a delivery are tried again while something outside the service is down."""

from datetime import timedelta

FIRST_PAUSE = timedelta(seconds=15)
LONGEST_PAUSE = timedelta(minutes=10)
TELL_OWNER_AFTER = 6
"""Failed tries. With the pauses between them, these take about eight minutes."""

_MOST_DOUBLINGS = 10


def pause_after(failed_tries: int) -> timedelta:
    doublings = min(failed_tries - 1, _MOST_DOUBLINGS)
    return min(FIRST_PAUSE * (1 << doublings), LONGEST_PAUSE)
