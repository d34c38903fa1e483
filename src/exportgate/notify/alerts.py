"""Alerts about suspicious activity, for the readers of the audit log and the shared channel."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.audit.events import Actor
from exportgate.errors import causes_of
from exportgate.i18n import Message
from exportgate.identity import Identity, Permission
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox
from exportgate.scope import Contact

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Alerts:
    identity: Identity
    outbox: Outbox

    def prepare(
        self, about: Actor, what: Message, *, shared: bool = True
    ) -> Callable[[sa.Connection], object]:
        """Look up the recipients, and return a function that queues the alert for them.

        The lookup asks the host, which must not hold up a transaction. So call this outside a
        transaction, and call its result inside one.
        """
        contacts = self._contacts(about.tenant)
        mail = templates.ALERT(
            what=what,
            name=about.account_name or about.ip or "-",
            account_id=about.account_id or "-",
            trace_id=about.trace_id,
        )
        return lambda connection: self.outbox.post(connection, contacts, mail, shared=shared)

    def _contacts(self, tenant: str | None) -> list[Contact]:
        try:
            accounts = self.identity.holders(Permission.READ_AUDIT, tenant) or ()
            return [account.contact() for account in accounts]
        except Exception as error:
            # The audit event and the message to the shared channel must not be lost too.
            fields = {"causes": causes_of(error)}
            logger.error("an alert's recipients could not be looked up", extra=fields)
            return []
