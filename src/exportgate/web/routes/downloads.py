from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Header, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from exportgate.clock import Time
from exportgate.delivery import tickets
from exportgate.storage import as_attachment
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.login_cookies import log_in_for_download, set_login_cookie

router = APIRouter(tags=["Downloads"])


class TicketOut(BaseModel):
    url: str
    expires_at: Time


@router.post("/export-tasks/{task_id}/download-ticket")
def create_ticket(
    task_id: str,
    request: Request,
    response: Response,
    caller: CurrentCaller,
    service: CurrentService,
) -> TicketOut:
    """An address that gives the file once.

    The request for it must have the same token, or the cookie that is set here.
    """
    ticket = service.downloads.ticket(caller, task_id)
    path = quote(request.url_for("download", ticket=ticket.code).path)
    set_login_cookie(
        request, response, caller, code=ticket.code, path=path, lifetime=tickets.LIFETIME
    )
    return TicketOut(url=path, expires_at=ticket.expires_at)


@router.get("/export-downloads/{ticket}", response_class=StreamingResponse)
def download(
    ticket: str,
    request: Request,
    service: CurrentService,
    byte_range: Annotated[str | None, Header(alias="Range")] = None,
    if_range: Annotated[str | None, Header()] = None,
) -> StreamingResponse:
    """The file, with its SHA-256 as the ETag.

    To resume, get a new ticket and send Range and If-Range.
    """
    caller = log_in_for_download(request, ticket)
    file = service.downloads.begin(caller, ticket, byte_range, if_range)
    headers = {
        "Content-Disposition": as_attachment(file.file_name),
        "Content-Length": str(len(file.span)),
        "Accept-Ranges": "bytes",
        "ETag": file.entity_tag,
    }
    status = 200
    if len(file.span) < file.size:
        status = 206
        headers["Content-Range"] = f"bytes {file.span.start}-{file.span.stop - 1}/{file.size}"
    return StreamingResponse(file.chunks, status, headers, file.media_type)
