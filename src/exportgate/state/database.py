"""Connections and transactions on the state database."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import sqlalchemy as sa

from exportgate.connection_pools import postgresql_engine
from exportgate.errors import SetupError, problems
from exportgate.settings import Settings

_LOCK_WAIT_SECONDS = 30
# A paused process must not hold the audit lock for long, since all exports wait for it.
_IDLE_SECONDS = _LOCK_WAIT_SECONDS // 3

# Neither driver begins transactions of its own, so a read is one round trip.
_BEGIN = {
    # A deferred transaction that reads and then writes fails at once if another wrote in between.
    "sqlite": "BEGIN IMMEDIATE",
    # Each statement must see what the previous holder of a lock committed.
    # The settings end with the transaction, so a pooler does not pass them to its other clients.
    "postgresql": (
        "BEGIN ISOLATION LEVEL READ COMMITTED;"
        f" SET LOCAL idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s';"
        f" SET LOCAL lock_timeout = '{_LOCK_WAIT_SECONDS}s'"
    ),
}


class State:
    def __init__(self, settings: Settings) -> None:
        self.embedded = settings.state_url is None
        if settings.state_url is None:
            path = settings.data_dir.resolve() / "state.db"
            path.touch(0o600)
            url = sa.URL.create("sqlite", database=str(path))
        else:
            url = _parse(settings.state_url.get_secret_value())
        if url.get_backend_name() == "sqlite":
            self.engine = _sqlite(url)
        else:
            self.engine = _postgresql(url)

    def __str__(self) -> str:
        return self.engine.url.set(query={}).render_as_string(hide_password=True)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Each statement stands alone, and sees all that was committed before it."""
        with _reporting(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def streaming(self) -> Iterator[sa.Connection]:
        """For results that are read bit by bit, which PostgreSQL allows only in a transaction."""
        with self.reading() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql(_BEGIN["postgresql"])
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One transaction: all that the block writes, its audit event included, or none of it."""
        with _reporting(), self.engine.begin() as connection:
            connection.exec_driver_sql(_BEGIN[connection.dialect.name])
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def lock(connection: sa.Connection, *name: str, shared: bool = False) -> None:
    """Take a named lock until the transaction ends.

    Another writer that asks for the same name waits, unless both ask for it as `shared`. On SQLite
    this does nothing, since only one transaction can write at a time.

    To rule out deadlock, take named locks first, then a task's row. Append to the audit log last.
    """
    if connection.dialect.name != "postgresql":
        return
    digest = hashlib.sha256(repr(name).encode()).digest()
    number = int.from_bytes(digest[:8], signed=True)
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    connection.exec_driver_sql(f"SELECT {function}(CAST(%s AS bigint))", (number,))


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
        raise problems.STATE_UNAVAILABLE() from error


def _parse(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise SetupError(
            "EXPORTGATE_STATE_URL is not a URL such as postgresql://user@host/database."
        ) from None
    if url.get_backend_name() not in ("sqlite", "postgresql", "postgres"):
        raise SetupError("EXPORTGATE_STATE_URL must name a PostgreSQL or an SQLite database.")
    return url


def read_damaged_text(sqlite_connection: Any) -> None:
    """A row that is not valid UTF-8 must be readable, so that it can be reported as damaged."""
    sqlite_connection.text_factory = partial(str, encoding="utf-8", errors="replace")


def _sqlite(url: sa.URL) -> sa.Engine:
    arguments = {"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url, connect_args=arguments, hide_parameters=True, max_overflow=-1)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: Any) -> None:
        read_damaged_text(connection)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA foreign_keys = ON")

    return engine


def _postgresql(url: sa.URL) -> sa.Engine:
    engine = postgresql_engine(url, autocommit=True)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, _: Any) -> None:
        if _is_pooled(connection):
            # The next statement may reach another session, which lacks what we prepared.
            connection.prepare_threshold = None
        else:
            # For the reads that run outside a transaction.
            connection.execute(f"SET lock_timeout = '{_LOCK_WAIT_SECONDS}s'")

    return engine


def _is_pooled(connection: Any) -> bool:
    """Whether a pooler, such as PgBouncer, stands between us and the server.

    A pooler greets its client with a made-up process id, since no one session is the client's.
    """
    (session_pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    return bool(session_pid != connection.info.backend_pid)
