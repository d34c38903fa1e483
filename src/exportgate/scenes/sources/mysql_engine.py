"""Connecting to MySQL or MariaDB, and the settings of each session."""

from typing import Any

import sqlalchemy as sa

from exportgate.connection_pools import POOL_OPTIONS
from exportgate.errors import needing_extra
from exportgate.scenes.sources import mysql_late_tables
from exportgate.scenes.sources.mysql_types import reflect_geometry

_TIMEOUT = "exportgate_timeout"  # A key in `connection.info`.
_NO_LIMIT = (1 << 32) - 1


def create(url: sa.URL, *, timeout: float, lock_seconds: int) -> sa.Engine:
    # A server that is alive has ended the statement itself by then.
    socket_timeout = timeout + 5
    with needing_extra("mysql", "MySQL"):
        engine = sa.create_engine(
            url.set(drivername="mysql+pymysql"),
            connect_args={
                "charset": "utf8mb4",
                "collation": "utf8mb4_bin",
                "connect_timeout": 10,
                "read_timeout": socket_timeout,
                "write_timeout": socket_timeout,
            },
            isolation_level="REPEATABLE READ",
            hide_parameters=True,
            pool_pre_ping=True,
            **POOL_OPTIONS,
        )

    settings = [
        "collation_connection = utf8mb4_bin",
        "time_zone = '+00:00'",
        "net_write_timeout = 600",
        f"lock_wait_timeout = {lock_seconds}",
        # The server's own limits would cut rows and GROUP_CONCAT without an error.
        f"sql_select_limit = {_NO_LIMIT}",
        f"group_concat_max_len = {_NO_LIMIT}",
    ]

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, _: Any) -> None:
        with connection.cursor() as cursor:
            cursor.execute("SET " + ", ".join(settings))
            cursor.execute("SET SESSION TRANSACTION READ ONLY")

    reflect_geometry(engine)
    mysql_late_tables.watch(engine)
    return engine


def set_statement_timeout(connection: sa.Connection, seconds: float) -> None:
    """The setting lasts for the session, so it is sent only when it changes."""
    if connection.info.get(_TIMEOUT) == seconds:
        return
    if getattr(connection.dialect, "is_mariadb", False):
        connection.exec_driver_sql(f"SET max_statement_time = {seconds:f}")
    else:
        milliseconds = max(1, round(seconds * 1000))  # 0 would mean no limit.
        connection.exec_driver_sql(f"SET max_execution_time = {milliseconds}")
    connection.info[_TIMEOUT] = seconds
