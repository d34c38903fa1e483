"""A worker's life: run steps while there are any, then wait to be woken."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import timedelta

from exportgate.errors import ProblemError, causes_of
from exportgate.gate import Core, ExportGate
from exportgate.pipeline.runner import Runner
from exportgate.scenes.registry import Registry
from exportgate.tasks.scheduling import RESEND_AFTER, Selection
from exportgate.tasks.steps import QUEUE_STAGES, Queue, Stage, StepName, Wake
from exportgate.worker.wakeup import WakeupSocket

logger = logging.getLogger(__name__)

# A step that has waited this long beside an idle worker is not getting through the broker.
_GIVE_UP_ON_BROKER = 2 * RESEND_AFTER
_SPARE_THREAD_AFTER = timedelta(seconds=1)


class Worker:
    """It is dismissed when the other end of its wakeup closes, so it outlives its parent by one step at most."""

    def __init__(self, runner: Runner, wakeup: WakeupSocket, queues: Collection[Queue]) -> None:
        self.scheduler = runner.scheduler
        self._runner = runner
        self._wakeup = wakeup
        self._stages = [stage for queue in queues for stage in QUEUE_STAGES[queue]]
        self._poll_seconds = runner.pipeline.settings.poll_seconds
        self._busy = threading.Lock()
        self._last_message = self._step_began = time.monotonic()

    def stop(self) -> None:
        self._wakeup.close()

    def run_until_stopped(self) -> None:
        """Without a broker. Polling finds what wakes no one: retries that fall due, and leases that run out."""
        self._run_all(Selection(self._stages))
        while self._wakeup.wait(self._poll_seconds):
            self._run_all(Selection(self._stages))

    def run_named(self, step: StepName) -> None:
        """Run the step that a broker's message names, if it is still due."""
        with self._busy:
            self._step_began = time.monotonic()
            if self._wakeup.wait(0):
                self._run_one(Selection([Stage(step.stage)], only=step))
            self._last_message = time.monotonic()

    def back_up_broker(self, is_broker_down: Callable[[], bool]) -> None:
        """Until dismissed, take steps from their table whenever their messages do not arrive."""

        def is_quiet() -> bool:
            return time.monotonic() - self._last_message > _GIVE_UP_ON_BROKER.total_seconds()

        while self._wakeup.wait(self._poll_seconds):
            if not self._busy.locked():
                self._run_all(Selection(self._stages), while_=is_broker_down)
                self._run_all(
                    Selection(self._stages, overdue_by=_GIVE_UP_ON_BROKER), while_=is_quiet
                )

    @contextmanager
    def with_spare_thread(self) -> Iterator[None]:
        """A second thread takes small exports that no other worker takes while this one is in a long step.

        That happens with a sole worker, or when a loader waits on something that cannot be cancelled.
        """
        leaving = threading.Event()
        small_exports = Selection([Stage.DISPATCH], overdue_by=_SPARE_THREAD_AFTER, only_short=True)

        def is_needed() -> bool:
            is_long = time.monotonic() - self._step_began > _SPARE_THREAD_AFTER.total_seconds()
            return self._busy.locked() and is_long and not leaving.is_set()

        def stand_by() -> None:
            while not leaving.wait(self._poll_seconds):
                while is_needed() and self._run_one(small_exports):
                    pass

        thread = threading.Thread(target=stand_by, name="exportgate-spare", daemon=True)
        thread.start()
        try:
            yield
        finally:
            leaving.set()
            thread.join()

    def _run_all(self, selection: Selection, while_: Callable[[], bool] = lambda: True) -> None:
        while self._wakeup.wait(0) and while_():
            with self._busy:
                self._step_began = time.monotonic()
                if not self._run_one(selection):
                    return

    def _run_one(self, selection: Selection) -> bool:
        try:
            return self._runner.run_next(selection)
        except ProblemError as error:
            logger.warning(
                "the worker will try again", extra={"code": error.code, "causes": causes_of(error)}
            )
            return False


@contextmanager
def working(
    core: Core,
    scenes: Registry | None,
    wakeup: WakeupSocket,
    wake_others: Wake,
    *,
    queues: Collection[Queue] = tuple(Queue),
    foreground: Executor | None = None,
) -> Iterator[Worker]:
    """It closes `core` and `scenes` at its end."""
    with ExitStack() as stack:
        if scenes:
            stack.enter_context(closing(scenes))
        stack.enter_context(closing(core))
        stack.enter_context(_present(core, queues))
        worker = Worker(core.runner(scenes, wake_others, foreground), wakeup, queues)
        if Queue.READ in queues:
            stack.enter_context(worker.with_spare_thread())
        yield worker


@contextmanager
def _present(core: Core, queues: Collection[Queue]) -> Iterator[None]:
    leaving, lease = threading.Event(), core.settings.lease_seconds

    def announce(seconds: float) -> None:
        with suppress(ProblemError):
            core.live_workers.announce(seconds, queues)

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
        self._ours, self._theirs = map(WakeupSocket, self._lines)
        self._stack = ExitStack()

    def wake(self) -> None:
        self._ours.notify()

    def __enter__(self) -> None:
        for line in self._lines:
            self._stack.enter_context(line)
        worker = self._stack.enter_context(
            working(self._gate.open_core(), self._gate.scenes, self._theirs, lambda: None)
        )
        (
            thread := threading.Thread(
                target=worker.run_until_stopped, name="exportgate-worker", daemon=True
            )
        ).start()
        self._stack.callback(thread.join)

    def __exit__(self, *_: object) -> None:
        self._ours.close()
        self._stack.close()
