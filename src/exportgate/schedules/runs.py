"""Making one run of a schedule, with its owner's rights as they are now."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from http import HTTPStatus

import sqlalchemy as sa

from exportgate.audit.events import Actor
from exportgate.clock import Clock, timestamp
from exportgate.destinations.registry import Destinations
from exportgate.errors import ProblemError, problems
from exportgate.identity import Caller
from exportgate.intake.assessment import Assessment, Assessor
from exportgate.intake.authorisation import Authorisation, StandingApproval
from exportgate.intake.commit import Committer
from exportgate.keys import Keys
from exportgate.scenes.relative_days import with_days_resolved
from exportgate.schedules.bounds import require_within_approval
from exportgate.schedules.lifecycle import ScheduleLifecycle
from exportgate.schedules.schedule import Schedule, ScheduleStatus
from exportgate.schedules.store import find_schedule, run_table
from exportgate.state import State
from exportgate.tasks.request import unknown_members
from exportgate.tasks.task import DAY, Task

_MAX_RUNS_ON_REQUEST = 24
"""Of one schedule, in 24 hours."""

_MAX_SCENE_IN_NAME = 25
# These may pass by themselves, so they do not pause a schedule.
_TEMPORARY = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.INTERNAL_SERVER_ERROR,
    HTTPStatus.SERVICE_UNAVAILABLE,
)


class PeriodTakenError(Exception):
    """Another process has run the period, or the schedule is no longer active."""


def is_temporary(refusal: ProblemError) -> bool:
    return refusal.problem.status in _TEMPORARY or refusal.problem is problems.QUERY_TIMEOUT


def task_id_of(schedule: Schedule, period: datetime) -> str:
    """Every process comes to the same id, so a period cannot have two tasks."""
    return hashlib.sha256(f"{schedule.id} {timestamp(period)}".encode()).hexdigest()[:32]


@dataclass(frozen=True, kw_only=True)
class Runs:
    state: State
    assessor: Assessor
    committer: Committer
    destinations: Destinations
    lifecycle: ScheduleLifecycle
    keys: Keys
    clock: Clock

    def on_request(self, caller: Caller, schedule: Schedule, period: datetime | None) -> Task:
        """The owner's run. With a `period`, relative days count from that past period."""

        def record_run(connection: sa.Connection, task: Task) -> None:
            self._locked(connection, schedule).require_status(self.clock(), ScheduleStatus.ACTIVE)
            self._require_room(connection, schedule)
            _add_run(connection, schedule, task, period, on_request=True)

        schedule.require_status(self.clock(), ScheduleStatus.ACTIVE)
        if period is not None:
            approved_at = datetime.fromisoformat(schedule.approvals[-1]["at"])
            if not (approved_at <= period <= self.clock() and schedule.timetable.has(period)):
                raise problems.NOT_A_PERIOD()
        with self.state.reading() as connection:
            self._require_room(connection, schedule)
        at = period or self.clock()
        with self.pausing_on_refusal(schedule):
            run = self.assess(caller, schedule, at)
            return self._commit(run, schedule, at, record_run)

    def of_period(self, owner: Caller, schedule: Schedule, period: datetime) -> None:
        """Run the schedule's next period. Raises `PeriodTakenError` if that comes too late."""

        def claim(connection: sa.Connection) -> Schedule:
            current = self._locked(connection, schedule)
            if current.status is not ScheduleStatus.ACTIVE or current.next_period != period:
                raise PeriodTakenError
            return current

        def record_run(connection: sa.Connection, task: Task) -> None:
            self.lifecycle.pass_period(connection, claim(connection), period)
            _add_run(connection, schedule, task, period, on_request=False)

        run = self.assess(owner, schedule, period)
        if schedule.plan.destination:
            run = replace(run, task_id=task_id_of(schedule, period))
            self._commit(run, schedule, period, record_run)
            return
        with self.state.writing() as connection:
            self.lifecycle.offer(connection, claim(connection), period)

    def resume(self, caller: Caller, schedule: Schedule) -> Schedule:
        """Refuses if it would be paused again at once. The periods that it missed then run."""
        now = self.clock()
        schedule.require_status(now, ScheduleStatus.PAUSED)
        self.assess(caller, schedule, min(now, schedule.next_period or now))
        with self.state.writing() as connection:
            current = self._locked(connection, schedule)
            current.require_status(self.clock(), ScheduleStatus.PAUSED)
            return self.lifecycle.resume(connection, current, Actor.of(caller))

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
            if not is_temporary(refusal):
                with self.state.writing() as connection:
                    current = self._locked(connection, schedule)
                    if current.status_at(self.clock()) is ScheduleStatus.ACTIVE:
                        self.lifecycle.pause(connection, current, refusal)
            raise

    def _commit(
        self,
        run: Assessment,
        schedule: Schedule,
        at: datetime,
        record_run: Callable[[sa.Connection, Task], None],
    ) -> Task:
        destination = schedule.plan.destination
        # Whoever receives the files must be able to tell their periods apart.
        scene = schedule.plan.scene[:_MAX_SCENE_IN_NAME]
        stem = f"{scene}_{at.astimezone(schedule.timezone):%Y%m%d_%H%M}"
        standing = StandingApproval(
            schedule_id=schedule.id,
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
    run = run_table.insert().values(
        task_id=task.id,
        schedule_id=schedule.id,
        period=period,
        on_request=on_request,
        created_at=task.created_at,
    )
    connection.execute(run)
