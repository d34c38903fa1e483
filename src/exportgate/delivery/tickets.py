"""Tickets: a download address that works once, briefly, for the login that asked for it."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.errors import problems
from exportgate.identity import Caller
from exportgate.keys import Keys
from exportgate.state import Instant, State, metadata
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import Task

LIFETIME = timedelta(seconds=60)

ticket_table = sa.Table(
    "tb_export_ticket",
    metadata,
    sa.Column(
        "digest", sa.Text, primary_key=True, comment="Of the ticket together with its login's token"
    ),
    sa.Column("task_id", sa.ForeignKey(task_table.c.id), nullable=False),
    sa.Column("expires_at", Instant, nullable=False),
)


@dataclass(frozen=True)
class Ticket:
    code: str
    expires_at: datetime


@dataclass(frozen=True)
class Tickets:
    state: State
    keys: Keys
    clock: Clock

    def issue(self, caller: Caller, task: Task) -> Ticket:
        code = secrets.token_urlsafe(32)
        expires_at = self.clock() + LIFETIME
        with self.state.writing() as connection:
            row = {"digest": _digest(code, caller), "task_id": task.id, "expires_at": expires_at}
            connection.execute(ticket_table.insert(), row)
        return Ticket(code, expires_at)

    def cookie_for(self, code: str, caller: Caller) -> str:
        """The login's token, encrypted for this one address.

        With this cookie a browser needs no Authorization header, and we store no token.
        """
        return self.keys.encrypt(_purpose(code), caller.token)

    def token_in(self, code: str, cookie: str) -> str | None:
        return self.keys.decrypt(_purpose(code), cookie)

    def claim(self, caller: Caller, code: str) -> str:
        """Use the ticket up, and return its task's id. Of concurrent claims, only one succeeds."""
        ticket = ticket_table.c
        claiming = ticket_table.delete().where(
            ticket.digest == _digest(code, caller), ticket.expires_at > self.clock()
        )
        with self.state.writing() as connection:
            task_id: str | None = connection.scalar(claiming.returning(ticket.task_id))
        if task_id is None:
            raise problems.TICKET_INVALID()
        return task_id

    def drop_expired(self) -> None:
        with self.state.writing() as connection:
            is_expired = ticket_table.c.expires_at <= self.clock()
            connection.execute(ticket_table.delete().where(is_expired))


def _digest(code: str, caller: Caller) -> str:
    return hashlib.sha256(repr((code, caller.login_key)).encode()).hexdigest()


def _purpose(code: str) -> str:
    return f"ticket cookie/{code}"
