"""Approving and rejecting other people's exports."""

from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.access.planner import can_access
from exportgate.access.policy import Policy
from exportgate.audit.events import Actor
from exportgate.clock import Clock
from exportgate.errors import ProblemError, failures, problems
from exportgate.identity import Account, Caller, Identity, Permission, asking_host
from exportgate.keys import Keys
from exportgate.scenes.registry import Registry
from exportgate.scope import Contact
from exportgate.state import State, tenant_key
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.pause import hold_off_pause, refuse_if_paused
from exportgate.tasks.request import Admitted
from exportgate.tasks.seal import approval_sealed, is_approved, is_intact, unsealed
from exportgate.tasks.steps import Wake
from exportgate.tasks.task import Status, Task, find_task, task_table, update_task, wrong_status

# All that decides which values a file has.
_WHAT_IS_APPROVED = {
    "scene",
    "declaration",
    "viewer",
    "filters",
    "scope",
    "filter_scope",
    "field_scopes",
}
_WHAT_IS_APPROVED |= {"resolved_fields", "resolved_headers", "blank_fields"}


def with_growth(approved_rows: int) -> int:
    """An approval holds for up to a tenth more rows than the approver saw."""
    return approved_rows + approved_rows // 10


@dataclass(frozen=True)
class Approvals:
    state: State
    scenes: Registry
    identity: Identity
    policy: Policy
    lifecycle: Lifecycle
    keys: Keys
    clock: Clock
    wake_workers: Wake

    def approvers_for(self, requester: Account, policy: Policy) -> list[Contact] | None:
        """None if the host cannot say who could approve."""
        with asking_host():
            holders = self.identity.holders(Permission.APPROVE, requester.tenant)
            if holders is None:
                return None
            able = [
                one
                for one in holders
                if one.can(Permission.APPROVE) and one.tenant == requester.tenant
            ]
        return [one.contact() for one in able if policy.self_approval or one.id != requester.id]

    def queue(self, account: Account, after: str | None, limit: int) -> list[Task]:
        """The requests that the account can decide, oldest first. One that was changed in the database fails."""
        while True:
            tasks = self._waiting(account, after, limit)
            damaged = [task for task in tasks if not is_intact(self.keys, task)]
            if not damaged:
                return tasks
            for task in damaged:
                self._fail_as_damaged(task)

    def _fail_as_damaged(self, task: Task) -> None:
        with self.state.writing() as connection:
            waiting = task_table.select().filter_by(id=task.id, status=Status.AWAITING_APPROVAL)
            row = connection.execute(waiting.with_for_update()).mappings().first()
            if row:
                self.lifecycle.fail(connection, Task(**row), failures.SNAPSHOT_DAMAGED())

    def _waiting(self, account: Account, after: str | None, limit: int) -> list[Task]:
        account.require(Permission.APPROVE)
        task, place = task_table.c, (task_table.c.created_at, task_table.c.id)
        own_too = [scene.name for scene in self.scenes if self.policy.of(scene.name).self_approval]
        waiting = task_table.select().filter_by(
            status=Status.AWAITING_APPROVAL, tenant=tenant_key(account.tenant)
        )
        waiting = waiting.where(
            task.expires_at > self.clock(), (task.owner_id != account.id) | task.scene.in_(own_too)
        )
        with self.state.reading() as connection:
            if after is not None:
                last = _needing_approval(connection, account, after)
                waiting = waiting.where(sa.tuple_(*place) > (last.created_at, last.id))
            return [
                Task(**row)
                for row in connection.execute(waiting.order_by(*place).limit(limit)).mappings()
            ]

    def approve(self, caller: Caller, task_id: str, comment: str | None) -> Task:
        with self.state.reading() as connection:
            task = self._undecided(connection, caller.account, task_id)
        if not is_intact(self.keys, task):
            self._fail_as_damaged(task)
            raise wrong_status(Status.FAILED, Status.AWAITING_APPROVAL)
        with asking_host():
            owner = self.identity.account(task.owner_id, task.tenant or None)
        if not (owner and task.scene in self.scenes and can_access(owner, self.scenes[task.scene])):
            raise problems.OWNER_INACTIVE()
        with self.state.writing() as connection:
            hold_off_pause(connection)
            refuse_if_paused(connection, task.owner_id)
            task = self._undecided(connection, caller.account, task_id, lock=True)
            approval = approval_sealed(self.keys, task, self.clock())
            task = self.lifecycle.approve(connection, task, Actor.of(caller), comment, approval)
        self.wake_workers()
        return task

    def reject(self, caller: Caller, task_id: str, comment: str | None) -> Task:
        with self.state.writing() as connection:
            task = self._undecided(connection, caller.account, task_id, lock=True)
            return self.lifecycle.reject(connection, task, Actor.of(caller), comment)

    def covers(self, connection: sa.Connection, admitted: Admitted) -> bool:
        """Whether the approval of the task that is rerun serves again: once, for the same data, if none of it left."""
        earlier = admitted.request.rerun_of and find_task(connection, admitted.request.rerun_of.id)
        if (
            not earlier
            or earlier.downloaded
            or earlier.approval_spent
            or not is_approved(self.keys, earlier, self.clock())
        ):
            return False
        try:
            approved = unsealed(self.keys, earlier).model_dump(include=_WHAT_IS_APPROVED)
        except ProblemError:
            return False
        same = approved == admitted.query.plan.model_dump(include=_WHAT_IS_APPROVED)
        return same and admitted.row_count <= with_growth(earlier.counted_rows)

    def carry_over(self, connection: sa.Connection, earlier: Task, task: Task) -> Task:
        """The caller holds the account's intake lock, under which it has seen that the approval `covers` this task."""
        earlier = update_task(connection, earlier, approval_spent=True)
        approval = approval_sealed(self.keys, task, earlier.approved_at or task.created_at)
        return update_task(
            connection, task, decision=earlier.decision, approval_spent=True, **approval
        )

    def _undecided(
        self, connection: sa.Connection, approver: Account, task_id: str, lock: bool = False
    ) -> Task:
        approver.require(Permission.APPROVE)
        task = _needing_approval(connection, approver, task_id, lock)
        if task.owner_id == approver.id and not self.policy.of(task.scene).self_approval:
            raise problems.OWN_REQUEST()
        task.require_status(self.clock(), Status.AWAITING_APPROVAL)
        return task


def _needing_approval(
    connection: sa.Connection, approver: Account, task_id: str, lock: bool = False
) -> Task:
    """Other tasks are none of an approver's business."""
    task = find_task(connection, task_id, lock=lock)
    if task is None or task.tenant != tenant_key(approver.tenant) or not task.has_guard("approval"):
        raise problems.TASK_NOT_FOUND()
    return task
