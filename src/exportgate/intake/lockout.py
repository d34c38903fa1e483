"""How often an account may guess at step-up, and have codes sent."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.errors import problems
from exportgate.identity import Account
from exportgate.state import Instant, lock, metadata, tenant_column, tenant_key

MAX_TRIES = 5
LOCK_MINUTES = 15
_SECONDS_BETWEEN_CODES = 30

lockout_table = sa.Table(
    "tb_export_step_up_lock",
    metadata,
    tenant_column(),
    sa.Column("account_id", sa.Text, nullable=False),
    sa.Column("tries", sa.Integer, nullable=False),
    sa.Column("forgotten_at", Instant, nullable=False),
    sa.Column("next_code_at", Instant, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "account_id"),
)


@dataclass(frozen=True)
class Lockout:
    clock: Clock

    def count_try(self, connection: sa.Connection, account: Account) -> int:
        """Counted before the secret is checked, so that guesses sent at once get no more tries than others."""
        tries = self.refuse_if_locked(connection, account)["tries"] + 1
        forgotten_at = self.clock() + timedelta(minutes=LOCK_MINUTES)
        connection.execute(_update(account).values(tries=tries, forgotten_at=forgotten_at))
        return int(tries)

    def count_code(self, connection: sa.Connection, account: Account) -> None:
        if self.refuse_if_locked(connection, account)["next_code_at"] > self.clock():
            raise problems.CODE_TOO_SOON(seconds=_SECONDS_BETWEEN_CODES)
        connection.execute(
            _update(account).values(
                next_code_at=self.clock() + timedelta(seconds=_SECONDS_BETWEEN_CODES)
            )
        )

    def allow_code(self, connection: sa.Connection, account: Account) -> None:
        connection.execute(_update(account).values(next_code_at=self.clock()))

    def forget(self, connection: sa.Connection, account: Account) -> None:
        connection.execute(_update(account).values(tries=0))

    def refuse_if_locked(self, connection: sa.Connection, account: Account) -> dict[str, Any]:
        lock(connection, "step-up", *_whose(account).values())
        now = self.clock()
        if (
            row := connection.execute(lockout_table.select().filter_by(**_whose(account))).first()
        ) is None:
            fresh = {"tries": 0, "forgotten_at": now, "next_code_at": now}
            connection.execute(lockout_table.insert().values(**_whose(account), **fresh))
            return fresh
        tries = row.tries if row.forgotten_at > now else 0
        if tries >= MAX_TRIES:
            raise problems.STEP_UP_LOCKED(minutes=LOCK_MINUTES)
        return {"tries": tries, "next_code_at": row.next_code_at}


def _whose(account: Account) -> dict[str, str]:
    return {"tenant": tenant_key(account.tenant), "account_id": account.id}


def _update(account: Account) -> sa.Update:
    return lockout_table.update().filter_by(**_whose(account))
