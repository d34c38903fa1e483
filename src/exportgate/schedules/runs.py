"""Making one run of a schedule, with its owner's rights as they are now."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from http import HTTPStatus

import sqlalchemy as sa

from exportgate.audit.events import Actor
from exportgate.clock import Clock
from exportgate.destinations.registry import Destinations
from exportgate.errors import ProblemError, problems
from exportgate.identity import Caller
from exportgate.intake.assessment import Assessment, Assessor
from exportgate.intake.authorisation import Authorisation, StandingApproval
from exportgate.intake.commit import Committer
from exportgate.keys import Keys
from exportgate.scenes.query.plan import RunRef
from exportgate.scenes.relative_days import with_days_resolved
from exportgate.schedules.bounds import require_within_approval
from exportgate.schedules.lifecycle import ScheduleLifecycle
from exportgate.schedules.schedule import Schedule, ScheduleStatus
from exportgate.schedules.store import add_run, find_schedule, run_table, runs_of_period
from exportgate.state import State
from exportgate.tasks.request import unknown_members
from exportgate.tasks.status import UNFINISHED
from exportgate.tasks.store import find_task
from exportgate.tasks.task import DAY, Task

_MAX_RUNS_ON_REQUEST = 24
"""Of one schedule, in 24 hours."""

_MAX_SCENE_IN_NAME = 24
# These may pass by themselves, so they do not pause a schedule.
_TEMPORARY = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.SERVICE_UNAVAILABLE,
)
_TOO_MANY_ROWS = (problems.RUN_OVER_CEILING, problems.OVER_CAP, problems.TOO_MANY_ROWS_FOR_FORMAT)


class PeriodTakenError(Exception):
    """Another process has run the period, or the schedule is no longer active."""


def is_temporary(refusal: ProblemError) -> bool:
    return refusal.problem.status in _TEMPORARY or refusal.problem is problems.QUERY_TIMEOUT


@dataclass(frozen=True, kw_only=True)
class Runs:
    state: State
    assessor: Assessor
    committer: Committer
    destinations: Destinations
    lifecycle: ScheduleLifecycle
    keys: Keys
    clock: Clock

    def on_request(
        self,
        caller: Caller,
        schedule: Schedule,
        period: datetime | None,
        *,
        again: bool,
        task_id: str | None,
    ) -> Task:
        """The owner's run. With a `period`, relative days count from that past period.

        A destination gets a period's file a second time only with `again`.
        """

        def require_possible(connection: sa.Connection, current: Schedule) -> None:
            current.require_status(self.clock(), ScheduleStatus.ACTIVE)
            self._require_room(connection, schedule)
            if period and schedule.plan.destination and not again:
                _refuse_if_sent(connection, schedule, period)

        def record_run(connection: sa.Connection, task: Task) -> None:
            require_possible(connection, self._locked(connection, schedule))
            _add_run(connection, schedule, task, period, on_request=True)

        with self.state.reading() as connection:
            require_possible(connection, schedule)
        if period is not None:
            approved_at = datetime.fromisoformat(schedule.approvals[-1]["at"])
            if not (approved_at <= period <= self.clock() and schedule.timetable.has(period)):
                raise problems.NOT_A_PERIOD()
        with self.pausing_on_refusal(schedule):
            run = self.assess(caller, schedule, period or self.clock())
            run = replace(run, task_id=task_id or run.task_id)
            return self._commit(run, schedule, period, record_run)

    def of_period(self, owner: Caller, schedule: Schedule, period: datetime) -> None:
        """Run the schedule's next period. Raises `PeriodTakenError` if that comes too late."""

        def claim(connection: sa.Connection) -> Schedule:
            current = self._locked(connection, schedule)
            is_next = current.status is ScheduleStatus.ACTIVE and current.next_period == period
            if not is_next or runs_of_period(connection, schedule.id, period):
                raise PeriodTakenError
            return current

        def record_run(connection: sa.Connection, task: Task) -> None:
            self.lifecycle.pass_period(connection, claim(connection), period)
            _add_run(connection, schedule, task, period, on_request=False)

        run = self.assess(owner, schedule, period)
        if schedule.plan.destination:
            self._commit(run, schedule, period, record_run)
            return
        with self.state.writing() as connection:
            self.lifecycle.offer(connection, claim(connection), period)

    def resume(self, caller: Caller, schedule: Schedule, *, skip: bool) -> Schedule:
        """Refuses if it would be paused again at once. The periods that it missed then run.

        With `skip`, the first of them does not, and so may have too many rows.
        """
        now = self.clock()
        schedule.require_status(now, ScheduleStatus.PAUSED)
        missed = (
            schedule.next_period if schedule.next_period and schedule.next_period <= now else None
        )
        try:
            self.assess(caller, schedule, missed or now)
        except ProblemError as refusal:
            if not (skip and refusal.problem in _TOO_MANY_ROWS):
                raise
        with self.state.writing() as connection:
            current = self._locked(connection, schedule)
            current.require_status(self.clock(), ScheduleStatus.PAUSED)
            skipped = missed if skip and missed == current.next_period else None
            return self.lifecycle.resume(connection, current, Actor.of(caller), skipped)

    def assess(self, caller: Caller, schedule: Schedule, at: datetime) -> Assessment:
        """The files of a schedule keep its language, whoever starts a run."""
        if unknown_members(schedule.request_json):  # A later release has stored it.
            raise problems.SCENE_REDECLARED()
        plan = schedule.plan
        scene = self.assessor.planner.scene_for(caller.account, plan.scene)
        today = at.astimezone(self.assessor.settings.timezone).date()
        request = schedule.request
        request = replace(request, filters=with_days_resolved(scene, request.filters, today))
        caller = replace(caller, origin=replace(caller.origin, language=plan.contact.language))
        run = self.assessor.assess(caller, request, rerun_of=None, may_count=lambda _: True)
        require_within_approval(schedule, run, self.destinations)
        return run

    @contextmanager
    def pausing_on_refusal(self, schedule: Schedule) -> Iterator[None]:
        try:
            yield
        except ProblemError as refusal:
            if not is_temporary(refusal) and refusal.problem is not problems.PERIOD_HAS_RUN:
                with self.state.writing() as connection:
                    current = self._locked(connection, schedule)
                    if current.status_at(self.clock()) is ScheduleStatus.ACTIVE:
                        self.lifecycle.pause(connection, current, refusal)
            raise

    def _commit(
        self,
        run: Assessment,
        schedule: Schedule,
        period: datetime | None,
        record_run: Callable[[sa.Connection, Task], None],
    ) -> Task:
        destination = schedule.plan.destination
        advice = self.lifecycle.advice_to_repeat(schedule, period)
        stem = _file_stem(schedule, period or run.query.plan.as_of)
        standing = StandingApproval(
            run=RunRef(schedule_id=schedule.id, period=period, advice=advice.to_json()),
            decision=schedule.approvals[-1],
            max_rows=schedule.max_rows,
            destination=destination,
            file_stem=stem if destination else None,
            record_run=record_run,
        )
        return self.committer.commit(run, Authorisation(standing=standing))

    def _locked(self, connection: sa.Connection, schedule: Schedule) -> Schedule:
        current = find_schedule(connection, self.keys, schedule.id, lock=True)
        if current is None:
            raise problems.SCHEDULE_NOT_FOUND()
        return current

    def _require_room(self, connection: sa.Connection, schedule: Schedule) -> None:
        now = self.clock()
        recent = sa.select(sa.func.count()).select_from(run_table)
        recent = recent.filter_by(schedule_id=schedule.id, on_request=True)
        count = connection.scalar(recent.where(run_table.c.created_at.between(now - DAY, now)))
        if (count or 0) >= _MAX_RUNS_ON_REQUEST:
            raise problems.TOO_MANY_RUNS(limit=_MAX_RUNS_ON_REQUEST)


def _add_run(
    connection: sa.Connection,
    schedule: Schedule,
    task: Task,
    period: datetime | None,
    *,
    on_request: bool,
) -> None:
    add_run(
        connection,
        schedule.id,
        task_id=task.id,
        period=period,
        on_request=on_request,
        at=task.created_at,
    )


def _refuse_if_sent(connection: sa.Connection, schedule: Schedule, period: datetime) -> None:
    for task_id in runs_of_period(connection, schedule.id, period):
        task = find_task(connection, task_id)
        delivery = task.delivery if task else None
        # A restore notes only delivered periods, and keeps no delivery for them.
        if task is None or delivery is None:
            raise problems.PERIOD_HAS_RUN()
        may_have_arrived = delivery.delivered_at or delivery.draft_id
        if task.status in UNFINISHED or delivery.due_at or may_have_arrived:
            raise problems.PERIOD_HAS_RUN()


def _file_stem(schedule: Schedule, at: datetime) -> str:
    """Whoever receives the files must be able to tell their periods apart."""
    local = at.astimezone(schedule.timezone)
    second_time = "_2" if local.fold else ""
    return f"{schedule.plan.scene[:_MAX_SCENE_IN_NAME]}_{local:%Y%m%d_%H%M}{second_time}"
