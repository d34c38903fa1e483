"""Finding schedules, and what people decide about one: approving, rejecting and cancelling."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from exportgate.access.approvers import Route
from exportgate.access.planner import Planner
from exportgate.access.policy import Policy
from exportgate.access.suspensions import refuse_if_suspended
from exportgate.audit.events import Actor
from exportgate.clock import Clock
from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.identity import Account, Caller, Identity, Permission
from exportgate.keys import Keys
from exportgate.schedules.lifecycle import ScheduleLifecycle
from exportgate.schedules.schedule import LIVE, Schedule, ScheduleStatus
from exportgate.schedules.store import find_schedule, is_run_of, read_schedules, schedule_table
from exportgate.settings import Settings
from exportgate.state import State, tenant_key
from exportgate.tasks.decisions import already_decided
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.pause import hold_off_pause, refuse_if_paused
from exportgate.tasks.store import SELECT_TASKS, lock_live_tasks, read_tasks
from exportgate.tasks.sweeper import Sweeper
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import Task

Whose = Literal["own", "to_decide", "overseen"]


@dataclass(frozen=True, kw_only=True)
class ScheduleDecisions:
    state: State
    planner: Planner
    identity: Identity
    policy: Policy
    lifecycle: ScheduleLifecycle
    task_lifecycle: Lifecycle
    sweeper: Sweeper
    keys: Keys
    settings: Settings
    clock: Clock

    def listed(
        self, account: Account, whose: Whose, after: str | None, limit: int
    ) -> list[Schedule]:
        """Newest first. Of other people's schedules, only those that have not ended."""
        row = schedule_table.c
        found = schedule_table.select().filter_by(tenant=tenant_key(account.tenant))
        found = found.order_by(row.created_at.desc(), row.id.desc())
        if after:
            last = self.visible(account, after)
            found = found.where(sa.tuple_(row.created_at, row.id) < (last.created_at, last.id))
        if whose == "own":
            found = found.filter_by(owner_id=account.id).limit(limit)
        elif whose == "to_decide":
            found = found.filter_by(status=ScheduleStatus.AWAITING_APPROVAL)
        else:
            found = found.where(row.status.in_([ScheduleStatus.ACTIVE, ScheduleStatus.PAUSED]))
        with self.state.reading() as connection:
            schedules = list(read_schedules(connection, self.keys, found))
        return [one for one in schedules if self._is_listed(one, account, whose)][:limit]

    def is_approver_of_any(self, account: Account) -> bool:
        live = schedule_table.select().filter_by(tenant=tenant_key(account.tenant))
        live = live.where(schedule_table.c.status.in_(LIVE))
        with self.state.reading() as connection:
            schedules = read_schedules(connection, self.keys, live)
            return any(self._route_of(one).concerns(account) for one in schedules)

    def own(self, account: Account, schedule_id: str) -> Schedule:
        schedule = self.visible(account, schedule_id)
        if schedule.owner_id != account.id:
            raise problems.SCHEDULE_NOT_FOUND()
        return schedule

    def visible(self, account: Account, schedule_id: str) -> Schedule:
        """To anyone but its owner and those who oversee it, it does not exist."""
        with self.state.reading() as connection:
            schedule = find_schedule(connection, self.keys, schedule_id)
        if schedule is None or schedule.tenant != account.tenant:
            raise problems.SCHEDULE_NOT_FOUND()
        if schedule.owner_id != account.id and not self._oversees(account, schedule):
            raise problems.SCHEDULE_NOT_FOUND()
        return schedule

    def latest_runs(self, schedule: Schedule, limit: int) -> list[Task]:
        runs = SELECT_TASKS.where(
            is_run_of(schedule.id), task_table.c.owner_id == schedule.owner_id
        )
        newest = runs.order_by(task_table.c.created_at.desc(), task_table.c.id).limit(limit)
        with self.state.reading() as connection:
            return read_tasks(connection, newest)

    def approve(self, caller: Caller, schedule_id: str, comment: str | None) -> Schedule:
        approver = caller.account
        seen = self.to_decide(approver, schedule_id)
        self.planner.require_active_owner(seen.owner_id, seen.tenant, seen.plan.scene)
        route = self._route_of(seen)
        following = [] if route.is_at_last_step else route.contacts_after(self.identity, approver)
        with self.state.writing() as connection:
            hold_off_pause(connection)
            refuse_if_paused(connection, seen.owner_id)
            schedule = self._locked_undecided(connection, seen)
            if not route.is_at_last_step:
                self.lifecycle.ask(connection, schedule, following)
            return self.lifecycle.approve(connection, schedule, Actor.of(caller), comment)

    def reject(self, caller: Caller, schedule_id: str, comment: str | None) -> Schedule:
        seen = self.to_decide(caller.account, schedule_id)
        with self.state.writing() as connection:
            schedule = self._locked_undecided(connection, seen)
            return self.lifecycle.reject(connection, schedule, Actor.of(caller), comment)

    def may_cancel(self, account: Account, schedule: Schedule) -> bool:
        is_responsible = schedule.owner_id == account.id or account.can(Permission.RESPOND)
        return is_responsible or self._route_of(schedule).concerns(account)

    def cancel(self, caller: Caller, schedule_id: str) -> Schedule:
        """Its unfinished runs end with it, and no file of it is delivered or offered any more."""
        seen = self.visible(caller.account, schedule_id)
        if not self.may_cancel(caller.account, seen):
            raise problems.PERMISSION_DENIED(permission=Permission.RESPOND)
        by = Actor.of(caller)
        with self.state.writing() as connection:
            schedule = find_schedule(connection, self.keys, seen.id, lock=True) or seen
            if schedule.status is ScheduleStatus.CANCELLED:
                return schedule
            schedule.require_status(self.clock(), *LIVE)
            runs = lock_live_tasks(connection, is_run_of(schedule.id))
            ended = [self.task_lifecycle.end(connection, task, by) for task in runs]
            schedule = self.lifecycle.cancel(connection, schedule, by)
        for task in ended:
            self.sweeper.tidy(task)
        return schedule

    def _is_listed(self, schedule: Schedule, account: Account, whose: Whose) -> bool:
        if whose == "own":
            return True
        status = schedule.status_at(self.clock())
        if whose == "overseen":
            is_running = status in (ScheduleStatus.ACTIVE, ScheduleStatus.PAUSED)
            return is_running and self._oversees(account, schedule)
        is_waiting = status is ScheduleStatus.AWAITING_APPROVAL
        return is_waiting and self._route_of(schedule).is_turn_of(account)

    def _oversees(self, account: Account, schedule: Schedule) -> bool:
        is_officer = account.can(Permission.READ_AUDIT) or account.can(Permission.RESPOND)
        return is_officer or self._route_of(schedule).concerns(account)

    def _route_of(self, schedule: Schedule) -> Route:
        return Route(
            steps=schedule.plan.approval_steps,
            tenant=schedule.tenant,
            owner_id=schedule.owner_id,
            self_approval=self.policy.of(schedule.plan.scene).self_approval,
            approved_by=[decision["account_id"] for decision in schedule.approvals],
        )

    def to_decide(self, approver: Account, schedule_id: str) -> Schedule:
        """The schedule, if it is this approver's turn to decide on it."""
        with self.state.reading() as connection:
            refuse_if_suspended(connection, self.keys, approver)
        schedule = self.visible(approver, schedule_id)
        self._require_undecided(schedule, approvals_seen=len(schedule.approvals))
        self._route_of(schedule).require_turn_of(approver)
        return schedule

    def _locked_undecided(self, connection: sa.Connection, seen: Schedule) -> Schedule:
        schedule = find_schedule(connection, self.keys, seen.id, lock=True) or seen
        self._require_undecided(schedule, approvals_seen=len(seen.approvals))
        return schedule

    def _require_undecided(self, schedule: Schedule, *, approvals_seen: int) -> None:
        zone = self.settings.timezone
        if schedule.rejection:
            raise already_decided(schedule.rejection, Message("decided.rejected"), zone)
        if schedule.is_approved:
            raise already_decided(schedule.approvals[-1], Message("decided.approved"), zone)
        if len(schedule.approvals) > approvals_seen:
            raise already_decided(schedule.approvals[-1], Message("decided.first_approval"), zone)
        schedule.require_status(self.clock(), ScheduleStatus.AWAITING_APPROVAL)
