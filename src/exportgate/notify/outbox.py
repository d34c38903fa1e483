"""Sending messages.

Most messages are queued in a table, in the transaction of their action. So a channel that is down
delays no action and loses no message. Codes and passwords must never be stored, so they are sent at
once or not at all.
"""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.errors import causes_of, problems
from exportgate.i18n import Language
from exportgate.notify.channels import Channel, Medium
from exportgate.notify.templates import Mail
from exportgate.scope import Contact
from exportgate.state import Instant, Serial, State, metadata

logger = logging.getLogger(__name__)

_BATCH_SIZE = 100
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
    sa.Column("about", sa.Text),
    sa.Index("ix_message_about", "about"),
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
            medium: address
            for medium, address in known.items()
            if medium in self.channels and _WELL_FORMED[medium].fullmatch(address)
        }

    def recipient(self, contact: Contact, medium: str | None = None) -> Recipient | None:
        """The person's first address, with their language. None if they cannot be reached.

        A process without channels names the `medium` that an earlier call has chosen.
        """
        medium = medium or next(iter(self.addresses(contact)), None)
        if medium is None:
            return None
        address = contact.email if medium == Medium.EMAIL else contact.phone
        language = contact.language or self._language
        return Recipient(Medium(medium), (address or "").strip(), language)

    def send_secret(self, contact: Contact, mail: Mail, only: Medium | None = None) -> None:
        """Send at once, through the first personal channel that accepts the mail."""
        language = contact.language or self._language
        last_error = None
        for medium, address in self.addresses(contact).items():
            if only not in (None, medium):
                continue
            try:
                subject = mail.subject.render(language)
                body = mail.body.render(language)
                self.channels[medium].send(address, subject, body)
                return
            except Exception as error:
                last_error = error
        raise problems.MESSAGE_UNDELIVERED() from last_error

    def post(
        self,
        connection: sa.Connection,
        contacts: Iterable[Contact],
        mail: Mail,
        *,
        shared: bool = False,
        about: str | None = None,
    ) -> int:
        """Queue the mail for each person who can be reached, and give the number of messages.

        With `shared`, queue it for the shared channel too. `about` is for `unsent`.
        """
        recipients = {}
        for contact in contacts:
            recipient = self.recipient(contact)
            if recipient:  # People who share an address get one message.
                recipients[recipient.medium, recipient.address] = recipient
        if shared and Medium.SHARED in self.channels:
            recipients[Medium.SHARED, ""] = Recipient(Medium.SHARED, "", self._language)
        for recipient in recipients.values():
            self.post_to(connection, recipient, mail, about)
        return len(recipients)

    def unsent(self, about: str) -> int:
        """How many of the messages that were queued with this `about` still wait."""
        waiting = sa.select(sa.func.count()).where(message_table.c.about == about)
        with self._state.reading() as connection:
            return connection.scalar(waiting) or 0

    def post_to(
        self, connection: sa.Connection, recipient: Recipient, mail: Mail, about: str | None = None
    ) -> None:
        """Queue one mail. This needs no channel, so a worker without the application can do it."""
        row = {
            "medium": recipient.medium,
            "address": recipient.address,
            "subject": mail.subject.render(recipient.language),
            "body": mail.body.render(recipient.language),
            "created_at": self._clock(),
            "due_at": self._clock(),
            "about": about,
        }
        connection.execute(message_table.insert(), row)

    def deliver(self, medium: Medium) -> None:
        """Send the due messages, each at least once. Several processes may do this together."""
        for row in self._due_messages(medium):
            if self._take_lease(row):
                self._send(medium, row)

    def _due_messages(self, medium: Medium) -> Sequence[sa.Row[Any]]:
        message = message_table.c
        due = (
            message_table.select()
            .where(message.medium == medium, message.due_at <= self._clock())
            .order_by(message.attempts, message.id)
            .limit(_BATCH_SIZE)
        )
        with self._state.reading() as connection:
            return connection.execute(due).all()

    def _take_lease(self, row: sa.Row[Any]) -> bool:
        """False if another process has taken the message since we read it."""
        unchanged = message_table.update().filter_by(id=row.id, attempts=row.attempts)
        with self._state.writing() as connection:
            lease = unchanged.values(attempts=row.attempts + 1, due_at=self._clock() + _LEASE)
            return bool(connection.execute(lease).rowcount)

    def _send(self, medium: Medium, row: sa.Row[Any]) -> None:
        """Send a message and delete it. If sending fails, keep it for a retry until we give up."""
        outcome: sa.Delete | sa.Update = message_table.delete()
        try:
            self.channels[medium].send(row.address, row.subject, row.body)
        except Exception as error:
            will_retry = self._clock() - row.created_at < _GIVE_UP_AFTER
            if will_retry:
                pause = timedelta(seconds=min(2**row.attempts, _LONGEST_PAUSE_SECONDS))
                outcome = message_table.update().values(due_at=self._clock() + pause)
            fields = {"medium": medium, "will_retry": will_retry, "causes": causes_of(error)}
            logger.warning("a message could not be sent", extra=fields)
        with self._state.writing() as connection:
            connection.execute(outcome.filter_by(id=row.id))
