"""Serving inside a host's WSGI application, such as Flask's."""

from collections.abc import Callable, Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from starlette.types import Scope

from exportgate.gate import ExportGate
from exportgate.web.bridge import Exchange
from exportgate.web.embedded import Embedded
from exportgate.web.mounting import require_mountable


def mount_wsgi(
    host: WSGIApplication, prefix: str, gate: ExportGate, *, name: str | None = None
) -> WSGIApplication:
    """Return an application that serves the gate under `prefix`, and the host everywhere else.

    `name` is as for `mount`.
    """
    require_mountable(gate, name)
    prefix = f"/{prefix.strip('/')}".rstrip("/")
    embedded = Embedded(lambda: gate, name)

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not f"{environ.get('PATH_INFO', '')}/".startswith(f"{prefix}/"):
            return host(environ, start_response)
        script = _as_text(environ.get("SCRIPT_NAME", ""))
        scope = scope_of(
            environ,
            scheme=environ["wsgi.url_scheme"],
            path=script + _as_text(environ["PATH_INFO"]),
            root_path=script + prefix,
        )
        exchange = Exchange(scope, _body_reader(environ))
        status, headers = exchange.start(*embedded.started())
        start_response(f"{status} {HTTPStatus(status).phrase}", headers)
        return exchange

    return application


def scope_of(environ: WSGIEnvironment, *, scheme: str, path: str, root_path: str) -> Scope:
    """The ASGI scope of a request. Django's `request.META` will do as `environ`."""
    headers = {}
    for key, value in environ.items():
        if key.startswith("HTTP_") or (key in ("CONTENT_TYPE", "CONTENT_LENGTH") and value):
            name = key.removeprefix("HTTP_").lower().replace("_", "-")
            headers[name.encode()] = str(value).encode("latin-1")
    address = environ.get("REMOTE_ADDR")
    return {
        "method": environ["REQUEST_METHOD"],
        "scheme": scheme,
        "path": path,
        "root_path": root_path,
        "app_root_path": root_path,
        "query_string": environ.get("QUERY_STRING", "").encode("latin-1", "replace"),
        "headers": list(headers.items()),
        "client": (address, 0) if address else None,
    }


def _as_text(path: str) -> str:
    """WSGI gives the bytes of a path as Latin-1."""
    return path.encode("latin-1").decode(errors="replace")


def _body_reader(environ: WSGIEnvironment) -> Callable[[int], bytes]:
    """Unless the server ends the input itself, reading past the body would wait for ever."""
    stream = environ["wsgi.input"]
    left = int(environ.get("CONTENT_LENGTH") or 0)

    def read(size: int) -> bytes:
        nonlocal left
        wanted = size if environ.get("wsgi.input_terminated") else min(size, left)
        body: bytes = stream.read(wanted) if wanted > 0 else b""
        left -= len(body)
        return body

    return read
