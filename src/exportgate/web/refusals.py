"""The one place where an error becomes an RFC 9457 problem response."""

from http import HTTPStatus

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from exportgate.errors import Problem, ProblemError, problems
from exportgate.errors.validation import invalid_request
from exportgate.gate.api.rules import Call, as_internal
from exportgate.i18n import Message
from exportgate.identity import Caller
from exportgate.web.dependencies import language_of, origin_of, route_of, service_of, token_of
from exportgate.web.export_body import MEMBERS

MAX_BODY_BYTES = 1 << 20
_NO_ROUTE = (problems.NOT_FOUND, problems.METHOD_NOT_ALLOWED)


class ProblemBody(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    detail: str
    trace_id: str


def refuse(request: Request, error: Exception) -> JSONResponse:
    refusal = _as_problem(error, request)
    if not refusal.is_recorded and refusal.problem not in _NO_ROUTE:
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
    return JSONResponse(
        body.model_dump() | refusal.members,
        status_code=status,
        headers=_headers(error, refusal),
        media_type="application/problem+json",
    )


def _headers(error: Exception, refusal: ProblemError) -> dict[str, str]:
    headers = dict(getattr(error, "headers", None) or {})
    if refusal.problem.status == HTTPStatus.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    if refusal.problem is problems.RANGE_INVALID:
        headers["Content-Range"] = f"bytes */{refusal.members['file_size']}"
    if refusal.problem in (problems.TOO_MANY_REQUESTS, problems.TOO_MANY_REFUSALS):
        headers["Retry-After"] = "60"
    return headers


def _record(request: Request, refusal: ProblemError) -> None:
    """The application API records its own refusals. This is for those of routes and of FastAPI."""
    service = service_of(request)
    origin = origin_of(request)
    caller = _caller_if_any(request)
    call = Call(
        action=route_of(request),
        origin=origin,
        account=caller.account if caller else None,
        task_id=request.path_params.get("task_id"),
    )
    service.record_refusal(call, refusal)


def _caller_if_any(request: Request) -> Caller | None:
    if hasattr(request.state, "caller"):
        known: Caller | None = request.state.caller
        return known
    # A body that cannot be read is refused before the login is checked.
    try:
        token = token_of(request)
    except ProblemError:  # Another site's page must not get refusals recorded against its visitor.
        return None
    return service_of(request).caller_if_any(token, origin_of(request))


def _as_problem(error: Exception, request: Request) -> ProblemError:
    match error:
        case ProblemError():
            return error
        case RequestValidationError():
            return _invalid_request(error, request)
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
    return as_internal(error)


def _invalid_request(error: RequestValidationError, request: Request) -> ProblemError:
    # The first part of each place is "body", "query" or the like.
    faults = [{**fault, "loc": fault["loc"][1:]} for fault in error.errors()]
    has_unknown_member = any(fault["type"] == "extra_forbidden" for fault in faults)
    if has_unknown_member and route_of(request).endswith("/export-lookups"):
        # Its name may be the value that was sought, which must stay out of the log.
        return problems.INVALID_REQUEST(faults=Message("request.lookup_members"))
    has_export_body = route_of(request).endswith(("/export-tasks", "/export-previews"))
    is_export_request = request.method == "POST" and has_export_body
    if has_unknown_member and is_export_request:
        return invalid_request(faults, hint=Message("request.members", members=MEMBERS))
    return invalid_request(faults)
