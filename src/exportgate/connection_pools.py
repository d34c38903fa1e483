"""Pools of connections to a database server, the state's or a source's."""

import select
from typing import Any

import sqlalchemy as sa

from exportgate.errors import needing_extra

KEPT = {"pool_size": 15, "max_overflow": 0, "pool_use_lifo": True}
"""A connection that was made is kept: in a rush, making them again costs more than the requests do."""

# On a server that is cut off, after about 20 seconds and not the kernel's two hours.
_GIVING_UP = {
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
                **_GIVING_UP,
                **driver_options,
            },
            hide_parameters=True,
            **KEPT,
        )
    sa.event.listen(engine, "checkout", _replace_if_closed)
    return engine


def _replace_if_closed(connection: Any, *_: object) -> None:
    """An idle connection has nothing to read until it ends. Seeing that takes no round trip, as a ping would."""
    poller = select.poll()
    poller.register(connection, select.POLLIN)
    if poller.poll(0):
        raise sa.exc.InvalidatePoolError("The server has closed the connection.")
