"""`service.intake`: requesting an export, and passing step-up for it."""

from dataclasses import dataclass
from datetime import datetime

from exportgate.errors import problems
from exportgate.errors.validation import validate
from exportgate.gate.api.rules import Rules
from exportgate.gate.api.tasks import TaskViews
from exportgate.gate.wiring import Parts
from exportgate.identity import Caller
from exportgate.intake.assessment import Assessment
from exportgate.intake.authorisation import Authorisation
from exportgate.intake.step_up import CodeMethod, Method, Secret
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.status import Status
from exportgate.tasks.store import find_own_task
from exportgate.tasks.view import TaskView


@dataclass(frozen=True, kw_only=True)
class IntakeApi:
    _parts: Parts
    _rules: Rules
    _views: TaskViews

    def submit(self, caller: Caller, request: ExportRequest, proof: str | None = None) -> TaskView:
        """Raises `step_up_required` if a `proof` from `verify` is needed."""
        scene, filters = getattr(request, "scene", None), getattr(request, "filters", None)
        with self._rules.applied(caller, "intake.submit", scene=scene, filters=filters):
            return self._submit(caller, request, Authorisation(step_up_proof=proof))

    def rerun(self, caller: Caller, task_id: str, proof: str | None = None) -> TaskView:
        """Repeat a failed or expired task as a new request, through every guard."""
        core = self._parts.core
        with self._rules.applied(caller, "intake.rerun", task_id=task_id):
            with core.state.reading() as connection:
                earlier = find_own_task(connection, caller.account, task_id)
            earlier.require_status(core.clock(), Status.FAILED, Status.EXPIRED)
            if earlier.delivery:
                raise problems.RUN_OF_SCHEDULE()
            authorisation = Authorisation(step_up_proof=proof, approved_task_id=earlier.id)
            return self._submit(caller, earlier.request, authorisation, rerun_of=earlier.id)

    def send_code(self, caller: Caller, challenge_id: str, method: CodeMethod) -> datetime:
        """Send a step-up code to the account's own address. Gives the time when it expires."""
        with self._rules.applied(caller, "intake.send_code"):
            challenge_id = validate(str, challenge_id, "challenge_id")
            method = validate(CodeMethod, method, "method")
            return self._parts.step_ups.send_code(caller, challenge_id, method)

    def verify(self, caller: Caller, challenge_id: str, method: Method, secret: str) -> str:
        """Check the password or the code. Gives the proof to repeat the request with."""
        with self._rules.applied(caller, "intake.verify"):
            challenge_id = validate(str, challenge_id, "challenge_id")
            method = validate(Method, method, "method")
            secret = validate(Secret, secret, "secret")
            return self._parts.step_ups.verify(caller, challenge_id, method, secret)

    def _submit(
        self,
        caller: Caller,
        request: ExportRequest,
        authorisation: Authorisation,
        rerun_of: str | None = None,
    ) -> TaskView:
        def has_step_up(assessment: Assessment) -> bool:
            proof = authorisation.step_up_proof
            return bool(proof and self._parts.step_ups.is_live(caller, proof, assessment.digest))

        request = validate(ExportRequest, request)
        validate(str | None, authorisation.step_up_proof, "proof")
        assessor = self._parts.assessor
        assessment = assessor.assess(caller, request, rerun_of=rerun_of, may_count=has_step_up)
        task = self._parts.committer.commit(assessment, authorisation)
        return self._views.of(task, caller)
