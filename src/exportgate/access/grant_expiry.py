"""Grants that expire: which times a save may give, and the audit event of an expiry.

Each read of the grants compares their expiry with the clock. The event only records it.
"""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated

from pydantic import BeforeValidator

from exportgate.access.grant_log import ByRole, Grant, LoggedGrant, LoggedGrants
from exportgate.audit.events import GrantsExpired
from exportgate.clock import timestamp

# A later time could not be shown in every zone.
_LATEST = datetime(9999, 1, 1, tzinfo=UTC)


def _read_expiry(value: object) -> datetime | None:
    """Pydantic alone would also take a number, and guess whether it counts seconds."""
    if value is None:
        return None
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            value = None
    if not isinstance(value, datetime) or value.utcoffset() is None:
        raise ValueError("give a time with its zone, such as 2030-01-31T18:00:00+08:00")
    if value >= _LATEST:
        raise ValueError("give a time before the year 9999")
    # The log keeps milliseconds, and the table must agree with it.
    return value.replace(microsecond=value.microsecond // 1000 * 1000)


Expiry = Annotated[datetime | None, BeforeValidator(_read_expiry)]


def as_of(now: datetime, grant: Grant, logged: LoggedGrant) -> Grant:
    """Set `is_expired`. Once the log has the expiry, a clock that is set back does not undo it."""
    if grant.expires_at is None:
        return grant
    is_expired = grant.expires_at <= now or grant.expires_at == logged.recorded_expiry
    return replace(grant, is_expired=is_expired)


def missing_expiry_events(grants: ByRole, logged: LoggedGrants) -> list[GrantsExpired]:
    """Build an event for each expired grant that has none in the log."""
    events = []
    for (role_id, scene), grant in grants.items():
        in_log = logged.of(role_id, scene)
        if not (grant.is_expired and grant.expires_at and grant.field_keys):
            continue
        if grant.expires_at == in_log.recorded_expiry:
            continue
        event = GrantsExpired(
            role_id=role_id,
            role_name=in_log.last_event["role_name"],
            scene=scene,
            before=[key for key in in_log.ordered_keys if key in grant.field_keys],
            expires_at=timestamp(grant.expires_at),
        )
        events.append(event)
    return events
