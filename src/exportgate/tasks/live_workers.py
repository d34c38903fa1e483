"""Which workers are alive."""

import os
import socket
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.state import Instant, State, metadata
from exportgate.tasks.steps import Queue

worker_table = sa.Table(
    "tb_export_worker",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("alive_until", Instant, nullable=False),
    sa.Column("queues", sa.Text, nullable=False, server_default=""),
)

_ALIVE = worker_table.select().where(worker_table.c.alive_until > sa.bindparam("now"))


def worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def workers_on(connection: sa.Connection, queue: Queue, now: datetime) -> list[str]:
    return [
        worker.name
        for worker in connection.execute(_ALIVE, {"now": now})
        if queue in worker.queues.split()
    ]


@dataclass(frozen=True)
class LiveWorkers:
    state: State
    clock: Clock

    def announce(self, seconds: float, queues: Collection[Queue] = tuple(Queue)) -> None:
        """Say that this process will be alive for so long."""
        now, worker = self.clock(), worker_table.c
        until = now + timedelta(seconds=seconds)
        with self.state.writing() as connection:
            gone = (
                sa.select(worker.name)
                .where(worker.alive_until < now)
                .with_for_update(skip_locked=True)
            )
            connection.execute(
                worker_table.delete().where((worker.name == worker_name()) | worker.name.in_(gone))
            )
            connection.execute(
                worker_table.insert().values(
                    name=worker_name(), alive_until=until, queues=" ".join(queues)
                )
            )

    def alive(self) -> list[str]:
        alive = sa.select(worker_table.c.name).where(worker_table.c.alive_until > self.clock())
        with self.state.reading() as connection:
            return list(connection.scalars(alive))

    def unserved_queues(self) -> list[Queue]:
        with self.state.reading() as connection:
            return [queue for queue in Queue if not workers_on(connection, queue, self.clock())]
