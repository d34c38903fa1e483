"""Renewing a step's lease while the step runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from exportgate.errors import ProblemError
from exportgate.repeating import repeating
from exportgate.tasks.leases import Leases
from exportgate.tasks.steps import Lease, LeaseLostError

_BEATS_IN_A_LEASE = 5


@contextmanager
def heartbeat(leases: Leases, lease: Lease) -> Iterator[Callable[[], None]]:
    """Renew the lease in a thread. Yields a function that raises once the lease is lost."""
    lost = threading.Event()

    def beat() -> None:
        # The next renewal may succeed. If none does, another worker takes the step, and its higher
        # attempt number stops this worker from committing.
        with suppress(ProblemError):
            if not lost.is_set() and not leases.renew(lease):
                lost.set()

    def check() -> None:
        if lost.is_set():
            raise LeaseLostError

    with repeating(beat, seconds=leases.lease_seconds / _BEATS_IN_A_LEASE, name="heartbeat"):
        yield check
