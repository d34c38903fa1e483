"""How a serving process gets its tasks run: by workers of its own, or by those that listen to a broker."""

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
    return Pool([sys.executable, "-m", "exportgate", "worker-process", app, ",".join(queues)], size)


@contextmanager
def running(gate: ExportGate, app: str | None) -> Iterator[Service]:
    """The open service with its chores and its workers. Without `app`, the gate's name, a thread is the worker."""
    if broker := broker_of(gate.settings):
        watching = Chore("broker", 5, lambda _: broker.check())
        with (
            gate.open(broker.wake, [watching]) as service,
            broker.sending(service.scheduler),
            service.jobs.running(),
        ):
            yield service
    else:
        pool = pool_of(app, gate.settings.workers) if app else WorkerThread(gate)
        with gate.open(pool.wake) as service, service.jobs.running(), pool:
            yield service
