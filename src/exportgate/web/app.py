"""The ASGI application of an open service."""

from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from exportgate.gate import Service
from exportgate.web.middleware import RequestMiddleware
from exportgate.web.origins import allow_origins
from exportgate.web.pages import add_pages
from exportgate.web.prefix import UnderPrefix
from exportgate.web.refusals import ProblemBody, refuse
from exportgate.web.routes import (
    approvals,
    attachments,
    audit,
    downloads,
    health,
    inquiries,
    lookups,
    options,
    roles,
    saved,
    scenes,
    schedules,
    signals,
    step_ups,
    tasks,
)
from exportgate.web.strictness import refuse_unread_input

API_PREFIX = "/api/admin"

_API_MODULES = (
    scenes,
    tasks,
    downloads,
    step_ups,
    approvals,
    options,
    roles,
    saved,
    schedules,
    attachments,
    audit,
    signals,
    inquiries,
    lookups,
)

_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "default": {
        "description": "A problem (RFC 9457). Programs go by its `code`.",
        "content": {"application/problem+json": {"schema": ProblemBody.model_json_schema()}},
    }
}


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="exportgate",
        summary="Governed bulk exports",
        version=version("exportgate"),
        swagger_ui_parameters={"validatorUrl": None},
        # FastAPI's own telemetry records URLs and exception messages. Those may hold tickets and
        # cell values.
        telemetry={"tracing": False, "logs": False},
    )
    app.state.service = service
    app.include_router(health.router)
    add_pages(app, service.console)
    for module in _API_MODULES:
        app.include_router(
            module.router,
            prefix=API_PREFIX,
            responses=_PROBLEMS,
            dependencies=[Depends(refuse_unread_input)],
        )
    for router in service.routers:
        app.include_router(router, prefix=API_PREFIX, responses=_PROBLEMS)
    app.add_exception_handler(HTTPException, refuse)
    app.add_exception_handler(RequestValidationError, refuse)
    app.add_middleware(RequestMiddleware)
    allow_origins(app, service.origins)
    proxies = [str(network) for network in service.settings.trusted_proxies]
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=proxies)
    prefix = service.settings.root_path
    if prefix:
        app.add_middleware(UnderPrefix, prefix=prefix, own_paths=(f"{API_PREFIX}/", "/console/"))
    return app
