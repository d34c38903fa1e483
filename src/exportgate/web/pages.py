"""Serves the console's files and the landing page of attachments.

They hold no data, so they need no login. Their scripts ask the API.
"""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.responses import Response

from exportgate.console import Console
from exportgate.i18n import LANGUAGES, catalogue
from exportgate.scenes.links import LANDING_PATH
from exportgate.web.dependencies import CurrentService

_STATIC = Path(__file__).with_name("static")
_POLICY = (
    "default-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "object-src 'none'",
    "frame-ancestors 'self'",
    "require-trusted-types-for 'script'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    # The files' names hold no version, so a browser must check its copy each time.
    "Cache-Control": "no-cache",
}
# Scripts need no other entries, because the API renders its own texts.
_SCRIPT_CODES = ("console.", "separator.")

router = APIRouter(include_in_schema=False)


class _Files(StaticFiles):
    """Static files, served with `_HEADERS`."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


def add_pages(app: FastAPI, console: Console) -> None:
    # The order matters: the mount at /console would hide everything that is added after it.
    app.include_router(router)
    if console.extension:
        app.mount("/console/host", _Files(directory=console.extension))
    app.mount("/console", _Files(directory=_STATIC, html=True))


@router.get("/")
@router.get("/console")
async def to_console() -> RedirectResponse:
    """The address is relative, so it is right under any prefix."""
    return RedirectResponse("console/")


@router.get("/console/config.json")
async def console_config(service: CurrentService) -> dict[str, Any]:
    """The settings that `lib/session.js` reads. Anyone may ask for them."""
    console = service.console
    return {
        "title": console.title,
        "cookie": console.cookie,
        "is_login_a_cookie": bool(service.login_cookies),
        "storage_key": console.storage_key,
        "login_url": console.login_url,
        "lists": console.lists,
        "extended": bool(console.extension),
        "language": service.settings.language,
        "timezone": service.settings.timezone.key,
    }


@router.get("/console/catalogues.js")
async def catalogues_module(request: Request) -> Response:
    """The scripts' texts in every language, as a module that `lib/words.js` imports.

    The browser chooses the language. On a host's page it can change without a reload.
    """
    source = _catalogues_source()
    etag = f'"{hashlib.sha256(source).hexdigest()}"'
    headers = _HEADERS | {"ETag": etag}
    if etag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(source, media_type="text/javascript", headers=headers)


@cache
def _catalogues_source() -> bytes:
    texts = {}
    for language in LANGUAGES:
        entries = catalogue(language).items()
        texts[language] = {code: forms for code, forms in entries if code.startswith(_SCRIPT_CODES)}
    return f"export default {json.dumps(texts, ensure_ascii=False)};\n".encode()


@router.get(LANDING_PATH + "/{ref}")
async def landing_page(ref: str) -> FileResponse:
    return FileResponse(_STATIC / "attachment.html", headers=_HEADERS)
