"""Recording refusals, each in a transaction of its own, without letting a flood of them fill the disk."""

import json
from dataclasses import asdict
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import Actor, DenialsSummed, Denied
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock, timestamp
from exportgate.errors import problems, shown
from exportgate.state import Instant, State, lock, metadata

_WINDOW = timedelta(minutes=1)
_MAX_KEPT_BYTES = 8_192

denial_window = sa.Table(
    "tb_export_denial_window",
    metadata,
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("opened_at", Instant, nullable=False),
    sa.Column("denials", sa.Integer, nullable=False),
    sa.Column("actor", sa.JSON, nullable=False),
)


class Denials:
    def __init__(self, state: State, log: AuditLog, clock: Clock, limit: int) -> None:
        self._state = state
        self._log = log
        self._clock = clock
        self._limit = limit

    def record(self, actor: Actor, event: Denied) -> None:
        """Write the event. Past the limit for the account, or for the address if it has none, count it and raise."""
        subject = json.dumps([actor.tenant, actor.account_id] if actor.account_id else [actor.ip])
        with self._state.writing() as connection:
            lock(connection, "denials", subject)
            self._close(connection, subject)
            more = denial_window.update().filter_by(subject=subject).values(denials=denial_window.c.denials + 1)
            count = connection.scalar(more.returning(denial_window.c.denials))
            if count is None:
                opened = {"subject": subject, "opened_at": self._clock(), "denials": 1, "actor": asdict(actor)}
                connection.execute(denial_window.insert(), opened)
            if (count or 1) <= self._limit:
                self._log.append(connection, actor, event)
                return
        raise problems.TOO_MANY_REFUSALS(limit=self._limit)

    def close_windows(self) -> None:
        with self._state.reading() as connection:
            subjects = connection.scalars(sa.select(denial_window.c.subject).where(self._over())).all()
        for subject in subjects:
            with self._state.writing() as connection:
                lock(connection, "denials", subject)
                self._close(connection, subject)

    def _over(self) -> sa.ColumnElement[bool]:
        return denial_window.c.opened_at <= self._clock() - _WINDOW

    def _close(self, connection: sa.Connection, subject: str) -> None:
        closing = denial_window.delete().filter_by(subject=subject).where(self._over()).returning(denial_window)
        if (window := connection.execute(closing).first()) and window.denials > self._limit:
            summary = DenialsSummed(since=timestamp(window.opened_at), count=window.denials - self._limit)
            self._log.append(connection, Actor(**window.actor), summary)


def keepable(filters: Any) -> Any:
    """Refused filters may be anything. Keep them as given if they are small, flat and well-formed, else an excerpt."""
    if not isinstance(filters, dict):
        return None if filters is None else shown(filters)
    items = (item for value in filters.values() for item in (value if isinstance(value, list) else [value]))
    try:
        flat = not any(isinstance(item, list | dict) for item in items)
        if flat and len(json.dumps(filters, ensure_ascii=False, allow_nan=False).encode()) <= _MAX_KEPT_BYTES:
            return filters
    except ValueError:  # NaN, or half a surrogate pair.
        pass
    return shown(filters)
