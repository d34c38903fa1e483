"""Which workers are alive."""

import os
import socket
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.state import Instant, State, metadata

worker_table = sa.Table(
    "tb_export_worker",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("alive_until", Instant, nullable=False),
)


def worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


@dataclass(frozen=True)
class Presence:
    state: State
    clock: Clock

    def announce(self, seconds: float) -> None:
        """Say that this process will be alive for so long."""
        now, worker = self.clock(), worker_table.c
        until = now + timedelta(seconds=seconds)
        with self.state.writing() as connection:
            gone = sa.select(worker.name).where(worker.alive_until < now).with_for_update(skip_locked=True)
            connection.execute(worker_table.delete().where((worker.name == worker_name()) | worker.name.in_(gone)))
            connection.execute(worker_table.insert().values(name=worker_name(), alive_until=until))

    def alive(self) -> list[str]:
        alive = sa.select(worker_table.c.name).where(worker_table.c.alive_until > self.clock())
        with self.state.reading() as connection:
            return list(connection.scalars(alive))
