"""Approving and rejecting other people's exports, and using an approval again for a rerun."""

from dataclasses import dataclass, replace

import sqlalchemy as sa

from exportgate.access.planner import can_access
from exportgate.access.policy import Policy
from exportgate.audit.events import Actor
from exportgate.clock import Clock
from exportgate.errors import failures, problems
from exportgate.identity import Account, Caller, Identity, Permission, asking_host
from exportgate.intake.assessment import Assessment
from exportgate.keys import Keys
from exportgate.scenes.registry import Registry
from exportgate.scope import Contact
from exportgate.state import State, tenant_key
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.pause import hold_off_pause, refuse_if_paused
from exportgate.tasks.seal import is_approved, is_intact, unsealed
from exportgate.tasks.status import Status, wrong_status
from exportgate.tasks.steps import Wake
from exportgate.tasks.store import SELECT_TASKS, find_task, lock_task, read_tasks, save_part
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import Approval, Task

# The members of a plan that have no say in which values its file has. All others must be the same
# for an approval to cover a rerun, and so must any member that is added later.
_MAY_DIFFER_IN_A_RERUN = {
    "as_of",
    "row_limit",
    "contact",
    "needs_approval",
    "encrypted",
    "masked_filters",  # It follows from `filters`, and the first release did not have it.
}


def with_growth(approved_rows: int) -> int:
    """An approval holds for up to a tenth more rows than the approver saw."""
    return approved_rows + approved_rows // 10


@dataclass(frozen=True, kw_only=True)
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
            return [
                holder.contact()
                for holder in holders
                if holder.can(Permission.APPROVE)
                and holder.tenant == requester.tenant
                and (policy.self_approval or holder.id != requester.id)
            ]

    def queue(self, account: Account, after: str | None, limit: int) -> list[Task]:
        """The requests that the account can decide, oldest first.

        One that was changed in the database is failed here, so that no approver is shown it.
        """
        while True:
            tasks = self._waiting(account, after, limit)
            damaged = [task for task in tasks if not is_intact(self.keys, task)]
            if not damaged:
                return tasks
            for task in damaged:
                self._fail_as_damaged(task.id)

    def approve(self, caller: Caller, task_id: str, comment: str | None) -> Task:
        with self.state.reading() as connection:
            task = self._undecided(connection, caller.account, task_id, lock=False)
        if not is_intact(self.keys, task):
            self._fail_as_damaged(task.id)
            raise wrong_status(Status.FAILED, Status.AWAITING_APPROVAL)
        self._require_active_owner(task)
        with self.state.writing() as connection:
            hold_off_pause(connection)
            refuse_if_paused(connection, task.owner_id)
            task = self._undecided(connection, caller.account, task_id, lock=True)
            task = self.lifecycle.approve(connection, task, Actor.of(caller), comment)
        self.wake_workers()
        return task

    def reject(self, caller: Caller, task_id: str, comment: str | None) -> Task:
        with self.state.writing() as connection:
            task = self._undecided(connection, caller.account, task_id, lock=True)
            return self.lifecycle.reject(connection, task, Actor.of(caller), comment)

    def covering(
        self, connection: sa.Connection, assessment: Assessment, task_id: str | None
    ) -> Task | None:
        """That earlier task, if its approval covers the request.

        It does so once, for the same request and the same data, and only if no byte has left.
        """
        earlier = find_task(connection, task_id) if task_id else None
        if earlier is None or earlier.approval is None:
            return None
        if earlier.downloaded or earlier.approval.is_spent:
            return None
        if not (is_intact(self.keys, earlier) and is_approved(self.keys, earlier, self.clock())):
            return None
        approved = unsealed(self.keys, earlier).model_dump(exclude=_MAY_DIFFER_IN_A_RERUN)
        asked = assessment.query.plan.model_dump(exclude=_MAY_DIFFER_IN_A_RERUN)
        if approved != asked or earlier.request.to_json() != assessment.request.to_json():
            return None
        return earlier if assessment.row_count <= with_growth(earlier.counted_rows) else None

    def spend(
        self, connection: sa.Connection, assessment: Assessment, task_id: str | None
    ) -> Approval | None:
        """Use up the approval that covers the request. The caller holds the account's lock."""
        earlier = self.covering(connection, assessment, task_id)
        if earlier is None or earlier.approval is None:
            return None
        spent = replace(earlier.approval, is_spent=True, approved_rows=earlier.counted_rows)
        save_part(connection, earlier, spent)
        return spent

    def _waiting(self, account: Account, after: str | None, limit: int) -> list[Task]:
        account.require(Permission.APPROVE)
        task = task_table.c
        self_approved = [one.name for one in self.scenes if self.policy.of(one.name).self_approval]
        waiting = SELECT_TASKS.where(
            task.status == Status.AWAITING_APPROVAL,
            task.tenant == tenant_key(account.tenant),
            task.expires_at > self.clock(),
            (task.owner_id != account.id) | task.scene.in_(self_approved),
        )
        with self.state.reading() as connection:
            if after is not None:
                last = _needing_approval(connection, account, after, lock=False)
                waiting = waiting.where(
                    sa.tuple_(task.created_at, task.id) > (last.created_at, last.id)
                )
            return read_tasks(connection, waiting.order_by(task.created_at, task.id).limit(limit))

    def _fail_as_damaged(self, task_id: str) -> None:
        """It does not use `find_task`, since even the id may be damaged."""
        still_waiting = SELECT_TASKS.where(
            task_table.c.id == task_id, task_table.c.status == Status.AWAITING_APPROVAL
        )
        with self.state.writing() as connection:
            lock_task(connection, task_id)
            for task in read_tasks(connection, still_waiting):
                self.lifecycle.fail(connection, task, failures.SNAPSHOT_DAMAGED())

    def _require_active_owner(self, task: Task) -> None:
        with asking_host():
            owner = self.identity.account(task.owner_id, task.tenant or None)
        if not (owner and task.scene in self.scenes and can_access(owner, self.scenes[task.scene])):
            raise problems.OWNER_INACTIVE()

    def _undecided(
        self, connection: sa.Connection, approver: Account, task_id: str, *, lock: bool
    ) -> Task:
        approver.require(Permission.APPROVE)
        task = _needing_approval(connection, approver, task_id, lock=lock)
        if task.owner_id == approver.id and not self.policy.of(task.scene).self_approval:
            raise problems.OWN_REQUEST()
        task.require_status(self.clock(), Status.AWAITING_APPROVAL)
        return task


def _needing_approval(
    connection: sa.Connection, approver: Account, task_id: str, *, lock: bool
) -> Task:
    """To an approver, any other task is like one that does not exist."""
    task = find_task(connection, task_id, lock=lock)
    if task is None or task.tenant != tenant_key(approver.tenant) or task.approval is None:
        raise problems.TASK_NOT_FOUND()
    return task
