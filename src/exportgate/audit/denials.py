"""Recording refusals, and the rate limits that keep a flood of requests from filling the disk.

Each refusal is recorded in a transaction of its own.
"""

import ipaddress
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import Actor, CapChanged, DenialsSummed, Denied, GrantsChanged
from exportgate.audit.log import AuditLog, audit_event
from exportgate.clock import Clock, timestamp
from exportgate.errors import problems, shown
from exportgate.identity import Account
from exportgate.settings import Settings
from exportgate.state import Instant, State, lock, metadata, tenant_key

_WINDOW = timedelta(minutes=1)
_MAX_KEPT_BYTES = 8_192

denial_window = sa.Table(
    "tb_export_denial_window",
    metadata,
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("opened_at", Instant, nullable=False),
    sa.Column("denials", sa.Integer, nullable=False),
    sa.Column("summed", sa.Integer, nullable=False, server_default="0"),
    sa.Column("actor", sa.JSON, nullable=False),
)

_TIME_OF_EARLIER_EVENT = (
    sa.select(audit_event.c.at)
    .filter_by(tenant=sa.bindparam("tenant"), account_id=sa.bindparam("account_id"))
    .order_by(audit_event.c.seq.desc())
    .offset(sa.bindparam("back"))
    .limit(1)
)

# One save of many roles has an event for each, but is one request.
_is_role_change = audit_event.c.type.in_([GrantsChanged.type, CapChanged.type])
_RECENT_EVENTS = (
    sa.select(
        sa.func.count().filter(~_is_role_change),
        sa.func.count(audit_event.c.trace_id.distinct()).filter(_is_role_change),
    )
    .select_from(audit_event)
    .filter_by(tenant=sa.bindparam("tenant"), account_id=sa.bindparam("account_id"))
    .where(audit_event.c.at > sa.bindparam("since"), audit_event.c.at < sa.bindparam("until"))
)


@dataclass(frozen=True)
class Denials:
    state: State
    log: AuditLog
    clock: Clock
    settings: Settings

    def refuse_flood(self, account: Account) -> None:
        """Refuse an account that has caused too many events in the last minute.

        Requests that succeed write events too. We count them in the log, so this needs no write.
        """
        limit = self.settings.max_events_per_minute
        owner = {"tenant": tenant_key(account.tenant), "account_id": account.id}
        with self.state.reading() as connection:
            # A cheap test first: if the event `limit` places back is old, there is no flood.
            oldest = connection.scalar(_TIME_OF_EARLIER_EVENT, owner | {"back": limit - 1})
            window = {
                "since": timestamp(self.clock() - _WINDOW),
                "until": timestamp(self.clock() + _WINDOW),
            }
            if oldest is None or oldest <= window["since"]:
                return
            other_events, role_saves = connection.execute(_RECENT_EVENTS, owner | window).one()
            if other_events + role_saves >= limit:
                raise problems.TOO_MANY_REQUESTS(limit=limit)

    def record(self, actor: Actor, event: Denied) -> None:
        """Write the event, or only count it if its subject is over the limit.

        The subject is the account, or the IP address if there is no account.
        """
        subject = subject_of(actor.tenant, actor.account_id, actor.ip)
        limit = self.settings.max_refusals_per_minute
        is_flood = event.code == problems.TOO_MANY_REQUESTS.code
        with self.state.writing() as connection:
            lock(connection, "denials", subject)
            self._close_if_expired(connection, subject)
            written = self._open_window(connection, subject, actor)
            is_summed = is_flood or written >= limit
            counter = denial_window.c.summed if is_summed else denial_window.c.denials
            update = denial_window.update().filter_by(subject=subject)
            connection.execute(update.values({counter: counter + 1}))
            if not is_summed:
                self.log.append(connection, actor, event)
        if is_summed and not is_flood:
            raise problems.TOO_MANY_REFUSALS(limit=limit)

    def close_windows(self) -> None:
        expired = sa.select(denial_window.c.subject).where(self._is_expired())
        with self.state.reading() as connection:
            subjects = connection.scalars(expired).all()
        for subject in subjects:
            with self.state.writing() as connection:
                lock(connection, "denials", subject)
                self._close_if_expired(connection, subject)

    def _is_expired(self) -> sa.ColumnElement[bool]:
        return denial_window.c.opened_at <= self.clock() - _WINDOW

    def _open_window(self, connection: sa.Connection, subject: str, actor: Actor) -> int:
        """Open a window unless the subject has one. Return how many events were written in it."""
        query = sa.select(denial_window.c.denials).filter_by(subject=subject)
        written: int | None = connection.scalar(query)
        if written is not None:
            return written
        row = {"subject": subject, "opened_at": self.clock(), "denials": 0, "actor": asdict(actor)}
        connection.execute(denial_window.insert(), row)
        return 0

    def _close_if_expired(self, connection: sa.Connection, subject: str) -> None:
        delete = denial_window.delete().filter_by(subject=subject).where(self._is_expired())
        window = connection.execute(delete.returning(denial_window)).first()
        if window and window.summed:
            summary = DenialsSummed(since=timestamp(window.opened_at), count=window.summed)
            self.log.append(connection, Actor(**window.actor), summary)


def subject_of(tenant: str | None, account_id: str | None, ip: str | None) -> str:
    """Whom refusals are counted against. One IPv6 subscriber has a whole /64 of addresses."""
    if account_id:
        return json.dumps([tenant, account_id])
    with suppress(ValueError):
        if ipaddress.IPv6Address(ip).ipv4_mapped is None:
            ip = str(ipaddress.IPv6Network((ip, 64), strict=False))
    return json.dumps([ip])


def keepable(filters: Any) -> Any:
    """The filters of a refused request, in a form that is safe to log.

    They may be anything. Small, flat and well-formed filters are kept as given. Of any others,
    only an excerpt is kept.
    """
    if filters is None:
        return None
    if isinstance(filters, dict) and _is_flat(filters) and _is_small_json(filters):
        return filters
    return shown(filters)


def _is_flat(filters: dict[str, Any]) -> bool:
    for value in filters.values():
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, list | dict) for item in items):
            return False
    return True


def _is_small_json(filters: dict[str, Any]) -> bool:
    try:
        encoded = json.dumps(filters, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, TypeError):  # NaN, half a surrogate pair, or a Python caller's object.
        return False
    return len(encoded) <= _MAX_KEPT_BYTES
