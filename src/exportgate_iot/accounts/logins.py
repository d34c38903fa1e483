"""Password login. A token is random, is stored only as a hash, and ends at logout or after a working day."""

import hashlib
import secrets
import threading
from datetime import timedelta
from functools import cached_property

import sqlalchemy as sa
from pwdlib import PasswordHash

from exportgate import LOGIN_FAILED, LOGIN_LOCKED, Clock, SetupError
from exportgate_iot.constants import AccountKind
from exportgate_iot.database import Database
from exportgate_iot.tables.people import account, login, login_attempt

TOKEN_LIFETIME = timedelta(hours=8)
_SHORTEST_PASSWORD = 10
_ATTEMPTS = 5
_LOCKOUT_MINUTES = 15
_CHECKS_AT_ONCE = 2  # Each takes 64 MiB.

ACTIVE = account.c.enabled & account.c.deleted_at.is_(None)


def hash_password(password: str) -> str:
    return PasswordHash.recommended().hash(password)


class Logins:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._checking = threading.BoundedSemaphore(_CHECKS_AT_ONCE)

    def log_in(self, username: str, password: str) -> str:
        """An unknown name takes as long, and locks the same way, as a known one."""
        username = username.strip().lower()
        self._count_attempt(username)
        with self._database.reading() as connection:
            found = connection.execute(
                account.select().where(ACTIVE, account.c.username == username)
            ).first()
        if (
            not self.matches(password, found.password_hash if found else self._decoy)
            or found is None
        ):
            raise LOGIN_FAILED()
        with self._database.writing() as connection:
            connection.execute(login_attempt.delete().filter_by(username_sha256=_sha256(username)))
        return self.issue(found.id)

    def issue(self, account_id: int) -> str:
        token, now = secrets.token_urlsafe(32), self._clock()
        with self._database.writing() as connection:
            connection.execute(login.delete().where(login.c.expires_at <= now))
            row = {
                "token_sha256": _sha256(token),
                "account_id": account_id,
                "expires_at": now + TOKEN_LIFETIME,
            }
            connection.execute(login.insert(), row)
        return token

    def log_out(self, token: str) -> None:
        with self._database.writing() as connection:
            connection.execute(login.delete().filter_by(token_sha256=_sha256(token)))

    def account_id(self, connection: sa.Connection, token: str) -> int | None:
        live = sa.select(login.c.account_id).filter_by(token_sha256=_sha256(token))
        found: int | None = connection.scalar(live.where(login.c.expires_at > self._clock()))
        return found

    def add_super_admin(self, username: str, real_name: str, password: str) -> None:
        if not (username.strip() and real_name.strip()):
            raise SetupError("An account needs a login and a real name.")
        if len(password) < _SHORTEST_PASSWORD:
            raise SetupError(f"The password must have at least {_SHORTEST_PASSWORD} characters.")
        row = {
            "username": username.strip().lower(),
            "real_name": real_name,
            "password_hash": hash_password(password),
        }
        adding = (
            self._database.upsert(account)
            .values(kind=AccountKind.SUPER_ADMIN, **row)
            .on_conflict_do_nothing()
        )
        with self._database.writing() as connection:
            if connection.scalar(adding.returning(account.c.id)) is None:
                raise SetupError(f"There is an account named {username} already.")

    def matches(self, password: str, password_hash: str) -> bool:
        with self._checking:
            return PasswordHash.recommended().verify(password, password_hash)

    def _count_attempt(self, username: str) -> None:
        """Counted before the check, so that guesses sent at once get no more tries than guesses sent in turn."""
        attempts, now = login_attempt.c.attempts, self._clock()
        fresh = {"forgotten_at": now + timedelta(minutes=_LOCKOUT_MINUTES)}
        counting = (
            self._database.upsert(login_attempt)
            .values(username_sha256=_sha256(username), attempts=1, **fresh)
            .on_conflict_do_update(
                index_elements=["username_sha256"],
                set_={"attempts": attempts + 1, **fresh},
                where=attempts < _ATTEMPTS,
            )
        )
        with self._database.writing() as connection:
            connection.execute(login_attempt.delete().where(login_attempt.c.forgotten_at <= now))
            if connection.scalar(counting.returning(attempts)) is None:
                raise LOGIN_LOCKED(minutes=_LOCKOUT_MINUTES)

    @cached_property
    def _decoy(self) -> str:
        return hash_password(secrets.token_urlsafe())


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
