"""Serving inside a host's own FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.concurrency import contextmanager_in_threadpool
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from exportgate.errors import SetupError
from exportgate.gate import ExportGate
from exportgate.web.app import create_app
from exportgate.worker.runtime import running

_NOT_STARTED = PlainTextResponse(
    "exportgate starts with its host's lifespan, which has not run.", 503
)


def mount(host: FastAPI, prefix: str, gate: ExportGate, *, name: str | None = None) -> None:
    """Serve the API and the console under `prefix`. They start and stop with the host.

    Worker processes load the gate by `name`, in the form that `exportgate serve` takes. With no
    name and no broker, one thread of the host's own process is the worker.
    """
    require_mountable(gate, name)
    mounted = _Mounted()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with contextmanager_in_threadpool(running(gate, name)) as service:
            mounted.app = create_app(service)
            try:
                yield
            finally:
                mounted.app = _NOT_STARTED

    # A mounted application's own lifespan never runs, so the host gets ours.
    host.include_router(APIRouter(lifespan=lifespan))
    host.mount(f"/{prefix.strip('/')}".rstrip("/"), mounted)


def require_mountable(gate: ExportGate, name: str | None) -> None:
    if gate.settings.root_path:
        raise SetupError(
            "A mounted gate takes its prefix from the host. Leave EXPORTGATE_ROOT_PATH out."
        )
    if name and not _is_loadable(name.partition(":")[0]):
        raise SetupError(
            f"Workers could not load {name!r}. "
            "Give the gate's module and name, as in 'exports:gate'."
        )


def _is_loadable(place: str) -> bool:
    with suppress(ModuleNotFoundError, ValueError):
        if place.endswith(".py"):
            return Path(place).is_file()
        return find_spec(place) is not None
    return False


class _Mounted:
    app: ASGIApp = _NOT_STARTED

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With the host's router in the scope, `url_for` would use a host's route of the same name.
        own = {name: value for name, value in scope.items() if name not in ("router", "route")}
        await self.app(own | {"app_root_path": scope["root_path"], "state": {}}, receive, send)
