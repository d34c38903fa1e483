"""The views, which hand every request on to the engine."""

from collections.abc import AsyncIterator

from asgiref.sync import sync_to_async
from django.contrib.auth.decorators import login_not_required
from django.core.handlers.asgi import ASGIRequest
from django.db import transaction
from django.http import HttpRequest, StreamingHttpResponse
from django.views.decorators.csrf import csrf_exempt
from starlette.types import Receive, Scope, Send

from exportgate.django.application import project_gate
from exportgate.django.visits import Visit, current_visit
from exportgate.web.bridge import Exchange
from exportgate.web.embedded import Embedded
from exportgate.web.wsgi import scope_of

_embedded = Embedded(project_gate, name=None)


@csrf_exempt  # The engine has a check of its own, in web/origins.py.
@transaction.non_atomic_requests
def gate(request: HttpRequest, path: str) -> StreamingHttpResponse:
    app, loop = _embedded.started()
    root_path = request.path.removesuffix(path).rstrip("/")
    environ = request.META | {"HTTP_HOST": request.get_host()}
    scope = scope_of(environ, scheme=str(request.scheme), path=request.path, root_path=root_path)
    exchange = Exchange(scope, request.read)

    async def app_with_visit(scope: Scope, receive: Receive, send: Send) -> None:
        current_visit.set(Visit(request, exchange))
        await app(scope, receive, send)

    status, headers = exchange.start(app_with_visit, loop)
    body = _AsyncBody(exchange) if isinstance(request, ASGIRequest) else exchange
    response = StreamingHttpResponse(body, status=status)
    for name, value in headers:
        if name == "set-cookie":
            response.cookies.load(value)
        else:
            response[name] = value
    return response


@login_not_required  # A health check has no session, even under `LoginRequiredMiddleware`.
@transaction.non_atomic_requests
def health(request: HttpRequest, path: str) -> StreamingHttpResponse:
    return gate(request, path)


class _AsyncBody:
    """Under ASGI, Django would read a plain iterator into memory whole."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = iter(self._exchange)
        next_chunk = sync_to_async(lambda: next(chunks, None))
        while (chunk := await next_chunk()) is not None:
            yield chunk

    def close(self) -> None:
        self._exchange.close()
