"""Pools of connections to a database server, the state's or a source's."""

import select
from typing import Any

import sqlalchemy as sa

from exportgate.errors import needing_extra

POOL_OPTIONS = {"pool_size": 15, "max_overflow": 0, "pool_use_lifo": True}
"""The pool keeps every connection. Under load, connecting again costs more than the requests do."""

# Give up on an unreachable server after about 20 seconds, not after the kernel's two hours.
_TCP_TIMEOUTS = {
    "tcp_user_timeout": 20_000,
    "keepalives_idle": 5,
    "keepalives_interval": 5,
    "keepalives_count": 3,
}


def postgresql_engine(url: sa.URL, **driver_options: Any) -> sa.Engine:
    with needing_extra("postgresql", "PostgreSQL"):
        engine = sa.create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={
                "connect_timeout": 10,
                "client_encoding": "utf8",
                **_TCP_TIMEOUTS,
                **driver_options,
            },
            hide_parameters=True,
            **POOL_OPTIONS,
        )
    sa.event.listen(engine, "checkout", _replace_if_closed)
    return engine


def _replace_if_closed(connection: Any, *_: object) -> None:
    """Make the pool reconnect if the server has closed this connection.

    An idle connection has nothing to read until it ends. Unlike a ping, this needs no round trip.
    """
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    if poller.poll(0):
        raise sa.exc.InvalidatePoolError("The server has closed the connection.")
