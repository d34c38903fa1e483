import asyncio
import hmac
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from exportgate.errors import problems
from exportgate.web.dependencies import CurrentService, bearer_token

router = APIRouter(tags=["Operations"])

_TIMEOUT_SECONDS = 2


class Health(BaseModel):
    status: Literal["ok", "degraded", "unready"]
    warnings: list[str]


@router.get("/healthz")
async def health(service: CurrentService) -> Health:
    """Answers 200 at once while the process lives. `warnings` names what is failing."""
    warnings = service.health.warnings()
    return Health(status="degraded" if warnings else "ok", warnings=warnings)


@router.get("/readyz", responses={503: {"model": Health}})
async def readiness(service: CurrentService, response: Response) -> Health:
    """Answers 503 while the state database is unreachable or of another version.

    No request could be served then.
    """
    warnings = service.health.warnings()
    # Not in the requests' thread pool: a database that hangs blocks all of those threads.
    check = asyncio.to_thread(service.health.why_not_ready)
    try:
        fault = await asyncio.wait_for(check, _TIMEOUT_SECONDS)
    except TimeoutError:
        fault = "state database: not answering"
    if fault:
        response.status_code = 503
        return Health(status="unready", warnings=[fault, *warnings])
    return Health(status="degraded" if warnings else "ok", warnings=warnings)


@router.get("/metrics", response_class=Response)
def metrics(request: Request, service: CurrentService) -> Response:
    """For Prometheus, which sends EXPORTGATE_METRICS_TOKEN as its bearer token."""
    request.state.caller = None  # The token is not the host's, and must not be sent there.
    expected = service.settings.metrics_token
    if expected is None:
        raise problems.METRICS_FORBIDDEN()
    given = bearer_token(request) or ""
    if not hmac.compare_digest(expected.get_secret_value().encode(), given.encode()):
        raise problems.METRICS_FORBIDDEN()
    return Response(service.health.metrics(), media_type=CONTENT_TYPE_LATEST)
