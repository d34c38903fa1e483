"""Approving and rejecting other people's exports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import sqlalchemy as sa

from exportgate.access.approvers import DEFAULT_APPROVERS, DEFAULT_STEP, Route, is_among
from exportgate.access.planner import Planner
from exportgate.access.policy import Policy
from exportgate.access.suspensions import refuse_if_suspended
from exportgate.audit.events import Actor
from exportgate.clock import Clock
from exportgate.errors import ProblemError, failures, problems
from exportgate.i18n import Message
from exportgate.identity import Account, Caller, Identity, Permission
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox
from exportgate.scenes.query.plan import ApprovalStep, ExportPlan
from exportgate.scope import Contact
from exportgate.settings import Settings
from exportgate.state import State, tenant_key
from exportgate.tasks.decisions import already_decided
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.pause import hold_off_pause, refuse_if_paused
from exportgate.tasks.seal import is_intact, unsealed
from exportgate.tasks.status import Status, wrong_status
from exportgate.tasks.steps import Wake
from exportgate.tasks.store import SELECT_TASKS, find_task, lock_task, read_tasks, save_part
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import Task

_TASKS_AT_ONCE = 200


@dataclass(frozen=True, kw_only=True)
class Approvals:
    state: State
    planner: Planner
    identity: Identity
    policy: Policy
    lifecycle: Lifecycle
    outbox: Outbox
    keys: Keys
    settings: Settings
    clock: Clock
    wake_workers: Wake

    def queue(self, account: Account, after: str | None, limit: int) -> list[Task]:
        """The requests that the account can decide now, oldest first.

        One that was changed in the database is failed here, so that no approver is shown it.
        """
        self._require_approver(account)
        return list(islice(self._to_decide(account, after), limit))

    def _require_approver(self, account: Account) -> None:
        if not self.policy.may_ask_to_approve(account):
            raise problems.PERMISSION_DENIED(permission=Permission.APPROVE)
        with self.state.reading() as connection:
            refuse_if_suspended(connection, self.keys, account)

    def is_approver(self, account: Account) -> bool:
        """Anyone could be a manager, so a manager counts only while a request waits for them."""
        steps = [one.step for one in (DEFAULT_APPROVERS, *self.policy.all_approvers)]
        if any(step and is_among(step, account) for step in steps):
            return True
        return None in steps and next(self._to_decide(account, None), None) is not None

    def waiting_plan(self, approver: Account, task_id: str) -> ExportPlan:
        """The plan of a request that the account can decide."""
        task, _ = self._checked(approver, task_id)
        return unsealed(self.keys, task)

    def approve(self, caller: Caller, task_id: str, comment: str | None) -> Task:
        approver = caller.account
        task, route = self._checked(approver, task_id)
        self.planner.require_active_owner(task.owner_id, task.tenant or None, task.scene)
        following = [] if route.is_at_last_step else route.contacts_after(self.identity, approver)
        with self.state.writing() as connection:
            hold_off_pause(connection)
            refuse_if_paused(connection, task.owner_id)
            task = self._locked(connection, task)
            if not route.is_at_last_step:
                task = self.lifecycle.approve_first(connection, task, Actor.of(caller), comment)
                return self.ask(connection, task, following)
            task = self.lifecycle.approve(connection, task, Actor.of(caller), comment)
        self.wake_workers()
        return task

    def reject(self, caller: Caller, task_id: str, comment: str | None) -> Task:
        task, _ = self._checked(caller.account, task_id)
        with self.state.writing() as connection:
            task = self._locked(connection, task)
            return self.lifecycle.reject(connection, task, Actor.of(caller), comment)

    def ask(self, connection: sa.Connection, task: Task, approvers: Sequence[Contact]) -> Task:
        """Queue a message to the approvers of the stored task's present step."""
        if task.approval is None:
            return task
        mail = templates.APPROVAL_WANTED(
            task_id=task.id,
            name=task.owner_name,
            rows=task.row_count,
            scene=self.planner.scenes[task.scene].label,
            reason=task.request.reason or "-",
            why=[reason.detail for reason in task.reasons if reason.guard == "approval"],
        )
        count = self.outbox.post(connection, approvers, mail, shared=True, about=task.step_name)
        return save_part(connection, task, replace(task.approval, messages=count))

    def _to_decide(self, account: Account, after: str | None) -> Iterator[Task]:
        last = self._concerning(account, after) if after else None
        while True:
            tasks = self._waiting(account.tenant, last)
            for task in tasks:
                if not is_intact(self.keys, task):
                    self._fail_as_damaged(task.id)
                elif self._route_of(task).is_turn_of(account):
                    yield task
            if len(tasks) < _TASKS_AT_ONCE:
                return
            last = tasks[-1]

    def _waiting(self, tenant: str | None, last: Task | None) -> list[Task]:
        task = task_table.c
        waiting = SELECT_TASKS.where(
            task.status == Status.AWAITING_APPROVAL,
            task.tenant == tenant_key(tenant),
            task.expires_at > self.clock(),
        )
        if last:
            waiting = waiting.where(
                sa.tuple_(task.created_at, task.id) > (last.created_at, last.id)
            )
        oldest_first = waiting.order_by(task.created_at, task.id)
        with self.state.reading() as connection:
            return read_tasks(connection, oldest_first.limit(_TASKS_AT_ONCE))

    def _route_of(self, task: Task) -> Route:
        """A damaged task, and one of the first release, have the default step."""
        steps: Sequence[ApprovalStep] = ()
        first = None
        if is_intact(self.keys, task):
            steps = unsealed(self.keys, task).approval_steps
            first = task.first_approval
        return Route(
            steps=steps or [DEFAULT_STEP],
            tenant=task.tenant or None,
            owner_id=task.owner_id,
            self_approval=self.policy.of(task.scene).self_approval,
            approved_by=[first["account_id"]] if first else [],
        )

    def _concerning(self, approver: Account, task_id: str) -> Task:
        """To an approver, any other task is like one that does not exist."""
        with self.state.reading() as connection:
            task = find_task(connection, task_id)
        if task is None or task.approval is None or not self._route_of(task).concerns(approver):
            raise problems.TASK_NOT_FOUND()
        return task

    def _checked(self, approver: Account, task_id: str) -> tuple[Task, Route]:
        """The task, if it is this approver's turn to decide on it."""
        self._require_approver(approver)
        task = self._concerning(approver, task_id)
        self._require_waiting(task)
        if not is_intact(self.keys, task):
            self._fail_as_damaged(task.id)
            raise wrong_status(Status.FAILED, Status.AWAITING_APPROVAL)
        route = self._route_of(task)
        route.require_turn_of(approver)
        return task, route

    def _locked(self, connection: sa.Connection, seen: Task) -> Task:
        """The task, unless someone else has decided on its step since it was `seen`."""
        task = find_task(connection, seen.id, lock=True) or seen
        self._require_waiting(task)
        if task.first_approval and not seen.first_approval:
            raise self._already(task.first_approval, Message("decided.first_approval"))
        return task

    def _require_waiting(self, task: Task) -> None:
        if task.decision:
            outcome = "rejected" if task.status == Status.REJECTED else "approved"
            raise self._already(task.decision, Message(f"decided.{outcome}"))
        task.require_status(self.clock(), Status.AWAITING_APPROVAL)

    def _already(self, decision: dict[str, str], outcome: Message) -> ProblemError:
        return already_decided(decision, outcome, self.settings.timezone)

    def _fail_as_damaged(self, task_id: str) -> None:
        """It does not use `find_task`, since even the id may be damaged."""
        still_waiting = SELECT_TASKS.where(
            task_table.c.id == task_id, task_table.c.status == Status.AWAITING_APPROVAL
        )
        with self.state.writing() as connection:
            lock_task(connection, task_id)
            for task in read_tasks(connection, still_waiting):
                self.lifecycle.fail(connection, task, failures.SNAPSHOT_DAMAGED())
