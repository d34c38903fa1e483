"""Periodic work. Every serving process does all of it, so each chore is safe when several run at once."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from exportgate.errors import causes_of

if TYPE_CHECKING:
    from exportgate.gate.service import Service

logger = logging.getLogger(__name__)

_GRACE_SECONDS = 3


@dataclass(frozen=True)
class Chore:
    """Work that each serving process does at its start, and then after each pause. It may be stopped midway."""

    name: str
    seconds: float
    run: Callable[["Service"], object]
    at_close: bool = False
    """Whether it is done once more when the service closes."""
    patience: float = math.inf
    """After so many seconds of one run, health warns that it is not answering."""


class Chores:
    def __init__(self, service: "Service", chores: Sequence[Chore]) -> None:
        self._service = service
        self._chores = chores
        self._failing: frozenset[str] = frozenset()
        self._begun: dict[str, datetime] = {}
        self._noting = threading.Lock()

    def __iter__(self) -> Iterator[Chore]:
        return iter(self._chores)

    def do(self, chore: Chore) -> None:
        """Run a chore once. A failure is logged when it begins, and is among the warnings while it lasts."""
        self._begun[chore.name] = self._service.clock()
        try:
            chore.run(self._service)
            failing = set()
        except Exception as error:
            failing = {chore.name}
            if chore.name not in self._failing:
                logger.error(
                    "a chore is failing", extra={"chore": chore.name, "causes": causes_of(error)}
                )
        with self._noting:
            self._failing = self._failing - {chore.name} | failing
            self._begun.pop(chore.name, None)

    def warnings(self) -> list[str]:
        now = self._service.clock()
        silent = {
            one.name
            for one in self
            if (now - self._begun.get(one.name, now)).total_seconds() >= one.patience
        }
        return [
            f"{name}: {'not answering' if name in silent else 'failing'}"
            for name in sorted(silent | self._failing)
        ]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Each has a thread of its own, so that a slow one delays no other."""
        stopping = threading.Event()

        def repeat(chore: Chore) -> None:
            while not stopping.is_set():
                self.do(chore)
                stopping.wait(chore.seconds)

        threads = [
            threading.Thread(target=repeat, args=[chore], name=chore.name, daemon=True)
            for chore in self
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
