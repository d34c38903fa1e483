import io
from collections.abc import AsyncIterator
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Depends, Request
from starlette.datastructures import UploadFile

from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.identity import Permission
from exportgate.tracing.view import AnswerView
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.strictness import refuse_unknown
from exportgate.web.uploads import form_of, form_schema

router = APIRouter(tags=["Tracing"])

_MAX_BYTES = 200 << 20
_TEXTS = ("text", "sha256", "code")


async def _handed_in(
    request: Request, caller: CurrentCaller
) -> AsyncIterator[tuple[BinaryIO, str | None]]:
    caller.account.require(Permission.INQUIRE)
    async with form_of(request, _MAX_BYTES) as form:
        refuse_unknown("body", set(form) - {"file", "encoding", *_TEXTS})
        texts = [
            text for name in _TEXTS if isinstance(text := form.get(name), str) and text.strip()
        ]
        given: list[tuple[BinaryIO, str | None]] = [
            (io.BytesIO(text.encode()), None) for text in texts
        ]
        if isinstance(file := form.get("file"), UploadFile) and file.size:
            given.append((file.file, str(form.get("encoding") or "").strip() or None))
        if len(given) != 1:
            raise problems.INVALID_REQUEST(faults=Message("request.nothing_to_trace"))
        yield given[0]


@router.post("/export-inquiries", openapi_extra=form_schema("text", "encoding"))
def inquire(
    handed_in: Annotated[tuple[BinaryIO, str | None], Depends(_handed_in)],
    caller: CurrentCaller,
    service: CurrentService,
) -> AnswerView:
    """Name the export behind a `file` (XLSX or CSV), or behind a `text`: pasted rows, a SHA-256 or a trace code."""
    leak, encoding = handed_in
    return service.audit.inquire(caller, leak, encoding)
