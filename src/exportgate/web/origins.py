"""Which pages may use a visitor's cookies here: those of our own origin, and of listed ones.

A browser sends cookies with a request from any page. So cookies count only if the request has a
header of ours, which a form or a link cannot send, and does not come from an unlisted origin.
"""

from collections.abc import Collection, Sequence
from urllib.parse import urlsplit

from fastapi import FastAPI, Request
from starlette.middleware.cors import CORSMiddleware

from exportgate.errors import problems, shown

CSRF_HEADER = "X-Exportgate"

_READABLE_HEADERS = ("Content-Disposition", "ETag", "Retry-After", "X-Trace-Id")


def allow_origins(app: FastAPI, origins: Sequence[str]) -> None:
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_credentials=True,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_READABLE_HEADERS,
        )


def require_own_page(request: Request, listed: Collection[str]) -> None:
    """The origin is checked too, because a host's own CORS rules may let any page send headers."""
    origin = request.headers.get("origin")
    if origin not in listed and not _is_same_origin(request, origin):
        raise problems.ORIGIN_FORBIDDEN(origin=shown(origin or "-"))
    if CSRF_HEADER not in request.headers:
        raise problems.CSRF_HEADER_MISSING(header=CSRF_HEADER)


def _is_same_origin(request: Request, origin: str | None) -> bool:
    # The browser's own word comes first, since a proxy may have changed the Host header.
    site = request.headers.get("sec-fetch-site")
    if site is not None:
        return site == "same-origin"
    return origin is None or urlsplit(origin).netloc == request.headers.get("host")
