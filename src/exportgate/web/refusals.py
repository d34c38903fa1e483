"""The one place where an error becomes an audit event and an RFC 9457 problem response."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from exportgate.audit.denials import keepable
from exportgate.audit.events import Actor, Denied
from exportgate.errors import Problem, ProblemError, SetupError, causes_of, problems, shown
from exportgate.i18n import Message
from exportgate.tasks.task import is_task_id
from exportgate.web.dependencies import bearer_token, language_of, log_in, origin_of, service_of

logger = logging.getLogger(__name__)

MAX_BODY_BYTES = 1 << 20
_MOST_FAULTS = 5
_NO_ROUTE = (problems.NOT_FOUND, problems.METHOD_NOT_ALLOWED)


class ProblemBody(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    trace_id: str


def note_subject(request: Request, scene: object, filters: object = None) -> None:
    """Say what a request was after, for its event should it be refused. Bodies are never recorded whole."""
    known = isinstance(scene, str) and scene in service_of(request).scenes
    request.state.subject = {"scene": scene if known else None, "filters": keepable(filters)}


def refuse(request: Request, error: Exception) -> JSONResponse:
    refusal = _as_problem(error, request)
    if _is_fault(refusal):
        told = {
            "trace_id": request.state.trace_id,
            "code": refusal.code,
            "causes": causes_of(refusal),
        }
        mend = (
            f": {refusal.__cause__}" if isinstance(refusal.__cause__, SetupError) else ""
        )  # Ours hold no values.
        logger.error(
            f"request {request.state.trace_id} failed with {refusal.code}{mend}", extra=told
        )
    if refusal.problem not in _NO_ROUTE:
        try:
            _record(request, refusal)
        except ProblemError as instead:
            refusal = instead
    status = HTTPStatus(refusal.problem.status)
    detail = refusal.detail.render(language_of(request))
    body = ProblemBody(
        title=status.phrase,
        status=status,
        code=refusal.code,
        detail=detail,
        trace_id=request.state.trace_id,
    )
    headers = dict(getattr(error, "headers", None) or {})
    if status is HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if refusal.problem is problems.RANGE_INVALID:
        headers["Content-Range"] = f"bytes */{refusal.members['file_size']}"
    if refusal.problem in (problems.TOO_MANY_REQUESTS, problems.TOO_MANY_REFUSALS):
        headers["Retry-After"] = "60"
    return JSONResponse(
        body.model_dump() | refusal.members, status, headers, media_type="application/problem+json"
    )


def _is_fault(refusal: ProblemError) -> bool:
    return (
        refusal.problem.status >= HTTPStatus.INTERNAL_SERVER_ERROR
        and refusal.problem is not problems.INTAKE_PAUSED
    )


def _record(request: Request, refusal: ProblemError) -> None:
    if not hasattr(
        request.state, "caller"
    ):  # A body that cannot be read is refused before the host is asked.
        with suppress(ProblemError):
            log_in(request, bearer_token(request))
    caller, task_id = request.state.caller, request.path_params.get("task_id", "")
    event = Denied(
        route=route_of(request),
        status=refusal.problem.status,
        code=refusal.code,
        detail=str(refusal),
        message=refusal.detail.to_json(),
        causes=causes_of(refusal) if _is_fault(refusal) else [],
        task_id=task_id if is_task_id(task_id) else None,
        **getattr(request.state, "subject", {}),
    )
    service_of(request).denials.record(
        Actor.at(origin_of(request), caller and caller.account), event
    )


def route_of(request: Request) -> str:
    """The route as declared. The address itself may hold a ticket or a filter's value."""
    return f"{request.method} {getattr(request.scope.get('route'), 'path', '-')}"


def _as_problem(error: Exception, request: Request) -> ProblemError:
    match error:
        case ProblemError():
            return error
        case RequestValidationError():
            faults = [_fault(fault) for fault in error.errors()[:_MOST_FAULTS]]
            has_unknown = any(fault["type"] == "extra_forbidden" for fault in error.errors())
            if (
                has_unknown
                and request.method == "POST"
                and route_of(request).endswith("/export-tasks")
            ):
                faults.append(Message("request.members"))
            return problems.INVALID_REQUEST(faults=faults)
        case HTTPException(status_code=400):
            return problems.INVALID_REQUEST(faults=Message("request.not_json"))
        case HTTPException(status_code=404):
            return problems.NOT_FOUND()
        case HTTPException(status_code=405):
            return problems.METHOD_NOT_ALLOWED()
        case HTTPException(status_code=413):
            return problems.BODY_TOO_LARGE(limit=request.state.body_limit)
        case HTTPException():  # From a host's own route.
            detail = str(error.detail)
            return ProblemError(
                Problem("refused", error.status_code, detail, detail),
                Message.literal(detail, detail),
            )
    failure = problems.INTERNAL()
    failure.__cause__ = error
    return failure


_FAULTS = {
    "missing": "request.missing",
    "extra_forbidden": "request.unknown",
    "literal_error": "request.not_a_choice",
    "string_too_long": "request.too_long",
}


def _fault(fault: Mapping[str, Any]) -> Message:
    """Pydantic's finding without its input, which may be a password."""
    if fault["type"] == "json_invalid" or tuple(fault["loc"]) == ("body",):
        return Message("request.not_json")
    place = shown(".".join(str(part) for part in fault["loc"][1:]))
    context = {name: str(value) for name, value in fault.get("ctx", {}).items()}
    text = _FAULTS.get(fault["type"], "request.other_fault")
    return Message(text, place=place, message=fault["msg"], **context)
