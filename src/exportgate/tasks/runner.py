"""Running one step under its lease: the heartbeat, the retry, and the commit. Every kind of worker calls this."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from functools import partial

import polars as pl
import sqlalchemy as sa

from exportgate.clock import Clock
from exportgate.errors import ProblemError, causes_of, failures, problems
from exportgate.formats.encryption import password_of
from exportgate.keys import Key, Keys
from exportgate.marks.marker import Marker
from exportgate.notify import letters
from exportgate.notify.outbox import Outbox
from exportgate.scenes.registry import Registry
from exportgate.settings import Settings
from exportgate.state import State
from exportgate.storage import Storage
from exportgate.tasks.dispatch import Shard, dispatch
from exportgate.tasks.finalize import finalize
from exportgate.tasks.lifecycle import Lifecycle, StoredFile
from exportgate.tasks.seal import is_approved, unsealed
from exportgate.tasks.shard import Part, render_shard
from exportgate.tasks.steps import Lease, LeaseLostError, Stage, Steps, Wake
from exportgate.tasks.sweeper import Sweeper
from exportgate.tasks.task import UNFINISHED, Status, Task, find_task, update_task
from exportgate.tasks.work import Work

logger = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 30


@dataclass(frozen=True)
class Runner:
    state: State
    storage: Storage
    scenes: Registry
    steps: Steps
    lifecycle: Lifecycle
    sweeper: Sweeper
    outbox: Outbox
    keys: Keys
    clock: Clock
    settings: Settings
    wake_workers: Wake
    foreground: Executor | None = None
    """For a worker that runs at a low priority, a thread that does not."""

    def run_next(self, stages: Collection[Stage]) -> bool:
        """Run one due step. False if there was none."""
        if (lease := self.steps.take(stages, self.scenes.by_source, self.settings.source_queries)) is None:
            return False
        task = self._task(lease)
        with suppress(LeaseLostError):
            try:
                with self._heartbeat(lease) as check:
                    self._run(lease, task, check)
            except LeaseLostError:
                raise
            except (Exception, pl.exceptions.PanicException) as error:
                self._retry_or_fail(lease, task, error)
        if (task := self._task(lease)).status not in UNFINISHED:
            logger.info(f"task {task.status}", extra=_told(lease, task))
            self.sweeper.tidy(task)
        return True

    def _run(self, lease: Lease, task: Task, check: Callable[[], None]) -> None:
        logger.log(logging.INFO if lease.attempt > 1 else logging.DEBUG, "step begun", extra=_told(lease, task))
        if lease.attempt > self.settings.max_attempts:
            raise failures.WORKER_LOST(attempts=self.settings.max_attempts)
        query = self.scenes.query(unsealed(self.keys, task))
        if query.snapshot.needs_approval and not is_approved(self.keys, task, self.clock()):
            raise failures.APPROVAL_LAPSED()
        if task.status == Status.PENDING:
            task = self._change(lease, self.lifecycle.start)
        marker = Marker(self._key(task), task.id, query, lease.input.get("stand_in")) if query.snapshot.marked else None
        work = Work(task, query, marker, self.storage, lease.folder(task), check)
        match Stage(lease.stage):
            case Stage.DISPATCH:
                self._dispatch(lease, work)
            case Stage.SHARD:
                self._shard(lease, work)
            case Stage.FINALIZE:
                self._finalize(lease, work)
            case Stage.PASSWORD:
                self._send_password(lease, work)

    def _dispatch(self, lease: Lease, work: Work) -> None:
        shards = dispatch(work, self.settings.shard_rows)
        with self.steps.under(lease) as (connection, task):
            self.steps.finish(connection, lease, {})
            update_task(connection, task, shard_count=len(shards), row_count=sum(shard.row_count for shard in shards))
            if shards:
                self.steps.add(connection, task, Stage.SHARD, [asdict(shard) for shard in shards])
            else:
                self.steps.add(connection, task, Stage.FINALIZE)
        if len(shards) > 1:
            self.wake_workers(len(shards) - 1)

    def _shard(self, lease: Lease, work: Work) -> None:
        part = render_shard(work, Shard(**lease.input))
        with self.steps.under(lease) as (connection, task):
            self.steps.finish(connection, lease, asdict(part))
            task = update_task(connection, task, shards_done=task.shards_done + 1)
            if task.shards_done == task.shard_count:
                self.steps.add(connection, task, Stage.FINALIZE, [{"stand_in": lease.input.get("stand_in")}])

    def _finalize(self, lease: Lease, work: Work) -> None:
        password = password_of(self._key(work.task), work.task.id) if work.query.snapshot.encrypted else None
        file = finalize(work, [Part(**output) for output in self.steps.shard_outputs(work.task)], password)
        if password is None:
            self._complete(lease, work, file)
            return
        with self.steps.under(lease) as (connection, task):
            self.steps.finish(connection, lease, {})
            self.steps.add(connection, task, Stage.PASSWORD, [asdict(file)])

    def _send_password(self, lease: Lease, work: Work) -> None:
        """A file that its owner could not open is not offered."""
        file = StoredFile(**lease.input)
        letter = letters.PASSWORD(file_name=file.name, password=password_of(self._key(work.task), work.task.id))
        self.outbox.send_secret(work.query.snapshot.contact, letter)
        self._complete(lease, work, file)

    def _key(self, task: Task) -> Key:
        """The secret that sealed the task, so that a rotation between two steps changes no mark and no password."""
        return self.keys.that_made(task.snapshot_seal) or self.keys.current

    def _complete(self, lease: Lease, work: Work, file: StoredFile) -> None:
        plain_fields = [field.plain_key for field in work.query.unmasked_fields]
        self._change(lease, partial(self.lifecycle.complete, file=file, plain_fields=plain_fields))

    def _retry_or_fail(self, lease: Lease, task: Task, error: BaseException) -> None:
        if isinstance(error, ProblemError):
            failure, passing = error, error.problem.passing
        else:
            failure, passing = problems.INTERNAL(), True
            failure.__cause__ = error
        logger.warning("step failed", extra=_told(lease, task) | {"code": failure.code, "causes": causes_of(error)})
        if passing and lease.attempt < self.settings.max_attempts:
            self.steps.give_back(lease, min(2 ** (lease.attempt - 1), _LONGEST_PAUSE_SECONDS))
            return
        self._change(lease, partial(self.lifecycle.fail, error=failure))

    def _change(self, lease: Lease, change: Callable[[sa.Connection, Task], Task]) -> Task:
        """A change of status takes the audit lock, and every request waits while its holder waits for a core."""

        def commit() -> Task:
            with self.steps.under(lease) as (connection, task):
                return change(connection, task)

        return self.foreground.submit(commit).result() if self.foreground else commit()

    def _task(self, lease: Lease) -> Task:
        with self.state.reading() as connection:
            if (task := find_task(connection, lease.task_id)) is None:
                raise LeaseLostError
            return task

    @contextmanager
    def _heartbeat(self, lease: Lease) -> Iterator[Callable[[], None]]:
        done, lost = threading.Event(), threading.Event()

        def beat() -> None:
            while not lost.is_set() and not done.wait(self.steps.lease_seconds / 5):
                with suppress(ProblemError):  # The next beat may get through; if none does, the fence holds.
                    if not self.steps.renew(lease):
                        lost.set()

        def check() -> None:
            if lost.is_set():
                raise LeaseLostError

        thread = threading.Thread(target=beat, name="exportgate-heartbeat", daemon=True)
        thread.start()
        try:
            yield check
        finally:
            done.set()
            thread.join()


def _told(lease: Lease, task: Task) -> dict[str, object]:
    step = {"stage": lease.stage, "number": lease.number, "attempt": lease.attempt}
    return {"trace_id": task.trace_id, "task_id": task.id, "scene": task.scene, **step}
