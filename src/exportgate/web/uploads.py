"""Taking an upload: only from someone who is logged in, only up to a stated size, and only for the request's length."""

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
    members = {
        "file": {"type": "string", "format": "binary"},
        **{name: {"type": "string"} for name in texts},
    }
    return {
        "requestBody": {
            "content": {
                "multipart/form-data": {"schema": {"type": "object", "properties": members}}
            }
        }
    }


@asynccontextmanager
async def form_of(request: Request, max_bytes: int) -> AsyncIterator[FormData]:
    """FastAPI's own form parameters would read the whole body before anyone is authenticated."""
    request.state.body_limit, too_large = (
        max_bytes + _FRAMING_BYTES,
        problems.UPLOAD_TOO_LARGE(limit=max_bytes),
    )
    try:
        form = await request.form(max_files=1, max_fields=10, max_part_size=_TEXT_BYTES)
    except HTTPException as error:
        raise (
            too_large
            if error.status_code == too_large.problem.status
            else problems.INVALID_REQUEST(faults=Message("request.bad_form"))
        ) from None
    try:
        if any(
            isinstance(part, UploadFile) and (part.size or 0) > max_bytes for part in form.values()
        ):
            raise too_large
        yield form
    finally:
        await form.close()


def uploaded_file(max_bytes: int) -> Callable[..., AsyncIterator[UploadFile]]:
    """A dependency that gives the form's `file`."""

    async def upload(request: Request, _: CurrentCaller) -> AsyncIterator[UploadFile]:
        async with form_of(request, max_bytes) as form:
            if not isinstance(file := form.get("file"), UploadFile) or not file.size:
                raise problems.INVALID_REQUEST(faults=Message("request.no_file"))
            yield file

    return upload
