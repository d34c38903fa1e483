"""`service.intake`: requesting an export, and passing step-up for it."""

from dataclasses import dataclass, replace
from datetime import datetime

from exportgate.errors import problems
from exportgate.errors.validation import validate
from exportgate.gate.api.rules import Rules
from exportgate.gate.api.tasks import TaskViews
from exportgate.gate.wiring import Parts
from exportgate.identity import Caller
from exportgate.intake.assessment import Assessment
from exportgate.intake.authorisation import Authorisation
from exportgate.intake.previews import Previews, PreviewView
from exportgate.intake.repeats import IdempotencyKey, KeyedCall
from exportgate.intake.step_up import CodeMethod, Method, Secret
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.status import Status
from exportgate.tasks.store import find_own_task
from exportgate.tasks.task import Task
from exportgate.tasks.view import TaskView


@dataclass(frozen=True, kw_only=True)
class IntakeApi:
    _parts: Parts
    _rules: Rules
    _views: TaskViews

    def preview(self, caller: Caller, request: ExportRequest) -> PreviewView:
        """The rows, columns and guards that the request would have. It stores no task."""
        parts = self._parts
        scene, filters = getattr(request, "scene", None), getattr(request, "filters", None)
        with self._rules.applied(caller, "intake.preview", scene=scene, filters=filters):
            previews = Previews(
                assessor=parts.assessor, committer=parts.committer, log=parts.core.log
            )
            return previews.preview(caller, validate(ExportRequest, request))

    def submit(
        self,
        caller: Caller,
        request: ExportRequest,
        proof: str | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> TaskView:
        """Raises `step_up_required` if a `proof` from `verify` is needed.

        A repeat with the same `idempotency_key` gives the first task.
        """
        scene, filters = getattr(request, "scene", None), getattr(request, "filters", None)
        with self._rules.applied(caller, "intake.submit", scene=scene, filters=filters):
            return self._submit(
                caller, request, Authorisation(step_up_proof=proof), idempotency_key
            )

    def rerun(
        self,
        caller: Caller,
        task_id: str,
        proof: str | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> TaskView:
        """Repeat a failed or expired task as a new request, through every guard."""
        core = self._parts.core
        with self._rules.applied(caller, "intake.rerun", task_id=task_id):
            with core.state.reading() as connection:
                earlier = find_own_task(connection, caller.account, task_id)
            earlier.require_status(core.clock(), Status.FAILED, Status.EXPIRED)
            if earlier.delivery:
                raise problems.RUN_OF_SCHEDULE()
            authorisation = Authorisation(step_up_proof=proof, approved_task_id=earlier.id)
            return self._submit(
                caller, earlier.request, authorisation, idempotency_key, rerun_of=earlier.id
            )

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
        idempotency_key: str | None,
        rerun_of: str | None = None,
    ) -> TaskView:
        def make_task(task_id: str | None = None) -> Task:
            assessment = self._assess(caller, request, authorisation, rerun_of)
            assessment = replace(assessment, task_id=task_id or assessment.task_id)
            return self._parts.committer.commit(assessment, authorisation)

        request = validate(ExportRequest, request)
        validate(str | None, authorisation.step_up_proof, "proof")
        if idempotency_key is None:
            return self._views.of(make_task(), caller)
        key = validate(IdempotencyKey, idempotency_key, "Idempotency-Key")
        keyed = KeyedCall(assessor=self._parts.assessor, caller=caller, key=key)
        task = keyed.once(make_task)
        keyed.require_same(task, request, rerun_of)
        return self._views.of(task, caller)

    def _assess(
        self,
        caller: Caller,
        request: ExportRequest,
        authorisation: Authorisation,
        rerun_of: str | None,
    ) -> Assessment:
        def has_step_up(assessment: Assessment) -> bool:
            proof = authorisation.step_up_proof
            return bool(proof and self._parts.step_ups.is_live(caller, proof, assessment.digest))

        assessor = self._parts.assessor
        return assessor.assess(caller, request, rerun_of=rerun_of, may_count=has_step_up)
