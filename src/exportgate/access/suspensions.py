"""Which accounts a security officer has suspended from exporting.

There is no table of them. They are read from the audit log's sealed events, so they outlast a
restore, and nobody can lift one without leaving a trace.
"""

import sqlalchemy as sa

from exportgate.audit.checked import SELECT_EVENTS, Members, check_events
from exportgate.audit.events import AccountReinstated, AccountSuspended
from exportgate.audit.log import audit_event
from exportgate.errors import problems
from exportgate.identity import Account
from exportgate.keys import Keys
from exportgate.state import tenant_key

# It has no ORDER BY, which could make SQLite leave the index of types.
_CHANGES = SELECT_EVENTS.where(
    audit_event.c.tenant == sa.bindparam("tenant"),
    audit_event.c.type.in_([AccountSuspended.type, AccountReinstated.type]),
)


def suspensions(connection: sa.Connection, keys: Keys, tenant: str | None) -> dict[str, Members]:
    """The event that suspended each account, by the account's id."""
    rows = connection.execute(_CHANGES, {"tenant": tenant_key(tenant)}).all()
    in_force = {}
    for event in check_events(keys, sorted(rows, key=lambda row: row.seq)):
        account_id = event.members.get("subject_id")
        if not isinstance(account_id, str):
            continue
        if event.members["type"] == AccountSuspended.type:
            in_force[account_id] = event
        # Fail closed: an event that cannot be checked lifts only another of its kind.
        elif account_id in in_force and (event.is_intact or not in_force[account_id].is_intact):
            del in_force[account_id]
    return {account_id: event.members for account_id, event in in_force.items()}


def refuse_if_suspended(connection: sa.Connection, keys: Keys, account: Account) -> None:
    if account.id in suspensions(connection, keys, account.tenant):
        raise problems.ACCOUNT_SUSPENDED()
