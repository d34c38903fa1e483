"""Password login.

A token is random, and only its hash is stored. It ends at logout, or after a working day.
"""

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
_MIN_PASSWORD_LENGTH = 10
_MAX_ATTEMPTS = 5
_LOCKOUT_MINUTES = 15
_MAX_CONCURRENT_CHECKS = 2  # Each password check takes 64 MiB.

ACTIVE = account.c.enabled & account.c.deleted_at.is_(None)


def hash_password(password: str) -> str:
    return PasswordHash.recommended().hash(password)


class Logins:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock
        self._check_slots = threading.BoundedSemaphore(_MAX_CONCURRENT_CHECKS)

    def log_in(self, username: str, password: str) -> str:
        """Check the password and return a new token.

        An unknown name takes as long as a known one, and locks the same way. So a caller cannot
        find out which names exist.
        """
        username = username.strip().lower()
        self._count_attempt(username)
        query = account.select().where(ACTIVE, account.c.username == username)
        with self._database.reading() as connection:
            found = connection.execute(query).first()
        password_hash = found.password_hash if found else self._dummy_hash
        password_matches = self.matches(password, password_hash)
        if found is None or not password_matches:
            raise LOGIN_FAILED()
        with self._database.writing() as connection:
            connection.execute(login_attempt.delete().filter_by(username_sha256=_sha256(username)))
        return self.issue(found.id)

    def issue(self, account_id: int) -> str:
        token = secrets.token_urlsafe(32)
        now = self._clock()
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
        by_token = sa.select(login.c.account_id).filter_by(token_sha256=_sha256(token))
        found: int | None = connection.scalar(by_token.where(login.c.expires_at > self._clock()))
        return found

    def add_super_admin(self, username: str, real_name: str, password: str) -> None:
        if not (username.strip() and real_name.strip()):
            raise SetupError("An account needs a login and a real name.")
        if len(password) < _MIN_PASSWORD_LENGTH:
            raise SetupError(f"The password must have at least {_MIN_PASSWORD_LENGTH} characters.")
        insert = self._database.upsert(account).values(
            kind=AccountKind.SUPER_ADMIN,
            username=username.strip().lower(),
            real_name=real_name,
            password_hash=hash_password(password),
        )
        with self._database.writing() as connection:
            new_id = connection.scalar(insert.on_conflict_do_nothing().returning(account.c.id))
            if new_id is None:
                raise SetupError(f"There is an account named {username} already.")

    def matches(self, password: str, password_hash: str) -> bool:
        with self._check_slots:
            return PasswordHash.recommended().verify(password, password_hash)

    def _count_attempt(self, username: str) -> None:
        """Count a login attempt, or raise `LOGIN_LOCKED` if there were too many.

        This runs before the password check. Otherwise parallel guesses would get more tries than
        guesses sent one after another.
        """
        now = self._clock()
        forgotten_at = now + timedelta(minutes=_LOCKOUT_MINUTES)
        attempts = login_attempt.c.attempts
        # At the limit, this changes nothing and returns no row.
        increment = (
            self._database.upsert(login_attempt)
            .values(username_sha256=_sha256(username), attempts=1, forgotten_at=forgotten_at)
            .on_conflict_do_update(
                index_elements=["username_sha256"],
                set_={"attempts": attempts + 1, "forgotten_at": forgotten_at},
                where=attempts < _MAX_ATTEMPTS,
            )
        )
        with self._database.writing() as connection:
            connection.execute(login_attempt.delete().where(login_attempt.c.forgotten_at <= now))
            if connection.scalar(increment.returning(attempts)) is None:
                raise LOGIN_LOCKED(minutes=_LOCKOUT_MINUTES)

    @cached_property
    def _dummy_hash(self) -> str:
        return hash_password(secrets.token_urlsafe())


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
