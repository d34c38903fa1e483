"""A business database, as a team declares it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from difflib import get_close_matches
from functools import cached_property
from typing import TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import sqlalchemy as sa

from exportgate.errors import SetupError, failures, problems
from exportgate.scenes.sources.dialect import Dialect, TablesChangedError, allow_running_on_driver
from exportgate.scenes.sources.mysql import MySQL
from exportgate.scenes.sources.postgresql import PostgreSQL
from exportgate.scenes.sources.sqlite import SQLite
from exportgate.scenes.sources.views import Views, view_names

_Result = TypeVar("_Result")

_TRIES_ON_CHANGING_TABLES = 3


class Source:
    """A database to export from. Nothing connects until it is read.

    `naive_timezone` is the zone of times that are stored without one.
    `statement_timeout` is the seconds that a query may take to give its next rows.
    `read_timeout` is the seconds that one export's whole read may take.
    `max_row_mib` limits the size of one row. A worker holds about twenty copies of a row.
    `copy=False` reads PostgreSQL by a plain query, for proxies that do not pass COPY.
    """

    def __init__(
        self,
        url: str | sa.URL,
        *,
        naive_timezone: str | None = None,
        statement_timeout: float = 300,
        read_timeout: float = 3600,
        max_row_mib: int = 5,
        copy: bool = True,
    ) -> None:
        if not (statement_timeout > 0 and read_timeout > 0 and max_row_mib > 0):
            raise SetupError(
                "A source's statement_timeout, read_timeout and max_row_mib must be more than 0."
            )
        self.read_timeout = read_timeout
        self.max_row_bytes = max_row_mib << 20
        self._url = _parse_url(url)
        zone = _parse_zone(naive_timezone)
        self.dialect = _dialect_of(self._url, zone=zone, timeout=statement_timeout, copy=copy)
        self._metadata = sa.MetaData()
        self.views = Views(self.reading)
        self.query_slot: Callable[[], AbstractContextManager[object]] = nullcontext
        """A query on a scene's rows runs inside this, which may make it wait for a free slot."""

    def __str__(self) -> str:
        return self._url.set(query={}).render_as_string(hide_password=True)

    @cached_property
    def engine(self) -> sa.Engine:
        engine = self.dialect.create_engine(self._url)
        allow_running_on_driver(engine)
        return engine

    def schema_names(self) -> list[str]:
        with self._reflecting() as connection:
            return sa.inspect(connection).get_schema_names()

    def table_names(self, schema: str | None = None, *, with_views: bool = False) -> list[str]:
        with self._reflecting() as connection:
            inspector = sa.inspect(connection)
            names = set(inspector.get_table_names(schema))
            if with_views:
                names.update(view_names(inspector, schema))
            return sorted(names)

    def tables(self, *names: str, schema: str | None = None) -> tuple[sa.Table, ...]:
        """Reflect tables or views."""
        try:
            with self._reflecting() as connection:
                return tuple(self._reflect(connection, name, schema) for name in names)
        except sa.exc.NoSuchTableError as error:
            message = f"The source {self} has no table or view named {error}."
            similar = get_close_matches(str(error), self.table_names(schema, with_views=True), n=1)
            if similar:
                message += f" Is it {similar[0]}?"
            raise SetupError(message) from None

    def _reflect(self, connection: sa.Connection, name: str, schema: str | None) -> sa.Table:
        return sa.Table(
            name, self._metadata, schema=schema, autoload_with=connection, resolve_fks=False
        )

    @contextmanager
    def _reflecting(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            raise SetupError(f"The source {self} cannot be read: {error.orig}") from None

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """A read-only transaction with the statement timeout."""
        return self._transaction(self.dialect.timeout, lock_first=())

    def read_one_state(
        self, read: Callable[[sa.Connection], _Result], timeout: float | None = None
    ) -> _Result:
        """Call `read` in a read-only transaction.

        If a table was rewritten meanwhile, call it again with that table locked first.
        """
        lock_first: set[str] = set()
        for _ in range(_TRIES_ON_CHANGING_TABLES):
            try:
                with self._transaction(timeout or self.dialect.timeout, lock_first) as connection:
                    transaction = connection.get_transaction()
                    result = read(connection)
                    # After a commit or a rollback, as by a loader, `read` saw another state.
                    if connection.get_transaction() is not transaction:
                        raise failures.TRANSACTION_ENDED()
                    self.dialect.require_unchanged_tables(connection, lock_first)
                    return result
            except TablesChangedError as changed:
                lock_first.update(changed.lockable)
        raise problems.SOURCE_CHANGING()

    @contextmanager
    def _transaction(self, timeout: float, lock_first: Collection[str]) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                self.dialect.begin(connection, timeout, lock_first)
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            problem = self.dialect.problem_of(error.__cause__) or problems.SOURCE_UNAVAILABLE()
            raise problem from error

    def close(self) -> None:
        if "engine" in vars(self):  # Do not create an engine only to close it.
            self.engine.dispose()


def _parse_url(url: str | sa.URL) -> sa.URL:
    try:
        return sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise SetupError(
            "A source's URL must look like postgresql://user@host/name or sqlite:///file."
        ) from None


def _parse_zone(name: str | None) -> ZoneInfo | None:
    if not name:
        return None
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"{name!r} is no time zone. Give a name such as 'Asia/Shanghai'."
        raise SetupError(message) from None


def _dialect_of(url: sa.URL, *, zone: ZoneInfo | None, timeout: float, copy: bool) -> Dialect:
    match url.get_backend_name():
        case "sqlite":
            return SQLite(zone, timeout)
        case "postgresql" | "postgres":
            return PostgreSQL(zone, timeout, copy)
        case "mysql" | "mariadb":
            return MySQL(zone, timeout)
        case other:
            raise SetupError(f"A source must be PostgreSQL, MySQL, MariaDB or SQLite, not {other}.")
