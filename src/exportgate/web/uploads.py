"""Taking an uploaded file: only from someone who is logged in, and only up to a stated size."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from exportgate.errors import Words, problems
from exportgate.web.dependencies import CurrentCaller

UPLOAD_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {
            "multipart/form-data": {
                "schema": {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}
            }
        },
    }
}
"""The `openapi_extra` of a route that depends on `uploaded_file`."""

_FRAMING_BYTES = 1 << 14
_NO_FILE = Words(
    "the body must be multipart/form-data with one file, not empty, named 'file'",
    "请求体必须是 multipart/form-data，且包含一个名为 'file' 的非空文件",
)


def uploaded_file(max_bytes: int) -> Callable[..., AsyncIterator[UploadFile]]:
    """A dependency. FastAPI's own `UploadFile` parameter would read the whole body before anyone is authenticated."""

    async def upload(request: Request, _: CurrentCaller) -> AsyncIterator[UploadFile]:
        request.state.body_limit = max_bytes + _FRAMING_BYTES
        try:
            form = await request.form(max_files=1, max_fields=10)
        except HTTPException as error:
            too_large = error.status_code == problems.UPLOAD_TOO_LARGE.status
            raise (
                problems.UPLOAD_TOO_LARGE(limit=max_bytes) if too_large else problems.INVALID_REQUEST(faults=_NO_FILE)
            ) from None
        try:
            if not isinstance(file := form.get("file"), UploadFile) or not file.size:
                raise problems.INVALID_REQUEST(faults=_NO_FILE)
            if file.size > max_bytes:
                raise problems.UPLOAD_TOO_LARGE(limit=max_bytes)
            yield file
        finally:
            await form.close()

    return upload
