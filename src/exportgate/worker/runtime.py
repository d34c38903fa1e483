"""How a serving process gets its tasks run: by its own workers, or through a broker."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from exportgate.errors import needing_extra
from exportgate.gate import Chore, ExportGate, Service
from exportgate.settings import Settings
from exportgate.tasks.steps import Queue
from exportgate.worker.loop import WorkerThread
from exportgate.worker.pool import Pool

if TYPE_CHECKING:
    from exportgate.worker.broker import Broker


def broker_of(settings: Settings) -> "Broker | None":
    if settings.broker_url is None:
        return None
    with needing_extra("celery", "A broker"):
        import redis  # noqa: F401

        from exportgate.worker.broker import Broker
    return Broker(settings.broker_url.get_secret_value(), settings)


def pool_of(app: str, size: int, queues: Collection[Queue] = tuple(Queue)) -> Pool:
    command = [sys.executable, "-m", "exportgate", "worker-process", app, ",".join(queues)]
    return Pool(command, size)


@contextmanager
def running(gate: ExportGate, app: str | None) -> Iterator[Service]:
    """Open the service, and run its chores and its workers.

    `app` is the name by which a worker process loads the gate. Without it, the worker is a thread.
    """
    broker = broker_of(gate.settings)
    if broker:
        broker_check = Chore("broker", 5, lambda _: broker.check())
        with (
            gate.open(broker.wake, [broker_check]) as service,
            broker.sending(service.leases),
            service.jobs.running(),
        ):
            yield service
    else:
        pool = pool_of(app, gate.settings.workers) if app else WorkerThread(gate)
        with gate.open(pool.wake) as service, service.jobs.running(), pool:
            yield service
