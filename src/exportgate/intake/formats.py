"""Which formats a request may ask for."""

from exportgate.access.policy import Policy
from exportgate.errors import ProblemError, problems, shown
from exportgate.formats import FORMATS, FileFormat
from exportgate.settings import Settings


def require_offered(name: str, *, scene: str, policy: Policy, settings: Settings) -> None:
    """Refuse a format that the scene's policy does not allow, or that cannot be written here."""
    allowed = list(policy.allowed_formats)
    if name not in allowed:
        refusal = problems.FORMAT_FORBIDDEN(scene=shown(scene), format=name, allowed=allowed)
        raise refusal.adding(formats=allowed)
    FORMATS[name].require_available(settings)


def offered_formats(policy: Policy, settings: Settings) -> list[type[FileFormat]]:
    """In the policy's order. If there is none, the refusal says what to install."""
    offered = []
    refusals = []
    for name in policy.allowed_formats:
        try:
            FORMATS[name].require_available(settings)
        except ProblemError as refusal:
            refusals.append(refusal)
        else:
            offered.append(FORMATS[name])
    if not offered:
        raise refusals[0]
    return offered
