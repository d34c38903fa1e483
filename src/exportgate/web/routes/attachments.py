from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from exportgate.clock import Time
from exportgate.delivery.attachments import ADDRESS_LIFETIME
from exportgate.storage import as_attachment
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.login_cookies import log_in_for_download, set_login_cookie

router = APIRouter(tags=["Attachments"])


class DownloadUrl(BaseModel):
    download_url: str
    expires_at: Time
    file_name: str


@router.get("/attachments/{ref}/download-url")
def attachment_url(
    ref: str, request: Request, response: Response, caller: CurrentCaller, service: CurrentService
) -> DownloadUrl:
    """A short-lived address of the attachment, if the caller can see its business record now."""
    signed = service.downloads.attachment_address(caller, ref)
    url = signed.url
    if url is None:
        url = quote(request.url_for("attachment_file", token=signed.token).path)
        set_login_cookie(
            request, response, caller, code=signed.token, path=url, lifetime=ADDRESS_LIFETIME
        )
    return DownloadUrl(download_url=url, expires_at=signed.expires_at, file_name=signed.file_name)


@router.get("/attachment-files/{token}", response_class=StreamingResponse)
def attachment_file(token: str, request: Request, service: CurrentService) -> StreamingResponse:
    """The attachment.

    It is someone's upload on our origin, so the headers forbid a browser to render it.
    """
    caller = log_in_for_download(request, token)
    file = service.downloads.attachment(caller, token)
    headers = {
        "Content-Disposition": as_attachment(file.name),
        "Content-Length": str(file.size),
        "Content-Security-Policy": "sandbox; default-src 'none'",
    }
    return StreamingResponse(file.chunks, headers=headers, media_type="application/octet-stream")
