"""Running a service's periodic chores, each in a thread of its own so that a slow one delays no other."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from exportgate.gate import Chore, Service

_GRACE_SECONDS = 3


@contextmanager
def doing_chores(service: Service) -> Iterator[None]:
    stopping = threading.Event()

    def repeat(chore: Chore) -> None:
        while not stopping.is_set():
            service.do(chore)
            stopping.wait(chore.seconds)

    threads = [threading.Thread(target=repeat, args=[chore], name=chore.name, daemon=True) for chore in service.chores]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(_GRACE_SECONDS)
