"""Whether a file that must be encrypted can be."""

from exportgate.errors import problems
from exportgate.intake.assessment import Assessment
from exportgate.notify.outbox import Outbox


def require_encryption(assessment: Assessment, outbox: Outbox) -> None:
    """Refuse at once what no step-up could make possible."""
    decision = assessment.decision
    if not decision.needs("encryption"):
        return
    if assessment.query.unmasked_fields and assessment.request.encrypt is False:
        raise problems.ENCRYPTION_REQUIRED()
    if not outbox.addresses(assessment.caller.contact):
        raise problems.NO_PASSWORD_CHANNEL(why=decision.why("encryption"))
