"""Running one step under its lease, and retrying it or failing its task.

Every kind of worker calls this.
"""

import logging
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import polars as pl

from exportgate.access.planner import require_within_limit
from exportgate.errors import ProblemError, causes_of, failures, problems
from exportgate.pipeline.attempt import Attempt, Pipeline, StatusChange
from exportgate.pipeline.heartbeat import heartbeat
from exportgate.state import State
from exportgate.tasks.leases import Leases, Selection
from exportgate.tasks.seal import is_approved, unsealed
from exportgate.tasks.status import UNFINISHED
from exportgate.tasks.steps import LONGEST_PAUSE, Lease, LeaseLostError
from exportgate.tasks.store import find_task
from exportgate.tasks.sweeper import Sweeper
from exportgate.tasks.task import Task

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Runner:
    pipeline: Pipeline
    state: State
    leases: Leases
    sweeper: Sweeper
    foreground: Executor | None = None
    """A thread of normal priority, if the worker itself runs at a low one."""

    def run_next(self, selection: Selection) -> bool:
        """Run one due step. False if there was none."""
        lease = self.leases.take(selection)
        if lease is None:
            return False
        task = self._task(lease)
        with suppress(LeaseLostError):
            try:
                with heartbeat(self.leases, lease) as check:
                    self._run(lease, task, check)
            except LeaseLostError:
                raise
            # A panic in Polars is not an `Exception`.
            except (Exception, pl.exceptions.PanicException) as error:
                self._retry_or_fail(lease, task, error)
        task = self._task(lease)
        if task.status not in UNFINISHED:
            logger.info(f"task {task.status}", extra=_log_fields(lease, task))
            self.sweeper.tidy(task)
        return True

    def _run(self, lease: Lease, task: Task, check: Callable[[], None]) -> None:
        pipeline = self.pipeline
        level = logging.INFO if lease.attempt > 1 else logging.DEBUG
        logger.log(level, "step begun", extra=_log_fields(lease, task))
        if lease.tries > pipeline.settings.max_attempts:
            raise failures.WORKER_LOST(attempts=pipeline.settings.max_attempts)
        plan = unsealed(pipeline.keys, task)
        if plan.needs_approval and not is_approved(pipeline.keys, task, pipeline.clock()):
            raise failures.APPROVAL_LAPSED()
        # Checked here too, since a request that needs approval must not reveal its count earlier.
        require_within_limit(task.counted_rows, plan.row_limit, pipeline.settings)
        change_status = partial(self._change_status, lease)
        Attempt(
            pipeline=pipeline,
            lease=lease,
            task=task,
            plan=plan,
            check=check,
            change_status=change_status,
        ).run()

    def _retry_or_fail(self, lease: Lease, task: Task, error: BaseException) -> None:
        if isinstance(error, ProblemError):
            failure = error
            retryable = error.problem.retryable
        else:
            failure = problems.INTERNAL()
            retryable = True
            failure.__cause__ = error
        fields = _log_fields(lease, task) | {"code": failure.code, "causes": causes_of(error)}
        logger.warning("step failed", extra=fields)
        if retryable and lease.tries < self.pipeline.settings.max_attempts:
            pause_seconds = min(2 ** (lease.tries - 1), LONGEST_PAUSE.total_seconds())
            self.pipeline.steps.give_back(lease, pause_seconds)
            return
        self._change_status(lease, partial(self.pipeline.lifecycle.fail, error=failure))

    def _change_status(self, lease: Lease, change: StatusChange) -> Task:
        """Commit a change of status under the lease, at normal priority.

        The change takes the audit lock. If a thread of low priority held that lock while it
        waited for a core, every request would wait too.
        """

        def commit() -> Task:
            with self.pipeline.steps.under(lease) as (connection, task):
                return change(connection, task)

        if self.foreground:
            return self.foreground.submit(commit).result()
        return commit()

    def _task(self, lease: Lease) -> Task:
        with self.state.reading() as connection:
            task = find_task(connection, lease.task_id)
        if task is None:
            raise LeaseLostError
        return task


def _log_fields(lease: Lease, task: Task) -> dict[str, object]:
    return {
        "trace_id": task.trace_id,
        "task_id": task.id,
        "scene": task.scene,
        "stage": lease.stage,
        "number": lease.number,
        "attempt": lease.attempt,
    }
