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
    workers = connection.execute(_ALIVE, {"now": now})
    return [worker.name for worker in workers if queue in worker.queues.split()]


@dataclass(frozen=True)
class LiveWorkers:
    state: State
    clock: Clock

    def announce(self, seconds: float, queues: Collection[Queue] = tuple(Queue)) -> None:
        """Record a heartbeat: this process counts as alive for `seconds`."""
        now = self.clock()
        name = worker_name()
        until = now + timedelta(seconds=seconds)
        row = {"name": name, "alive_until": until, "queues": " ".join(queues)}
        worker = worker_table.c
        dead = sa.select(worker.name).where(worker.alive_until < now)
        # Locked rows are skipped, since another heartbeat is already dealing with them.
        is_dead = worker.name.in_(dead.with_for_update(skip_locked=True))
        with self.state.writing() as connection:
            connection.execute(worker_table.delete().where((worker.name == name) | is_dead))
            connection.execute(worker_table.insert().values(row))

    def alive(self) -> list[str]:
        alive = sa.select(worker_table.c.name).where(worker_table.c.alive_until > self.clock())
        with self.state.reading() as connection:
            return list(connection.scalars(alive))

    def unserved_queues(self) -> list[Queue]:
        with self.state.reading() as connection:
            return [queue for queue in Queue if not workers_on(connection, queue, self.clock())]
