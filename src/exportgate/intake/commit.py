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
from exportgate.errors import ProblemError, problems
from exportgate.intake.approvals import Approvals
from exportgate.intake.assessment import Assessment, Assessor
from exportgate.intake.new_task import new_task
from exportgate.intake.step_up import StepUps
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox
from exportgate.scope import Contact
from exportgate.settings import Settings
from exportgate.state import State, lock, tenant_key
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.pause import hold_off_pause
from exportgate.tasks.status import Status
from exportgate.tasks.steps import Wake
from exportgate.tasks.task import Approval, Task


@dataclass(frozen=True, kw_only=True)
class Authorisation:
    """What a request brings along to pass its guards. Each is checked, and used up, at commit."""

    step_up_proof: str | None = None
    approved_task_id: str | None = None
    """An earlier task of the same account, whose approval may cover this request."""


@dataclass(frozen=True)
class _ApprovalRoute:
    """How the request gets its approval, if it needs one."""

    is_covered: bool = False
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
    approvals: Approvals
    lifecycle: Lifecycle
    outbox: Outbox
    keys: Keys
    settings: Settings
    wake_workers: Wake

    def commit(self, assessment: Assessment, authorisation: Authorisation) -> Task:
        """Raises `step_up_required`, with a new challenge, if a proof is needed and missing."""
        while True:
            self._require_encryption(assessment)
            route = self._approval_route(assessment, authorisation)
            try:
                task = self._store(assessment, authorisation, route)
            except _DecisionChangedError as changed:
                assessment = changed.assessment
                continue
            if task is None:
                raise self._step_up_required(assessment, authorisation, route)
            self.wake_workers()
            return task

    def _require_encryption(self, assessment: Assessment) -> None:
        """Refuse at once what no step-up could make possible."""
        decision = assessment.decision
        if not decision.needs("encryption"):
            return
        if assessment.query.unmasked_fields and assessment.request.encrypt is False:
            raise problems.ENCRYPTION_REQUIRED()
        if not self.outbox.addresses(assessment.caller.contact):
            raise problems.NO_PASSWORD_CHANNEL(why=decision.why("encryption"))

    def _approval_route(
        self, assessment: Assessment, authorisation: Authorisation
    ) -> _ApprovalRoute:
        needs_approval = assessment.decision.needs("approval")
        if needs_approval and not self._is_covered(assessment, authorisation):
            approvers = self.approvals.approvers_for(assessment.caller.account, assessment.policy)
            if approvers == []:
                raise problems.NO_APPROVER(why=assessment.disclosed_decision.why("approval"))
            return _ApprovalRoute(approvers=approvers or ())
        # No approval is awaited, so even a guarded count may now lead to a refusal.
        require_within_limit(assessment.row_count, assessment.query.plan.row_limit, self.settings)
        assessment.format.require_within_limit(assessment.row_count)
        return _ApprovalRoute(is_covered=needs_approval)

    def _is_covered(self, assessment: Assessment, authorisation: Authorisation) -> bool:
        with self.state.reading() as connection:
            earlier = self.approvals.covering(
                connection, assessment, authorisation.approved_task_id
            )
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
            hold_off_pause(connection)
            history = self.assessor.require_room(connection, account, assessment.request.scene)
            current = replace(assessment, history=history)
            if current.decision.codes != assessment.decision.codes:
                raise _DecisionChangedError(current)

            step_up = self._use_proof(connection, current, authorisation)
            if step_up is None and current.decision.needs("step_up"):
                return None
            earlier_approval = None
            if route.is_covered:
                earlier_approval = self._use_approval(connection, current, authorisation)

            task = new_task(self.keys, current, step_up=step_up, earlier_approval=earlier_approval)
            if task.status == Status.AWAITING_APPROVAL:
                self._ask_approvers(connection, task, current, route.approvers)
            note_use(
                connection,
                tenant=task.tenant,
                account_id=task.owner_id,
                scene=task.scene,
                roles_by_key=current.roles_by_key,
                at=task.created_at,
            )
            self.lifecycle.create(
                connection, task, Actor.of(current.caller), current.query.plan.scope
            )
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
        approval = self.approvals.spend(connection, assessment, authorisation.approved_task_id)
        if approval is None:  # Another rerun has just used it. The rollback keeps the proof.
            raise _DecisionChangedError(assessment)
        return approval

    def _ask_approvers(
        self,
        connection: sa.Connection,
        task: Task,
        assessment: Assessment,
        approvers: Sequence[Contact],
    ) -> None:
        mail = templates.APPROVAL_WANTED(
            task_id=task.id,
            name=task.owner_name,
            rows=task.row_count,
            scene=assessment.query.scene.label,
            reason=task.request.reason or "-",
            why=assessment.decision.why("approval"),
        )
        self.outbox.post(connection, approvers, mail, shared=True)

    def _step_up_required(
        self, assessment: Assessment, authorisation: Authorisation, route: _ApprovalRoute
    ) -> ProblemError:
        caller = assessment.caller
        decision = assessment.disclosed_decision
        why = decision.why("step_up", "approval")
        methods = self.step_ups.methods(caller)
        if not methods:
            return problems.NO_STEP_UP_METHOD(why=why)
        language = caller.origin.language or self.settings.language
        challenge_id = self.step_ups.challenge(caller, assessment.request.scene, assessment.digest)
        return problems.STEP_UP_REQUIRED(why=why).adding(
            challenge_id=challenge_id,
            methods=methods,
            row_count=None if assessment.query.plan.probing else assessment.row_count,
            needs_approval=assessment.decision.needs("approval") and not route.is_covered,
            proof_rejected=bool(authorisation.step_up_proof),
            guards=[reason.rendered(language) for reason in decision.reasons],
        )
