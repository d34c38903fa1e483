"""Bounds of a time range where the clocks change, as for summer time.

A time that occurs twice means its first occurrence, as it does when a file shows it.
"""

from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo


def first_instant_from(time: datetime, zone: ZoneInfo) -> datetime:
    """Return the first instant at which the zone's clocks show this time or a later one.

    A time with an offset is an instant already.
    """
    if time.tzinfo:
        return time.astimezone(UTC)
    by_old_offset = time.replace(tzinfo=zone, fold=0).astimezone(UTC)
    by_new_offset = time.replace(tzinfo=zone, fold=1).astimezone(UTC)
    if by_new_offset < by_old_offset:  # The clocks skipped this time.
        return _change_between(by_new_offset, by_old_offset, zone)
    return by_old_offset


def as_naive_bound(moment: datetime, zone: ZoneInfo | None) -> datetime:
    """Return the moment in `zone`, to compare with times that are stored there without an offset.

    While the clocks repeat an hour, all stored times of that hour count as past. So the bound moves
    to the end of that hour.
    """
    local = moment.astimezone(zone)
    if zone is None or not local.fold:
        return local
    first = local.replace(fold=0).astimezone(UTC)
    second = local.astimezone(UTC)
    change = _change_between(first, second, zone)
    return (change + (second - first)).astimezone(zone)


def _change_between(early: datetime, late: datetime, zone: ZoneInfo) -> datetime:
    """Find the instant at which the zone's offset changes. That is always at a whole second."""
    start = early.replace(microsecond=0)
    new_offset = late.astimezone(zone).utcoffset()

    def has_changed(seconds: int) -> bool:
        return (start + timedelta(seconds=seconds)).astimezone(zone).utcoffset() == new_offset

    candidates = range(int((late - start).total_seconds()) + 1)
    return start + timedelta(seconds=bisect_left(candidates, True, key=has_changed))
