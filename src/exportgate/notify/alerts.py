"""Telling those who read the audit log, and the shared channel, that something needs a look."""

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

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Alerts:
    identity: Identity
    outbox: Outbox

    def prepare(self, about: Actor, what: Message) -> Callable[[sa.Connection], None]:
        """Asks the host whom to tell, which must not hold up a transaction. Call the result inside one."""
        try:
            watchers = [
                account.contact()
                for account in self.identity.holders(Permission.READ_AUDIT, about.tenant) or ()
            ]
        except Exception as error:  # The event and the shared channel must not be lost with them.
            logger.error(
                "an alert's recipients could not be looked up", extra={"causes": causes_of(error)}
            )
            watchers = []
        name, account_id = about.account_name or about.ip or "-", about.account_id or "-"
        mail = templates.ALERT(what=what, name=name, account_id=account_id, trace_id=about.trace_id)
        return lambda connection: self.outbox.post(connection, watchers, mail, shared=True)
