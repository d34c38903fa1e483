"""An asset's active main package, and when its packages finally run out. Every scene that needs them asks here."""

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

_as_of = given(lambda context: context.as_of, Instant)


def _mains(
    held: sa.FromClause, asset_type: AssetType | Expression, asset_id: Expression
) -> Expression:
    of_asset = (held.c.asset_id == asset_id) & (held.c.asset_type == asset_type)
    return of_asset & held.c.master_usage_id.is_(None)


def _first(held: sa.FromClause, *conditions: Expression) -> Expression:
    first = sa.select(held.c.id).where(*conditions).order_by(held.c.priority, held.c.id).limit(1)
    return first.correlate_except(held).scalar_subquery()


def is_active_main(
    asset_type: AssetType | Expression, asset_id: Expression, held: sa.FromClause = active
) -> Expression:
    """Faulty data can have several active main packages. Taking one by id keeps a join from multiplying rows."""
    candidate = usage.alias("candidate")
    # A package whose data is used up is still the asset's package until it expires.
    is_unexpired = candidate.c.expires_at.is_(None) | (candidate.c.expires_at >= _as_of)
    is_current = (candidate.c.status == UsageStatus.ACTIVE) | (
        (candidate.c.status == UsageStatus.USED_UP) & is_unexpired
    )
    return held.c.id == _first(candidate, _mains(candidate, asset_type, asset_id), is_current)


def _queued(held: sa.FromClause) -> Expression:
    return (
        _mains(held, active.c.asset_type, active.c.asset_id)
        & (held.c.status == UsageStatus.QUEUED)
        & held.c.paid
    )


def _final_expiry() -> Expression:
    """Each queued package starts where the one before it ends, so the queue is walked in order.

    One that cannot be dated gives null, which carries through to the end: the expiry is then not estimable.
    """
    start: sa.Select[*tuple[Any, ...]] = sa.select(
        active.c.expires_at.label("ends_at"),
        sa.cast(sa.null(), sa.Integer).label("priority"),
        active.c.id.label("id"),
        sa.literal_column("0").label("step"),
    )
    chain = start.correlate(active).cte("chain", recursive=True, nesting=True)
    later, queued = usage.alias("later"), usage.alias("queued")
    follows = chain.c.priority.is_(None) | (
        sa.tuple_(later.c.priority, later.c.id) > sa.tuple_(*chain.c["priority", "id"])
    )
    by_day = (queued.c.calendar_type == CalendarType.BY_DAY) & queued.c.duration_days.between(
        1, 36_500
    )
    by_month = (
        queued.c.calendar_type == CalendarType.NATURAL_MONTH
    ) & queued.c.duration_months.between(1, 1_200)
    ends_at = sa.case(
        (queued.c.awaits_realname, None),
        (by_day, DaysLater(chain.c.ends_at, queued.c.duration_days)),
        (by_month, EndOfMonths(chain.c.ends_at, queued.c.duration_months)),
    )
    step = sa.select(ends_at, queued.c.priority, queued.c.id, chain.c.step + 1)
    chain = chain.union_all(
        step.select_from(chain.join(queued, queued.c.id == _first(later, _queued(later), follows)))
    )
    walked = sa.select(chain.c.ends_at).order_by(chain.c.step.desc()).limit(1).scalar_subquery()
    has_queue = _first(queued, _queued(queued)).is_not(None)
    estimate = sa.case(
        (active.c.awaits_realname, None), (has_queue, walked), else_=active.c.expires_at
    )
    return sa.type_coerce(estimate, Instant)


final_expiry = _final_expiry()

days_left = DaysBetween(final_expiry, _as_of)


def costly(*conditions: Expression) -> Expression:
    """Wraps conditions on `final_expiry`, so that PostgreSQL guesses that half the rows pass.

    Left to itself it expects a handful, and then, as any plan looks cheap beside the walk, scans a table for each.
    """
    return sa.case((sa.and_(*conditions), sa.true()), else_=sa.false())


def runs_out_within(days: int, *also: Expression) -> Expression:
    """From now to the end of the day `days` from today. What has expired or cannot be estimated does not."""

    def last_second(as_of: datetime) -> datetime:
        return datetime.combine(
            as_of.astimezone(ZONE).date() + timedelta(days), time(23, 59, 59), ZONE
        )

    end = given(lambda context: last_second(context.as_of), Instant)
    # A queue only adds time, so the first test, which an index can serve, spares most assets the walk.
    return (active.c.expires_at <= end) & costly(*also, final_expiry.between(_as_of, end))
