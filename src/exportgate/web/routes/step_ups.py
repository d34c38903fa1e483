from fastapi import APIRouter
from pydantic import BaseModel

from exportgate.clock import Time
from exportgate.intake.step_up import CodeMethod, Method, Secret
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.strictness import RequestBody

router = APIRouter(prefix="/export-step-ups/{challenge_id}", tags=["Step-up"])


class CodeWanted(RequestBody):
    method: CodeMethod


class CodeSent(BaseModel):
    expires_at: Time


class Answer(RequestBody):
    method: Method
    secret: Secret


class Proof(BaseModel):
    proof: str


@router.post("/code")
def send_code(
    challenge_id: str, body: CodeWanted, caller: CurrentCaller, service: CurrentService
) -> CodeSent:
    """Send a 60-second code to the account's own address."""
    return CodeSent(expires_at=service.intake.send_code(caller, challenge_id, body.method))


@router.post("/verify")
def verify(
    challenge_id: str, body: Answer, caller: CurrentCaller, service: CurrentService
) -> Proof:
    """Give the password or the code.

    Then repeat the request with the proof in `X-Export-Step-Up`.
    """
    return Proof(proof=service.intake.verify(caller, challenge_id, body.method, body.secret))
