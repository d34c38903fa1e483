"""Sending messages.

Most wait in a table, written in their action's transaction, so that a channel that is down delays nothing and loses
nothing. Codes and passwords must never be stored, so they are sent at once or not at all.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.errors import causes_of, problems
from exportgate.i18n import Language
from exportgate.notify.channels import Channel, Medium
from exportgate.notify.templates import Mail
from exportgate.scope import Contact
from exportgate.state import Instant, Serial, State, metadata

logger = logging.getLogger(__name__)

_LEASE = timedelta(minutes=1)
_LONGEST_PAUSE_SECONDS = 300
_GIVE_UP_AFTER = timedelta(hours=24)
# One address and nothing else: a list, or a line break, would reach other people.
_WELL_FORMED = {
    Medium.EMAIL: re.compile(r'[^\s@,;:<>"()\0]+@[\w.-]+'),
    Medium.SMS: re.compile(r"\+?[0-9 ()-]{5,25}"),
}

message_table = sa.Table(
    "tb_export_message",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("medium", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("subject", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("due_at", Instant, nullable=False),
    sa.Index("ix_message_due", "medium", "due_at"),
)


@dataclass(frozen=True)
class Recipient:
    medium: Medium
    address: str
    language: Language


class Outbox:
    def __init__(
        self, state: State, channels: Sequence[Channel], language: Language, clock: Clock
    ) -> None:
        self._state = state
        self._language = language
        self._clock = clock
        self.channels = {Medium(channel.medium): channel for channel in channels}

    def addresses(self, contact: Contact) -> dict[Medium, str]:
        """Where this person can be reached, e-mail first."""
        known = {
            Medium.EMAIL: (contact.email or "").strip(),
            Medium.SMS: (contact.phone or "").strip(),
        }
        return {
            by: address
            for by, address in known.items()
            if by in self.channels and _WELL_FORMED[by].fullmatch(address)
        }

    def recipient(self, contact: Contact) -> Recipient | None:
        """None if the person cannot be reached."""
        for medium, address in self.addresses(contact).items():
            return Recipient(medium, address, contact.language or self._language)
        return None

    def send_secret(self, contact: Contact, mail: Mail, only: Medium | None = None) -> None:
        """Send now, by the first personal channel that takes it."""
        language, fault = contact.language or self._language, None
        for medium, address in self.addresses(contact).items():
            if only in (None, medium):
                try:
                    return self.channels[medium].send(
                        address, mail.subject.render(language), mail.body.render(language)
                    )
                except Exception as error:
                    fault = error
        raise problems.MESSAGE_UNDELIVERED() from fault

    def post(
        self,
        connection: sa.Connection,
        contacts: Iterable[Contact],
        mail: Mail,
        *,
        shared: bool = False,
    ) -> None:
        """Queue the mail for each person who can be reached and, if `shared`, for the shared channel too."""
        recipients = {
            (one.medium, one.address): one for one in map(self.recipient, contacts) if one
        }
        for recipient in recipients.values():
            self.post_to(connection, recipient, mail)
        if shared and Medium.SHARED in self.channels:
            self.post_to(connection, Recipient(Medium.SHARED, "", self._language), mail)

    def post_to(self, connection: sa.Connection, recipient: Recipient, mail: Mail) -> None:
        """It needs no channel, so a worker without the application can do it."""
        row = {
            "medium": recipient.medium,
            "address": recipient.address,
            "subject": mail.subject.render(recipient.language),
            "body": mail.body.render(recipient.language),
            "created_at": self._clock(),
            "due_at": self._clock(),
        }
        connection.execute(message_table.insert(), row)

    def deliver(self, medium: Medium) -> None:
        """Send what is due, each at least once. Several processes may do so at the same time."""
        message = message_table.c
        due = message_table.select().where(
            message.medium == medium, message.due_at <= self._clock()
        )
        with self._state.reading() as connection:
            waiting = connection.execute(
                due.order_by(message.attempts, message.id).limit(100)
            ).all()
        for row in waiting:
            taken = message_table.update().filter_by(id=row.id, attempts=row.attempts)
            with self._state.writing() as connection:
                if not connection.execute(
                    taken.values(attempts=row.attempts + 1, due_at=self._clock() + _LEASE)
                ).rowcount:
                    continue
            outcome: sa.Delete | sa.Update = message_table.delete()
            try:
                self.channels[medium].send(row.address, row.subject, row.body)
            except Exception as error:
                if retried := self._clock() - row.created_at < _GIVE_UP_AFTER:
                    pause = timedelta(seconds=min(2**row.attempts, _LONGEST_PAUSE_SECONDS))
                    outcome = message_table.update().values(due_at=self._clock() + pause)
                told = {"medium": medium, "will_retry": retried, "causes": causes_of(error)}
                logger.warning("a message could not be sent", extra=told)
            with self._state.writing() as connection:
                connection.execute(outcome.filter_by(id=row.id))
