import io
from collections.abc import AsyncIterator
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Depends, Request, Response
from starlette.datastructures import UploadFile

from exportgate.errors import problems
from exportgate.i18n import Message
from exportgate.identity import Permission
from exportgate.storage import as_attachment
from exportgate.tracing.view import AnswerView
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.strictness import refuse_unknown
from exportgate.web.uploads import form_of, form_schema

router = APIRouter(tags=["Tracing"])

_MAX_BYTES = 200 << 20
_TEXTS = ("text", "sha256", "code")


async def _upload(
    request: Request, caller: CurrentCaller
) -> AsyncIterator[tuple[BinaryIO, str | None]]:
    """The form's one file or text, with its encoding if one was named."""
    caller.account.require(Permission.INQUIRE)
    async with form_of(request, _MAX_BYTES) as form:
        refuse_unknown("body", set(form) - {"file", "encoding", *_TEXTS})
        given: list[tuple[BinaryIO, str | None]] = []
        for name in _TEXTS:
            text = form.get(name)
            if isinstance(text, str) and text.strip():
                given.append((io.BytesIO(text.encode()), "utf-8"))
        file = form.get("file")
        if isinstance(file, UploadFile) and file.size:
            encoding = str(form.get("encoding") or "").strip()
            given.append((file.file, encoding or None))
        if len(given) != 1:
            raise problems.INVALID_REQUEST(faults=Message("request.nothing_to_trace"))
        yield given[0]


@router.post("/export-inquiries", openapi_extra=form_schema("text", "encoding"))
def inquire(
    upload: Annotated[tuple[BinaryIO, str | None], Depends(_upload)],
    caller: CurrentCaller,
    service: CurrentService,
) -> AnswerView:
    """Name the export that a `file` or a `text` came from.

    docs/tracing.md lists the kinds of file. A text is rows, a message, a SHA-256 or a trace code.
    """
    leak, encoding = upload
    return service.tracing.inquire(caller, leak, encoding)


@router.post(
    "/export-inquiries/case-file",
    openapi_extra=form_schema("text", "encoding"),
    response_class=Response,
)
def save_inquiry(
    upload: Annotated[tuple[BinaryIO, str | None], Depends(_upload)],
    caller: CurrentCaller,
    service: CurrentService,
) -> Response:
    """Make the same inquiry, and give its answer as a short PDF."""
    leak, encoding = upload
    document = service.tracing.case_file(caller, leak, encoding)
    name = f"inquiry-{caller.origin.trace_id[:12]}.pdf"
    headers = {"Content-Disposition": as_attachment(name)}
    return Response(document, headers=headers, media_type="application/pdf")
