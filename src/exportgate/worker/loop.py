"""A worker's life: run steps while there are any, then wait to be woken."""

import logging
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager, suppress

from exportgate.errors import ProblemError, causes_of
from exportgate.gate import Core, ExportGate
from exportgate.tasks.runner import Runner
from exportgate.tasks.steps import WORKERS_STAGES, Wake
from exportgate.worker.bell import Bell

logger = logging.getLogger(__name__)


class Worker:
    """It is dismissed when the other end of its bell closes, so it outlives its parent by one step at most."""

    def __init__(self, runner: Runner, bell: Bell) -> None:
        self._runner = runner
        self._bell = bell
        self._one_at_a_time = threading.Lock()

    def run_due_steps(self) -> None:
        with self._one_at_a_time:
            try:
                while self._bell.wait(0) and self._runner.run_next(WORKERS_STAGES):
                    pass
            except ProblemError as error:
                logger.warning("the worker will try again", extra={"code": error.code, "causes": causes_of(error)})

    def dismiss(self) -> None:
        self._bell.hang_up()

    def run_until_dismissed(self) -> None:
        """Polling finds what wakes no one: retries that fall due, leases that run out, and calls that were lost."""
        self.run_due_steps()
        while self._bell.wait(self._runner.settings.poll_seconds):
            self.run_due_steps()


@contextmanager
def working(gate: ExportGate, bell: Bell, wake_others: Wake, foreground: Executor | None = None) -> Iterator[Worker]:
    with closing(gate.scenes), closing(gate.open_core()) as core, _present(core):
        yield Worker(core.runner(gate.scenes, wake_others, foreground), bell)


@contextmanager
def _present(core: Core) -> Iterator[None]:
    leaving, lease = threading.Event(), core.settings.lease_seconds

    def announce(seconds: float) -> None:
        with suppress(ProblemError):
            core.presence.announce(seconds)

    def stay() -> None:
        while not leaving.wait(lease / 5):
            announce(lease)

    announce(lease)
    (thread := threading.Thread(target=stay, name="exportgate-presence", daemon=True)).start()
    try:
        yield
    finally:
        leaving.set()
        thread.join()
        announce(0)


class WorkerThread:
    """Stands in for a pool, where no other process could load the gate."""

    def __init__(self, gate: ExportGate) -> None:
        self._gate = gate
        self._lines = socket.socketpair()
        self._ours, self._theirs = map(Bell, self._lines)
        self._stack = ExitStack()

    def wake(self) -> None:
        self._ours.ring()

    def __enter__(self) -> None:
        for line in self._lines:
            self._stack.enter_context(line)
        worker = self._stack.enter_context(working(self._gate, self._theirs, lambda _: None))
        (thread := threading.Thread(target=worker.run_until_dismissed, name="exportgate-worker", daemon=True)).start()
        self._stack.callback(thread.join)

    def __exit__(self, *_: object) -> None:
        self._ours.hang_up()
        self._stack.close()
