"""Running periodic jobs. Every serving process runs them all, so each must be safe to run twice."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from exportgate.clock import Clock
from exportgate.errors import causes_of

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 3


@dataclass(frozen=True)
class Job:
    """The members are those of `Chore`, which is how an application adds a job."""

    name: str
    seconds: float
    run: Callable[[], object]
    at_close: bool = False
    patience: float = math.inf


class Jobs:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._jobs: list[Job] = []
        self._failing: set[str] = set()
        self._started_at: dict[str, datetime] = {}
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Job]:
        return iter(self._jobs)

    def add(self, job: Job) -> None:
        self._jobs.append(job)

    def run(self, job: Job) -> None:
        """Run a job once. Its failure is logged the first time, and is a warning while it lasts."""
        with self._lock:
            self._started_at[job.name] = self._clock()
        try:
            job.run()
        except Exception as error:
            if job.name not in self._failing:
                details = {"chore": job.name, "causes": causes_of(error)}
                logger.error("a chore is failing", extra=details)
            self._finish(job, has_failed=True)
        else:
            self._finish(job, has_failed=False)

    def warnings(self) -> list[str]:
        now = self._clock()
        with self._lock:
            faults = dict.fromkeys(self._failing, "failing")
            for job in self._jobs:
                running_for = now - self._started_at.get(job.name, now)
                if running_for.total_seconds() >= job.patience:
                    faults[job.name] = "not answering"
        return [f"{name}: {fault}" for name, fault in sorted(faults.items())]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Each job has a thread of its own, so that a slow one delays no other."""
        stopping = threading.Event()

        def repeat(job: Job) -> None:
            while not stopping.is_set():
                self.run(job)
                stopping.wait(job.seconds)

        threads = [
            threading.Thread(target=repeat, args=[job], name=job.name, daemon=True) for job in self
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stopping.set()
            deadline = time.monotonic() + _GRACE_SECONDS
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))

    def _finish(self, job: Job, *, has_failed: bool) -> None:
        with self._lock:
            self._started_at.pop(job.name, None)
            if has_failed:
                self._failing.add(job.name)
            else:
                self._failing.discard(job.name)
