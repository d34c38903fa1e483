"""The step-up lockout: how often an account may guess a secret, and have codes sent."""

from dataclasses import dataclass
from datetime import datetime, timedelta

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
class Attempts:
    """An account's recent attempts at step-up."""

    tries: int
    next_code_at: datetime


@dataclass(frozen=True)
class Lockout:
    clock: Clock

    def count_try(self, connection: sa.Connection, account: Account) -> int:
        """Count one more try, and return the total.

        Call it before the secret is checked, so that concurrent guesses get no extra tries.
        """
        tries = self.refuse_if_locked(connection, account).tries + 1
        forgotten_at = self.clock() + timedelta(minutes=LOCK_MINUTES)
        connection.execute(_update(account).values(tries=tries, forgotten_at=forgotten_at))
        return tries

    def count_code(self, connection: sa.Connection, account: Account) -> None:
        attempts = self.refuse_if_locked(connection, account)
        if attempts.next_code_at > self.clock():
            raise problems.CODE_TOO_SOON(seconds=_SECONDS_BETWEEN_CODES)
        next_code_at = self.clock() + timedelta(seconds=_SECONDS_BETWEEN_CODES)
        connection.execute(_update(account).values(next_code_at=next_code_at))

    def allow_code(self, connection: sa.Connection, account: Account) -> None:
        connection.execute(_update(account).values(next_code_at=self.clock()))

    def forget(self, connection: sa.Connection, account: Account) -> None:
        connection.execute(_update(account).values(tries=0))

    def refuse_if_locked(self, connection: sa.Connection, account: Account) -> Attempts:
        """It also creates the account's row if needed, and holds it until the transaction ends."""
        key = _row_key(account)
        lock(connection, "step-up", key["tenant"], key["account_id"])
        now = self.clock()
        row = connection.execute(lockout_table.select().filter_by(**key)).first()
        if row is None:
            fresh = {"tries": 0, "forgotten_at": now, "next_code_at": now}
            connection.execute(lockout_table.insert().values(**key, **fresh))
            return Attempts(tries=0, next_code_at=now)
        tries = row.tries if row.forgotten_at > now else 0
        if tries >= MAX_TRIES:
            raise problems.STEP_UP_LOCKED(minutes=LOCK_MINUTES)
        return Attempts(tries=tries, next_code_at=row.next_code_at)


def _row_key(account: Account) -> dict[str, str]:
    return {"tenant": tenant_key(account.tenant), "account_id": account.id}


def _update(account: Account) -> sa.Update:
    return lockout_table.update().filter_by(**_row_key(account))
