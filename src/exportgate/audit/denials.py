"""Recording refusals, each in a transaction of its own, and keeping any flood of requests from filling the disk."""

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
_is_of_a_save = audit_event.c.type.in_([GrantsChanged.type, CapChanged.type])
_RECENT_EVENTS = (
    sa.select(
        sa.func.count().filter(~_is_of_a_save),
        sa.func.count(audit_event.c.trace_id.distinct()).filter(_is_of_a_save),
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
        """Requests that succeed write events too. The log itself tells how many, so this costs no write."""
        limit = self.settings.max_events_per_minute
        asked = {"tenant": tenant_key(account.tenant), "account_id": account.id, "back": limit - 1}
        with self.state.reading() as connection:
            oldest = connection.scalar(_TIME_OF_EARLIER_EVENT, asked)
            window = {
                "since": timestamp(self.clock() - _WINDOW),
                "until": timestamp(self.clock() + _WINDOW),
            }
            if oldest is None or oldest <= window["since"]:
                return
            if sum(connection.execute(_RECENT_EVENTS, asked | window).one()) >= limit:
                raise problems.TOO_MANY_REQUESTS(limit=limit)

    def record(self, actor: Actor, event: Denied) -> None:
        """Write the event. Past the limit for the account, or for the address if it has none, only count it."""
        subject, limit = (
            subject_of(actor.tenant, actor.account_id, actor.ip),
            self.settings.max_refusals_per_minute,
        )
        flooding = event.code == problems.TOO_MANY_REQUESTS.code
        with self.state.writing() as connection:
            lock(connection, "denials", subject)
            self._close(connection, subject)
            written = connection.scalar(
                sa.select(denial_window.c.denials).filter_by(subject=subject)
            )
            if written is None:
                opened = {
                    "subject": subject,
                    "opened_at": self.clock(),
                    "denials": 0,
                    "actor": asdict(actor),
                }
                connection.execute(denial_window.insert(), opened)
            summed = flooding or (written or 0) >= limit
            counter = denial_window.c.summed if summed else denial_window.c.denials
            connection.execute(
                denial_window.update().filter_by(subject=subject).values({counter: counter + 1})
            )
            if not summed:
                self.log.append(connection, actor, event)
        if summed and not flooding:
            raise problems.TOO_MANY_REFUSALS(limit=limit)

    def close_windows(self) -> None:
        with self.state.reading() as connection:
            subjects = connection.scalars(
                sa.select(denial_window.c.subject).where(self._over())
            ).all()
        for subject in subjects:
            with self.state.writing() as connection:
                lock(connection, "denials", subject)
                self._close(connection, subject)

    def _over(self) -> sa.ColumnElement[bool]:
        return denial_window.c.opened_at <= self.clock() - _WINDOW

    def _close(self, connection: sa.Connection, subject: str) -> None:
        closing = (
            denial_window.delete()
            .filter_by(subject=subject)
            .where(self._over())
            .returning(denial_window)
        )
        if (window := connection.execute(closing).first()) and window.summed:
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
    """Refused filters may be anything. Keep them as given if they are small, flat and well-formed, else an excerpt."""
    if not isinstance(filters, dict):
        return None if filters is None else shown(filters)
    items = (
        item
        for value in filters.values()
        for item in (value if isinstance(value, list) else [value])
    )
    try:
        flat = not any(isinstance(item, list | dict) for item in items)
        if (
            flat
            and len(json.dumps(filters, ensure_ascii=False, allow_nan=False).encode())
            <= _MAX_KEPT_BYTES
        ):
            return filters
    except ValueError:  # NaN, or half a surrogate pair.
        pass
    return shown(filters)
