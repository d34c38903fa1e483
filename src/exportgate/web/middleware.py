"""The middleware of every request: trace id, safe headers, body limit, log line and errors."""

import logging
import secrets
import time
from http import HTTPMethod, HTTPStatus

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from exportgate.web.dependencies import route_of, service_of
from exportgate.web.refusals import MAX_BODY_BYTES, refuse

logger = logging.getLogger(__name__)

_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


class RequestMiddleware:
    """No exception leaves it: a server would log the message, which may hold a cell's value."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        began = time.perf_counter()
        trace_id = request.state.trace_id = secrets.token_hex(16)
        request.state.body_limit = MAX_BODY_BYTES
        _note_untrusted_proxy(request)
        status = 0  # Until the response has started.
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            _refuse_over_limit(request, int(request.headers.get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            _refuse_over_limit(request, received)
            return message

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                for name, value in {**_HEADERS, "X-Trace-Id": trace_id}.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, receive_within_limit, send_with_headers)
        except Exception as error:
            response = await run_in_threadpool(refuse, request, error)
            # A response that has started stays cut short, which the client sees by its length.
            if not status:
                await response(scope, receive, send_with_headers)
        _log_request(request, status, time.perf_counter() - began)


def _note_untrusted_proxy(request: Request) -> None:
    forwarded_for = request.headers.get("x-forwarded-for")
    if not forwarded_for or not request.client:
        return
    # If the header had been trusted, the client would by now be one of the addresses in it.
    addresses = forwarded_for.replace(",", " ").split()
    if request.client.host not in addresses:
        service_of(request).health.note_untrusted_proxy(request.client.host)


def _log_request(request: Request, status: int, seconds: float) -> None:
    route = route_of(request) if request.method in HTTPMethod.__members__ else "-"
    service_of(request).health.note_request(route, status, seconds)
    # Requests such as polling a task would fill the log.
    is_routine = request.method == HTTPMethod.GET and status < HTTPStatus.BAD_REQUEST
    level = logging.DEBUG if is_routine else logging.INFO
    details = {"trace_id": request.state.trace_id, "status": status, "ms": round(seconds * 1000)}
    logger.log(level, route, extra=details)


def _refuse_over_limit(request: Request, size: int) -> None:
    if size > request.state.body_limit:
        # This is the only kind of error that FastAPI lets through while it reads a body.
        raise HTTPException(413)
