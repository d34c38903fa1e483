"""What surrounds every request: its trace id, safe headers, one log line, and the catching of all errors."""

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
        request, began = Request(scope), time.perf_counter()
        trace_id = request.state.trace_id = secrets.token_hex(16)
        request.state.body_limit = MAX_BODY_BYTES
        _note_untrusted_proxy(request)
        status = received = 0

        async def limited() -> Message:
            nonlocal received
            _refuse_over_limit(request, int(request.headers.get("content-length", 0)))
            message = await receive()
            _refuse_over_limit(request, received := received + len(message.get("body", b"")))
            return message

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in {**_HEADERS, "X-Trace-Id": trace_id}.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, limited, stamped)
        except Exception as error:
            response = await run_in_threadpool(refuse, request, error)
            if (
                not status
            ):  # Otherwise the answer stays cut short, which the client sees by its length.
                await response(scope, receive, stamped)
        _tell(request, status, time.perf_counter() - began)


def _note_untrusted_proxy(request: Request) -> None:
    """If the header had been believed, the client would now be one of the addresses in it."""
    forwarded_for = request.headers.get("x-forwarded-for")
    if (
        forwarded_for
        and request.client
        and request.client.host not in forwarded_for.replace(",", " ").split()
    ):
        service_of(request).health.note_untrusted_proxy(request.client.host)


def _tell(request: Request, status: int, seconds: float) -> None:
    route = route_of(request) if request.method in HTTPMethod.__members__ else "-"
    service_of(request).health.note_request(route, status, seconds)
    routine = (
        request.method == HTTPMethod.GET and status < HTTPStatus.BAD_REQUEST
    )  # Such as polling a task.
    told = {"trace_id": request.state.trace_id, "status": status, "ms": round(seconds * 1000)}
    logger.log(logging.DEBUG if routine else logging.INFO, route, extra=told)


def _refuse_over_limit(request: Request, size: int) -> None:
    if size > request.state.body_limit:
        raise HTTPException(
            413
        )  # The one kind of error that FastAPI lets through from reading a body.
