"""One of Django's databases as a source. The engine opens read-only connections of its own."""

from functools import cached_property
from typing import Any

import sqlalchemy as sa
from django.conf import settings
from django.db import connections

from exportgate.errors import SetupError
from exportgate.scenes.sources import Source

# Django's own options, which the driver does not know.
_NOT_FOR_LIBPQ = ("assume_role", "cursor_factory", "isolation_level", "pool", "server_side_binding")
_FOR_PYMYSQL = ("read_default_file", "read_default_group", "unix_socket")


def source_of(alias: str) -> Source:
    connection = connections[alias]
    zone = connection.timezone_name
    match connection.vendor:
        case "sqlite":
            url = sa.URL.create("sqlite", database=str(connection.settings_dict["NAME"]))
            return _SqliteSource(url, naive_timezone=zone)
        case "postgresql" if settings.USE_TZ:
            return Source(_postgresql_url(connection.settings_dict))
        case "postgresql":
            raise SetupError("On PostgreSQL, exportgate needs USE_TZ = True.")
        case "mysql":
            return Source(_mysql_url(connection.settings_dict), naive_timezone=zone)
    raise SetupError(f"The database {alias!r} is not PostgreSQL, MySQL, MariaDB or SQLite.")


class _SqliteSource(Source):
    @cached_property
    def engine(self) -> sa.Engine:
        """Django's SQL for dates and regular expressions calls functions that it adds to SQLite."""
        from django.db.backends.sqlite3._functions import register

        engine = super().engine
        sa.event.listen(engine, "connect", lambda connection, _: register(connection))
        return engine


def _postgresql_url(database: dict[str, Any]) -> sa.URL:
    options = database["OPTIONS"]
    query = {name: str(value) for name, value in options.items() if name not in _NOT_FOR_LIBPQ}
    if "assume_role" in options:  # Row security may depend on it.
        query["options"] = f"{query.get('options', '')} -c role={options['assume_role']}"
    return _server_url("postgresql", database, query, socket_option="host")


def _mysql_url(database: dict[str, Any]) -> sa.URL:
    options = database["OPTIONS"]
    query = {name: str(options[name]) for name in _FOR_PYMYSQL if name in options}
    query |= {f"ssl_{name}": str(value) for name, value in (options.get("ssl") or {}).items()}
    return _server_url("mysql", database, query, socket_option="unix_socket")


def _server_url(
    kind: str, database: dict[str, Any], query: dict[str, str], *, socket_option: str
) -> sa.URL:
    host = database["HOST"]
    is_socket = host.startswith("/")
    return sa.URL.create(
        kind,
        username=database["USER"] or None,
        password=database["PASSWORD"] or None,
        host=None if is_socket else host or None,
        port=int(database["PORT"]) if database["PORT"] else None,
        database=database["NAME"] or None,
        query=query | {socket_option: host} if is_socket else query,
    )
