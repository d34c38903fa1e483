"""From a request to a stored task, through the guards. Creation and rerun both come this way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from exportgate.access.planner import Planner, require_within_limit
from exportgate.access.policy import Decision, Facts, History, Policy, decide
from exportgate.clock import Clock
from exportgate.errors import ProblemError, problems
from exportgate.identity import Account, Caller
from exportgate.intake.approvals import Approvals, with_growth
from exportgate.intake.step_up import StepUps
from exportgate.intake.usage import history_of
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox
from exportgate.scenes.hand_written import Parameter
from exportgate.scenes.query.query import Query
from exportgate.scope import ALL, Contact, scope_to_json
from exportgate.state import State, lock, tenant_key
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.ownership import own_task
from exportgate.tasks.pause import hold_off_pause, refuse_if_paused
from exportgate.tasks.request import Admitted, ExportRequest
from exportgate.tasks.seal import sealed
from exportgate.tasks.steps import Wake
from exportgate.tasks.task import DAY, Status, Task, add_task

# A scope is counted only as far as could make the export a full one, with this much room for requests meanwhile.
_SCOPE_COUNT_ROOM = 25_000


@dataclass(frozen=True)
class _Plan:
    decision: Decision
    covered: bool
    """By the approval of the task that is rerun."""
    approvers: Sequence[Contact]


@dataclass(frozen=True)
class Intake:
    state: State
    planner: Planner
    policy: Policy
    step_ups: StepUps
    approvals: Approvals
    lifecycle: Lifecycle
    outbox: Outbox
    keys: Keys
    clock: Clock
    max_unfinished: int
    wake_workers: Wake

    def rerun(self, caller: Caller, task_id: str, proof: str | None) -> Task:
        with self.state.reading() as connection:
            task = own_task(connection, caller.account, task_id)
        task.require_status(self.clock(), Status.FAILED, Status.EXPIRED)
        return self.submit(caller, ExportRequest.repeating(task), proof)

    def submit(self, caller: Caller, request: ExportRequest, proof: str | None) -> Task:
        account, policy = caller.account, self.policy.of(request.scene)
        scene = self.planner.scene_for(account, request.scene)
        with (
            self.state.reading() as connection
        ):  # Spares the business database a count that would be in vain.
            history = self._history(connection, account, scene.name)
        uncounted = self._admit(caller, request)
        if uncounted.query.plan.probing and not (
            proof and self.step_ups.is_live(caller, proof, uncounted.digest)
        ):
            outcome = self._plan(
                uncounted, policy, decide(policy, self._facts(uncounted, 0), history)
            )
            raise self._challenge(uncounted, outcome, proof_given=bool(proof))
        admitted, facts = self._counted(uncounted, policy, history)
        # The host and the business database are asked before the account's lock is taken. If the account's other
        # requests have changed the decision by then, the plan is made again.
        while True:
            outcome = self._plan(admitted, policy, decide(policy, facts, history))
            with self.state.writing() as connection:
                lock(connection, "intake", tenant_key(account.tenant), account.id)
                hold_off_pause(connection)
                history = self._history(connection, account, scene.name)
                decision = decide(policy, facts, history)
                if decision.codes != outcome.decision.codes or (
                    outcome.covered and not self.approvals.covers(connection, admitted)
                ):
                    continue
                step_up = (
                    self.step_ups.redeem(connection, caller, proof, admitted.digest)
                    if proof
                    else None
                )
                if step_up or not decision.needs("step_up"):
                    task = self._store(
                        connection,
                        admitted,
                        _Plan(decision, outcome.covered, outcome.approvers),
                        step_up,
                    )
                    break
            raise self._challenge(admitted, outcome, proof_given=bool(proof))
        self.wake_workers()
        return task

    def preview(self, caller: Caller, request: ExportRequest) -> tuple[Query, int, Decision]:
        """The query, count and guards that the request would get now. Nothing is stored."""
        account, policy = caller.account, self.policy.of(request.scene)
        uncounted = self._admit(caller, request)
        with self.state.reading() as connection:
            _, history = history_of(connection, account, request.scene, self.clock())
        admitted, facts = self._counted(uncounted, policy, history)
        require_within_limit(
            admitted.row_count, admitted.query.plan.row_limit, self.planner.settings
        )
        return admitted.query, admitted.row_count, decide(policy, facts, history)

    def _admit(self, caller: Caller, request: ExportRequest) -> Admitted:
        """The request with its query, but not counted yet."""
        query = self.planner.admit(
            caller.account, request.scene, request.filters, request.order, plain=request.plain
        )
        return Admitted(caller, request, query, row_count=0)

    def _history(self, connection: sa.Connection, account: Account, scene: str) -> History:
        refuse_if_paused(connection, account.id)
        unfinished, history = history_of(connection, account, scene, self.clock())
        if unfinished >= self.max_unfinished:
            raise problems.TOO_MANY_TASKS(limit=self.max_unfinished)
        return history

    def _counted(
        self, uncounted: Admitted, policy: Policy, history: History
    ) -> tuple[Admitted, Facts]:
        """The export's rows and the scope's are counted in one transaction, so the one is a share of the other."""

        def count(connection: sa.Connection) -> tuple[Admitted, Facts]:
            query, rows = self.planner.count(uncounted.query, uncounted.request.filters, connection)
            admitted = replace(uncounted, query=query, row_count=rows)
            return admitted, self._facts(
                admitted, _count_scope(admitted, connection, policy, history)
            )

        return uncounted.query.read(count)

    def _facts(self, admitted: Admitted, scope_rows: int) -> Facts:
        query = admitted.query
        return Facts(
            rows=admitted.row_count,
            scope_rows=scope_rows,
            sensitive=[field.label for field in query.filled_fields if field.sensitive],
            plain_text=[field.label for field in query.unmasked_fields],
            probing=query.plan.probing,
            masked_filters=[query.scene.catalogue[key].label for key in query.plan.masked_filters],
            encrypt=admitted.request.encrypt,
            row_limit=query.plan.row_limit,
        )

    def _plan(self, admitted: Admitted, policy: Policy, decision: Decision) -> _Plan:
        """Refuses at once what no step-up could make possible."""
        if (
            admitted.query.unmasked_fields
            and decision.needs("encryption")
            and admitted.request.encrypt is False
        ):
            raise problems.ENCRYPTION_REQUIRED()
        if decision.needs("encryption") and not self.outbox.addresses(admitted.caller.contact):
            raise problems.NO_PASSWORD_CHANNEL(why=decision.why("encryption"))
        if decision.needs("approval"):
            with self.state.reading() as connection:
                covered = self.approvals.covers(connection, admitted)
            if not covered:
                return _Plan(
                    decision, covered=False, approvers=self._approvers(admitted, policy, decision)
                )
        # No approval is awaited, so even a guarded count may now be told.
        require_within_limit(
            admitted.row_count, admitted.query.plan.row_limit, self.planner.settings
        )
        return _Plan(decision, covered=decision.needs("approval"), approvers=())

    def _approvers(
        self, admitted: Admitted, policy: Policy, decision: Decision
    ) -> Sequence[Contact]:
        approvers = self.approvals.approvers_for(admitted.caller.account, policy)
        if approvers == []:
            raise problems.NO_APPROVER(why=_as_told(admitted, decision).why("approval"))
        return approvers or ()

    def _challenge(self, admitted: Admitted, outcome: _Plan, proof_given: bool) -> ProblemError:
        caller = admitted.caller
        told = _as_told(admitted, outcome.decision)
        why = told.why("step_up", "approval")
        if not (methods := self.step_ups.methods(caller)):
            return problems.NO_STEP_UP_METHOD(why=why)
        return problems.STEP_UP_REQUIRED(why=why).adding(
            challenge_id=self.step_ups.challenge(caller, admitted.request.scene, admitted.digest),
            methods=methods,
            row_count=None if admitted.query.plan.probing else admitted.row_count,
            needs_approval=outcome.decision.needs("approval") and not outcome.covered,
            proof_rejected=proof_given,
            guards=[reason.told(caller.origin.language or "en") for reason in told.reasons],
        )

    def _store(
        self,
        connection: sa.Connection,
        admitted: Admitted,
        outcome: _Plan,
        step_up: dict[str, str] | None,
    ) -> Task:
        decision, plan, earlier = outcome.decision, admitted.query.plan, admitted.request.rerun_of
        approved_rows = earlier.counted_rows if outcome.covered and earlier else admitted.row_count
        allowed = min(
            plan.row_limit,
            math.inf if step_up else decision.rows_without_step_up,
            with_growth(approved_rows)
            if decision.needs("approval")
            else decision.rows_without_approval,
        )
        guarded: dict[str, Any] = {
            "needs_approval": decision.needs("approval"),
            "encrypted": decision.needs("encryption"),
        }
        row_limit = min(plan.row_limit, max(admitted.row_count, int(allowed)))
        guarded |= {"row_limit": row_limit, "contact": admitted.caller.contact}
        waits = decision.needs("approval") and not outcome.covered
        row: dict[str, Any] = admitted.task_row() | {
            "status": Status.AWAITING_APPROVAL if waits else Status.PENDING,
            "expires_at": plan.as_of + DAY if waits else None,
            "guards": [reason.stored() for reason in decision.reasons],
            "step_up": step_up,
            "approved_rows": approved_rows if decision.needs("approval") else None,
        }
        row |= sealed(self.keys, row, plan.model_copy(update=guarded))
        task = add_task(connection, row)
        if waits:
            about = {
                "name": task.owner_name,
                "rows": task.row_count,
                "scene": admitted.query.scene.label,
            }
            mail = templates.APPROVAL_WANTED(
                **about, reason=task.reason or "-", why=decision.why("approval"), task_id=task.id
            )
            self.outbox.post(connection, outcome.approvers, mail, shared=True)
        elif outcome.covered and earlier:
            task = self.approvals.carry_over(connection, earlier, task)
        self.lifecycle.requested(connection, task, scope_to_json(plan.scope))
        return task


def _as_told(admitted: Admitted, decision: Decision) -> Decision:
    return decision.without_counts() if admitted.query.plan.probing else decision


def _count_scope(
    admitted: Admitted, connection: sa.Connection, policy: Policy, history: History
) -> int:
    """The rows that the account could get from the scene with no filter."""
    query = admitted.query
    with_earlier = admitted.row_count + history.without_step_up
    if any(isinstance(declared, Parameter) for declared in query.scene.filters.values()):
        # Hand-written SQL has no result "without filters". So fail closed: what was taken counts as all there is.
        return with_earlier
    if not query.plan.filters or policy.full_rows is None:
        return admitted.row_count
    enough = math.ceil((with_earlier + _SCOPE_COUNT_ROOM) / policy.full_share)
    whole = query.plan.model_copy(update={"filters": {}, "filter_scope": ALL})
    return Query(query.scene, whole).count(connection, enough)
