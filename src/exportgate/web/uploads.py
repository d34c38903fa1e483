"""Accepting an upload: only after login, only up to a size, and only while the request lasts."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException

from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.web.dependencies import CurrentCaller

_FRAMING_BYTES = 1 << 14
_TEXT_BYTES = 4 << 20


def form_schema(*texts: str) -> dict[str, Any]:
    """The `openapi_extra` of a route that reads its own form: a `file`, and these text fields."""
    members = {"file": {"type": "string", "format": "binary"}}
    for name in texts:
        members[name] = {"type": "string"}
    schema = {"type": "object", "properties": members}
    return {"requestBody": {"content": {"multipart/form-data": {"schema": schema}}}}


@asynccontextmanager
async def form_of(request: Request, max_bytes: int) -> AsyncIterator[FormData]:
    """FastAPI's own form parameters would read the whole body before anyone is authenticated."""
    request.state.body_limit = max_bytes + _FRAMING_BYTES
    try:
        form = await request.form(max_files=1, max_fields=10, max_part_size=_TEXT_BYTES)
    except HTTPException as error:
        if error.status_code == problems.UPLOAD_TOO_LARGE.status:
            raise problems.UPLOAD_TOO_LARGE(limit=max_bytes) from None
        raise problems.INVALID_REQUEST(faults=Message("request.bad_form")) from None
    try:
        sizes = [part.size or 0 for part in form.values() if isinstance(part, UploadFile)]
        if any(size > max_bytes for size in sizes):
            raise problems.UPLOAD_TOO_LARGE(limit=max_bytes)
        yield form
    finally:
        await form.close()


def uploaded_file(max_bytes: int) -> Callable[..., AsyncIterator[UploadFile]]:
    """A dependency that gives the form's `file`."""

    async def upload(request: Request, _: CurrentCaller) -> AsyncIterator[UploadFile]:
        async with form_of(request, max_bytes) as form:
            file = form.get("file")
            if not isinstance(file, UploadFile) or not file.size:
                raise problems.INVALID_REQUEST(faults=Message("request.no_file"))
            yield file

    return upload
