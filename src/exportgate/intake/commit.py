"""The second step of intake: store an assessed request as a task, if its authorisation is enough.

The host and the business database are slow to ask, so that is done before the account's lock is
taken. Under the lock the policy is applied again, because the account's other requests may have
changed its sums. If the decision is another one by then, the step starts again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from exportgate.access.grant_use import note_use
from exportgate.access.planner import require_within_limit
from exportgate.audit.events import Actor
from exportgate.errors import problems
from exportgate.identity import Identity
from exportgate.intake.approvals import Approvals
from exportgate.intake.assessment import Assessment, Assessor
from exportgate.intake.authorisation import Authorisation
from exportgate.intake.challenges import step_up_required
from exportgate.intake.encryption import require_encryption
from exportgate.intake.new_task import new_task
from exportgate.intake.reruns import Reruns
from exportgate.intake.step_up import StepUps
from exportgate.keys import Keys
from exportgate.notify.outbox import Outbox
from exportgate.scenes.query.plan import ApprovalStep
from exportgate.scope import Contact
from exportgate.settings import Settings
from exportgate.state import State, lock, tenant_key
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.pause import hold_off_pause
from exportgate.tasks.status import Status
from exportgate.tasks.steps import Wake
from exportgate.tasks.store import find_task
from exportgate.tasks.task import Approval, Task


@dataclass(frozen=True)
class _ApprovalRoute:
    """How the request gets its approval, if it needs one."""

    is_covered: bool = False
    steps: Sequence[ApprovalStep] = ()
    approvers: Sequence[Contact] = ()


class _DecisionChangedError(Exception):
    def __init__(self, assessment: Assessment) -> None:
        super().__init__()
        self.assessment = assessment


@dataclass(frozen=True, kw_only=True)
class Committer:
    state: State
    assessor: Assessor
    step_ups: StepUps
    identity: Identity
    approvals: Approvals
    reruns: Reruns
    lifecycle: Lifecycle
    outbox: Outbox
    keys: Keys
    settings: Settings
    wake_workers: Wake

    def commit(self, assessment: Assessment, authorisation: Authorisation) -> Task:
        """Raises `step_up_required`, with a new challenge, if a proof is needed and missing.

        If a task has the assessment's `task_id` already, it gives that task and stores nothing.
        """
        while True:
            require_encryption(assessment, self.outbox)
            route = self._approval_route(assessment, authorisation)
            try:
                task = self._store(assessment, authorisation, route)
            except _DecisionChangedError as changed:
                assessment = changed.assessment
                continue
            if task is None:
                raise step_up_required(
                    self.step_ups,
                    assessment,
                    self.settings.language,
                    needs_approval=bool(route.steps),
                    proof_rejected=bool(authorisation.step_up_proof),
                )
            self.wake_workers()
            return task

    def require_possible(self, assessment: Assessment) -> None:
        """Refuse what `commit` would refuse even after a step-up. It stores nothing."""
        require_encryption(assessment, self.outbox)
        self._approval_route(assessment, Authorisation())
        decision = assessment.disclosed_decision
        if decision.needs("step_up") and not self.step_ups.methods(assessment.caller):
            raise problems.NO_STEP_UP_METHOD(why=decision.why("step_up", "approval"))

    def _approval_route(
        self, assessment: Assessment, authorisation: Authorisation
    ) -> _ApprovalRoute:
        needs_approval = assessment.decision.needs("approval") and not authorisation.standing
        if needs_approval and not self._is_covered(assessment, authorisation):
            route = assessment.route(self.identity)
            why = assessment.disclosed_decision.why("approval")
            approvers = route.first_contacts(self.identity, why)
            return _ApprovalRoute(steps=route.steps, approvers=approvers)
        # No approval is awaited, so even a guarded count may now lead to a refusal.
        require_within_limit(assessment.row_count, assessment.query.plan.row_limit, self.settings)
        assessment.format.require_within_max_rows(assessment.row_count)
        return _ApprovalRoute(is_covered=needs_approval)

    def _is_covered(self, assessment: Assessment, authorisation: Authorisation) -> bool:
        with self.state.reading() as connection:
            earlier = self.reruns.covering(connection, assessment, authorisation.approved_task_id)
        return earlier is not None

    def _store(
        self, assessment: Assessment, authorisation: Authorisation, route: _ApprovalRoute
    ) -> Task | None:
        """Gives None, and stores nothing, if a step-up is still needed."""
        if not assessment.is_counted:
            return None
        account = assessment.caller.account
        with self.state.writing() as connection:
            lock(connection, "intake", tenant_key(account.tenant), account.id)
            stored = find_task(connection, assessment.task_id)
            if stored:
                return stored
            hold_off_pause(connection)
            history = self.assessor.require_room(connection, account, assessment.request.scene)
            current = replace(assessment, history=history)
            if current.decision.codes != assessment.decision.codes:
                raise _DecisionChangedError(current)

            standing = authorisation.standing
            step_up = self._use_proof(connection, current, authorisation)
            if current.decision.needs("step_up") and not (step_up or standing):
                return None
            earlier_approval = None
            if route.is_covered:
                earlier_approval = self._use_approval(connection, current, authorisation)

            recipient = self.outbox.recipient(current.caller.contact)
            task = new_task(
                self.keys,
                current,
                step_up=step_up,
                earlier_approval=earlier_approval,
                standing=standing,
                approval_steps=route.steps,
                reached_by=recipient.medium if recipient else None,
            )
            if standing:
                standing.record_run(connection, task)
            note_use(
                connection,
                tenant=task.tenant,
                account_id=task.owner_id,
                scene=task.scene,
                roles_by_key=current.roles_by_key,
                at=task.created_at,
            )
            approval = standing.decision if standing else task.decision
            self.lifecycle.create(connection, task, Actor.of(current.caller), approval)
            if task.status == Status.AWAITING_APPROVAL:
                task = self.approvals.ask(connection, task, route.approvers)
        return task

    def _use_proof(
        self, connection: sa.Connection, assessment: Assessment, authorisation: Authorisation
    ) -> dict[str, str] | None:
        proof = authorisation.step_up_proof
        if not proof:
            return None
        return self.step_ups.redeem(connection, assessment.caller, proof, assessment.digest)

    def _use_approval(
        self, connection: sa.Connection, assessment: Assessment, authorisation: Authorisation
    ) -> Approval:
        approval = self.reruns.spend(connection, assessment, authorisation.approved_task_id)
        if approval is None:  # Another rerun has just used it. The rollback keeps the proof.
            raise _DecisionChangedError(assessment)
        return approval
