"""Workers as subprocesses that are watched, woken, and replaced when they die.

Each loads the application by name. Forking is not safe once Polars has threads, and in a shared executor one killed
child would break all the others.
"""

import logging
import os
import socket
import subprocess
import threading
from collections.abc import Sequence
from typing import Self

from exportgate.worker.wakeup import WakeupSocket

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 1
_GRACE_SECONDS = 10
# Blocks over 2 MiB are pooled apart, where freed ones are merged. Otherwise long values pile up in freed memory.
_JEMALLOC = "narenas:1,oversize_threshold:2097152,muzzy_decay_ms:0"


class Pool:
    """`command`, with the number of its wakeup's file descriptor added, starts one worker."""

    def __init__(self, command: Sequence[str], size: int) -> None:
        self._command = command
        self._bells: dict[int, WakeupSocket] = {}
        self._stopping = threading.Event()
        self._keepers = [threading.Thread(target=self._keep, args=[slot]) for slot in range(size)]

    def wake(self) -> None:
        for wakeup in list(self._bells.values()):
            wakeup.notify()

    def __enter__(self) -> Self:
        for keeper in self._keepers:
            keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for wakeup in list(self._bells.values()):
            wakeup.close()
        for keeper in self._keepers:
            keeper.join()

    def _keep(self, slot: int) -> None:
        while not self._stopping.is_set():
            try:
                status: object = self._run_one(slot)
            except OSError as error:
                status = error.strerror
            if not self._stopping.wait(_RESTART_SECONDS):
                logger.warning("a worker ended and is being replaced", extra={"status": status})

    def _run_one(self, slot: int) -> int:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = subprocess.Popen(  # noqa: S603
                    [*self._command, str(theirs.fileno())],
                    stdin=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    env=_environment(),
                    # Ctrl-C then reaches their parent alone, which lets the workers finish their steps.
                    process_group=0,
                )
            wakeup = self._bells[slot] = WakeupSocket(ours)
            while not self._stopping.is_set() and wakeup.wait(None):
                self.wake()
            del self._bells[slot]
        try:
            return process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()


def _environment() -> dict[str, str]:
    """Workers are what runs in parallel. In each, more threads or allocator arenas for Polars would only take memory.

    glibc is told to keep the memory of a batch, since the kernel would have to clear it again for the next.
    An operator's own values win: of the allocator's options, the later one holds.
    """
    allocator = ",".join(filter(None, [_JEMALLOC, os.environ.get("_RJEM_MALLOC_CONF")]))
    glibc = {
        "MALLOC_ARENA_MAX": "1",
        "MALLOC_MMAP_THRESHOLD_": str(6 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
    }
    return {"POLARS_MAX_THREADS": "1", **glibc, **os.environ, "_RJEM_MALLOC_CONF": allocator}
