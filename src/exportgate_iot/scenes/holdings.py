"""SQL for an asset's active main package, and for when its last package runs out.

All scenes share these expressions, so they agree with each other.
"""

from datetime import datetime, time, timedelta
from typing import Any

import sqlalchemy as sa

from exportgate import given
from exportgate_iot.constants import ZONE, AssetType, CalendarType, UsageStatus
from exportgate_iot.scenes.calendar import DaysBetween, DaysLater, EndOfMonths
from exportgate_iot.scenes.parts import Expression, not_below_zero
from exportgate_iot.tables.assets import usage
from exportgate_iot.tables.columns import Instant

active = usage.alias("active")
"""The active main package, once it is joined on `is_active_main`."""

remaining_mb = sa.case(
    (active.c.status == UsageStatus.USED_UP, 0),
    else_=not_below_zero(active.c.data_limit_mb - active.c.data_usage_mb),
)

_MAX_DAYS = 36_500
_MAX_MONTHS = 1_200

_as_of = given(lambda context: context.as_of, Instant)


def _is_main_package(
    held: sa.FromClause, asset_type: AssetType | Expression, asset_id: Expression
) -> Expression:
    of_asset = (held.c.asset_id == asset_id) & (held.c.asset_type == asset_type)
    return of_asset & held.c.master_usage_id.is_(None)


def _first_id(held: sa.FromClause, *conditions: Expression) -> Expression:
    """Select the id of the first matching package, in the order of the queue."""
    first = sa.select(held.c.id).where(*conditions).order_by(held.c.priority, held.c.id).limit(1)
    return first.correlate_except(held).scalar_subquery()


def is_active_main(
    asset_type: AssetType | Expression, asset_id: Expression, held: sa.FromClause = active
) -> Expression:
    """Join condition for an asset's active main package.

    Bad data can give an asset several. Only the first is joined, so the join cannot multiply rows.
    """
    candidate = usage.alias("candidate")
    # A package whose data is used up is still the asset's package until it expires.
    is_unexpired = candidate.c.expires_at.is_(None) | (candidate.c.expires_at >= _as_of)
    is_used_up = (candidate.c.status == UsageStatus.USED_UP) & is_unexpired
    is_current = (candidate.c.status == UsageStatus.ACTIVE) | is_used_up
    is_main = _is_main_package(candidate, asset_type, asset_id)
    return held.c.id == _first_id(candidate, is_main, is_current)


def _is_queued(held: sa.FromClause) -> Expression:
    return (
        _is_main_package(held, active.c.asset_type, active.c.asset_id)
        & (held.c.status == UsageStatus.QUEUED)
        & held.c.paid
    )


def _end_of_package(queued: sa.FromClause, starts_at: Expression) -> Expression:
    """When a queued package ends. Null if it awaits real-name checks or has no valid duration."""
    counts_days = queued.c.calendar_type == CalendarType.BY_DAY
    counts_months = queued.c.calendar_type == CalendarType.NATURAL_MONTH
    days = queued.c.duration_days
    months = queued.c.duration_months
    return sa.case(
        (queued.c.awaits_realname, None),
        (counts_days & days.between(1, _MAX_DAYS), DaysLater(starts_at, days)),
        (counts_months & months.between(1, _MAX_MONTHS), EndOfMonths(starts_at, months)),
    )


def _end_of_queue(queued: sa.FromClause) -> Expression:
    """When the last queued package ends.

    Each package starts where the one before it ends, so a recursive CTE walks the queue in order.
    If one package's end is null, all later ends are null too.
    """
    start: sa.Select[*tuple[Any, ...]] = sa.select(
        active.c.expires_at.label("ends_at"),
        sa.cast(sa.null(), sa.Integer).label("priority"),
        active.c.id.label("id"),
        sa.literal_column("0").label("step"),
    )
    chain = start.correlate(active).cte("chain", recursive=True, nesting=True)

    later = usage.alias("later")
    # The first row of the chain is the active package. It has no priority: the whole queue follows.
    at_start = chain.c.priority.is_(None)
    is_later = sa.tuple_(later.c.priority, later.c.id) > sa.tuple_(chain.c.priority, chain.c.id)
    next_id = _first_id(later, _is_queued(later), at_start | is_later)

    ends_at = _end_of_package(queued, starts_at=chain.c.ends_at)
    step = sa.select(ends_at, queued.c.priority, queued.c.id, chain.c.step + 1)
    step = step.select_from(chain.join(queued, queued.c.id == next_id))
    chain = chain.union_all(step)
    return sa.select(chain.c.ends_at).order_by(chain.c.step.desc()).limit(1).scalar_subquery()


def _final_expiry() -> Expression:
    """When the asset's last package ends, or null if that cannot be estimated."""
    queued = usage.alias("queued")
    has_queue = _first_id(queued, _is_queued(queued)).is_not(None)
    estimate = sa.case(
        (active.c.awaits_realname, None),
        (has_queue, _end_of_queue(queued)),
        else_=active.c.expires_at,
    )
    return sa.type_coerce(estimate, Instant)


final_expiry = _final_expiry()

days_left = DaysBetween(final_expiry, _as_of)


def opaque_to_planner(*conditions: Expression) -> Expression:
    """Wrap conditions on `final_expiry`, so that PostgreSQL guesses that half the rows pass.

    Otherwise it expects only a few rows. Any plan then looks cheap next to the recursive CTE, and
    it chooses to scan a whole table for each row.
    """
    return sa.case((sa.and_(*conditions), sa.true()), else_=sa.false())


def runs_out_within(days: int, *also: Expression) -> Expression:
    """Condition: the final expiry is between now and the end of the day `days` from today.

    An asset that has expired, or whose expiry cannot be estimated, does not match.
    """

    def last_second(as_of: datetime) -> datetime:
        last_day = as_of.astimezone(ZONE).date() + timedelta(days)
        return datetime.combine(last_day, time(23, 59, 59), ZONE)

    end = given(lambda context: last_second(context.as_of), Instant)
    # A queue only adds time. So this test, which can use an index, skips the CTE for most assets.
    active_ends_in_time = active.c.expires_at <= end
    return active_ends_in_time & opaque_to_planner(*also, final_expiry.between(_as_of, end))
