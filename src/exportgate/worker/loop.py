"""A worker's loop: run steps while there are any, then wait to be woken."""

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
from exportgate.repeating import repeating
from exportgate.scenes.registry import Registry
from exportgate.tasks.leases import Selection
from exportgate.tasks.steps import QUEUE_STAGES, Queue, Stage, StepName, Wake
from exportgate.worker.messages import RESEND_AFTER
from exportgate.worker.wakeup import WakeupSocket
from exportgate.worker.wakeup_file import WakeupFile

logger = logging.getLogger(__name__)

# If a step has waited this long while a worker is idle, its messages are not arriving.
_GIVE_UP_ON_BROKER = 2 * RESEND_AFTER
_SPARE_THREAD_AFTER = timedelta(seconds=1)


class Worker:
    """Runs steps until the other end of its wakeup socket closes.

    So it outlives its parent process by one step at most.
    """

    def __init__(self, runner: Runner, wakeup: WakeupSocket, queues: Collection[Queue]) -> None:
        self.leases = runner.leases
        self._runner = runner
        self._wakeup = wakeup
        self._stages: list[Stage] = []
        for queue in queues:
            self._stages += QUEUE_STAGES[queue]
        self._poll_seconds = runner.pipeline.settings.poll_seconds
        self._busy = threading.Lock()
        self._last_message = self._step_began = time.monotonic()

    def stop(self) -> None:
        self._wakeup.close()

    def run_until_stopped(self) -> None:
        """Run steps without a broker.

        It also polls, since nothing wakes a worker when a retry is due or a lease expires.
        """
        self._run_all(Selection(self._stages))
        while self._wakeup.wait(self._poll_seconds):
            self._run_all(Selection(self._stages))

    def run_named(self, step: StepName) -> None:
        """Run the step that a broker's message names, if it is still due."""
        with self._busy:
            self._step_began = time.monotonic()
            if self._is_running():
                self._run_one(Selection([Stage(step.stage)], only=step))
            self._last_message = time.monotonic()

    def poll_as_fallback(self, is_broker_down: Callable[[], bool]) -> None:
        """Until stopped, take steps from their table whenever their messages do not arrive."""
        all_steps = Selection(self._stages)
        overdue_steps = Selection(self._stages, overdue_by=_GIVE_UP_ON_BROKER)

        def is_quiet() -> bool:
            return time.monotonic() - self._last_message > _GIVE_UP_ON_BROKER.total_seconds()

        while self._wakeup.wait(self._poll_seconds):
            if not self._busy.locked():
                self._run_all(all_steps, while_=is_broker_down)
                self._run_all(overdue_steps, while_=is_quiet)

    @contextmanager
    def with_spare_thread(self) -> Iterator[None]:
        """Run a second thread, which takes small exports while this worker is in a long step.

        It takes only those that no other worker takes. That happens if there is only one worker, or
        if a loader waits for something that cannot be cancelled.
        """
        stopping = threading.Event()
        small_exports = Selection([Stage.DISPATCH], overdue_by=_SPARE_THREAD_AFTER, only_short=True)

        def is_needed() -> bool:
            is_long = time.monotonic() - self._step_began > _SPARE_THREAD_AFTER.total_seconds()
            return self._busy.locked() and is_long and not stopping.is_set()

        def take_small_exports() -> None:
            while is_needed() and self._run_one(small_exports):
                pass

        with repeating(take_small_exports, seconds=self._poll_seconds, name="spare"):
            try:
                yield
            finally:
                stopping.set()

    def _is_running(self) -> bool:
        return self._wakeup.wait(0)

    def _run_all(self, selection: Selection, while_: Callable[[], bool] = lambda: True) -> None:
        while self._is_running() and while_():
            with self._busy:
                self._step_began = time.monotonic()
                if not self._run_one(selection):
                    return

    def _run_one(self, selection: Selection) -> bool:
        try:
            return self._runner.run_next(selection)
        except ProblemError as error:
            fields = {"code": error.code, "causes": causes_of(error)}
            logger.warning("the worker will try again", extra=fields)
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
    """Set up a worker. When the block ends, this closes `core` and `scenes`."""
    with ExitStack() as stack:
        if scenes:
            stack.enter_context(closing(scenes))
        stack.enter_context(closing(core))
        stack.enter_context(_announcing(core, queues))
        runner = core.runner(scenes, wake_others, foreground)
        worker = Worker(runner, wakeup, queues)
        if Queue.READ in queues:
            stack.enter_context(worker.with_spare_thread())
        yield worker


@contextmanager
def _announcing(core: Core, queues: Collection[Queue]) -> Iterator[None]:
    """Keep this worker in the list of live workers while the block runs."""
    lease_seconds = core.settings.lease_seconds

    def announce(seconds: float) -> None:
        with suppress(ProblemError):
            core.live_workers.announce(seconds, queues)

    announce(lease_seconds)
    try:
        with repeating(lambda: announce(lease_seconds), seconds=lease_seconds / 5, name="presence"):
            yield
    finally:
        announce(0)  # The entry expires at once.


class WorkerThread:
    """A worker in a thread. It replaces a `Pool` where no other process could load the gate."""

    def __init__(self, gate: ExportGate) -> None:
        self._gate = gate
        self._sockets = socket.socketpair()
        self._ours, self._theirs = map(WakeupSocket, self._sockets)
        self._stack = ExitStack()

    def wake(self) -> None:
        self._ours.notify()

    def __enter__(self) -> None:
        for end in self._sockets:
            self._stack.enter_context(end)
        core = self._gate.open_core()
        others = WakeupFile(core.settings.data_dir)
        setup = working(core, self._gate.scenes, self._theirs, wake_others=others.notify)
        worker = self._stack.enter_context(setup)
        self._stack.enter_context(others.watching(self.wake))
        thread = threading.Thread(
            target=worker.run_until_stopped, name="exportgate-worker", daemon=True
        )
        thread.start()
        self._stack.callback(thread.join)

    def __exit__(self, *_: object) -> None:
        self._ours.close()
        self._stack.close()
