"""Refusing a request that has not passed its guards yet, and saying how it can."""

from exportgate.errors import ProblemError, problems
from exportgate.i18n import Language
from exportgate.intake.assessment import Assessment
from exportgate.intake.step_up import StepUps


def step_up_required(
    step_ups: StepUps,
    assessment: Assessment,
    language: Language,
    *,
    needs_approval: bool,
    proof_rejected: bool,
) -> ProblemError:
    """Open a challenge, and give the refusal that names it. `language` is the deployment's."""
    caller = assessment.caller
    decision = assessment.disclosed_decision
    why = decision.why("step_up", "approval")
    methods = step_ups.methods(caller)
    if not methods:
        return problems.NO_STEP_UP_METHOD(why=why)
    challenge_id = step_ups.challenge(caller, assessment.request.scene, assessment.digest)
    return problems.STEP_UP_REQUIRED(why=why).adding(
        challenge_id=challenge_id,
        methods=methods,
        row_count=None if assessment.query.plan.probing else assessment.row_count,
        needs_approval=needs_approval,
        proof_rejected=proof_rejected,
        guards=[reason.rendered(caller.origin.language or language) for reason in decision.reasons],
    )
