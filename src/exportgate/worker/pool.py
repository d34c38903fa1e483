"""Workers as subprocesses that are watched, woken, and replaced when they die.

Each loads the application by name, since forking is not safe once Polars has threads. We use no
shared executor, because there one killed child would break all the others.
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
# Blocks over 2 MiB get a pool of their own, where freed blocks are merged. Otherwise long values
# leave more and more freed memory that is never used again.
_JEMALLOC = "narenas:1,oversize_threshold:2097152,muzzy_decay_ms:0"


class Pool:
    """Keeps `size` worker processes running.

    `command` starts one. We add the file descriptor of its wakeup socket as the last argument.
    """

    def __init__(self, command: Sequence[str], size: int) -> None:
        self._command = command
        self._wakeups: dict[int, WakeupSocket] = {}
        self._stopping = threading.Event()
        self._supervisors = [
            threading.Thread(target=self._supervise, args=[slot]) for slot in range(size)
        ]

    def wake(self) -> None:
        for wakeup in list(self._wakeups.values()):
            wakeup.notify()

    def __enter__(self) -> Self:
        for supervisor in self._supervisors:
            supervisor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for wakeup in list(self._wakeups.values()):
            wakeup.close()
        for supervisor in self._supervisors:
            supervisor.join()

    def _supervise(self, slot: int) -> None:
        while not self._stopping.is_set():
            try:
                status: object = self._run_one(slot)
            except OSError as error:
                status = error.strerror
            if not self._stopping.wait(_RESTART_SECONDS):
                logger.warning("a worker ended and is being replaced", extra={"status": status})

    def _run_one(self, slot: int) -> int:
        """Start a worker, and return its exit status when it has ended."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = self._start(theirs)
            wakeup = WakeupSocket(ours)
            self._wakeups[slot] = wakeup
            # A worker that has added steps notifies us, and we wake all workers.
            while not self._stopping.is_set() and wakeup.wait(None):
                self.wake()
            del self._wakeups[slot]
        try:
            return process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()

    def _start(self, wakeup: socket.socket) -> subprocess.Popen[bytes]:
        return subprocess.Popen(  # noqa: S603
            [*self._command, str(wakeup.fileno())],
            stdin=subprocess.DEVNULL,
            pass_fds=[wakeup.fileno()],
            env=_environment(),
            # So Ctrl-C reaches only the parent, which lets the workers finish their steps.
            process_group=0,
        )


def _environment() -> dict[str, str]:
    """The environment of a worker process. An operator's own values win over ours."""
    defaults = {
        # The workers run in parallel. More threads or arenas in each would only take memory.
        "POLARS_MAX_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
        # glibc keeps a batch's memory. Otherwise the kernel would clear it again for the next one.
        "MALLOC_MMAP_THRESHOLD_": str(6 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
    }
    # This configures the allocator of Polars. If an option is given twice, the later one counts.
    jemalloc = _JEMALLOC
    operator_options = os.environ.get("_RJEM_MALLOC_CONF")
    if operator_options:
        jemalloc += f",{operator_options}"
    return {**defaults, **os.environ, "_RJEM_MALLOC_CONF": jemalloc}
