from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from exportgate.access.report import SceneAccess
from exportgate.gate.api.audit import LogStatus
from exportgate.gate.api.audit_search import AuditSearch, EvidenceRequest, TypedPeriod
from exportgate.gate.api.paging import Page
from exportgate.monitoring.volume import Sums
from exportgate.review.event_view import EventView
from exportgate.storage import as_attachment
from exportgate.web.dependencies import CurrentCaller, CurrentService

router = APIRouter(tags=["Audit"])


@router.get("/export-audit")
def search_audit(
    asked: Annotated[AuditSearch, Query()], caller: CurrentCaller, service: CurrentService
) -> Page[EventView]:
    """Events, oldest first. The search is itself recorded."""
    return service.audit.search(caller, asked)


@router.get("/export-audit/timeline/{export_id}")
def read_timeline(
    export_id: str, caller: CurrentCaller, service: CurrentService
) -> Page[EventView]:
    """All events about one export, by its trace id or its task id."""
    return Page(items=service.audit.timeline(caller, export_id))


@router.get("/export-audit/access-report")
def read_access_report(caller: CurrentCaller, service: CurrentService) -> Page[SceneAccess]:
    """Which roles and which accounts can export which fields."""
    return Page(items=service.audit.access_report(caller))


@router.get("/export-audit/volume")
def read_volume(
    asked: Annotated[TypedPeriod, Query()], caller: CurrentCaller, service: CurrentService
) -> Sums:
    """Rows exported in a period. By default, that is the last 30 days."""
    return service.audit.volume(caller, asked)


@router.get("/export-audit/bundle", response_class=StreamingResponse)
def read_bundle(
    asked: Annotated[EvidenceRequest, Query()], caller: CurrentCaller, service: CurrentService
) -> StreamingResponse:
    """A period's events, as a file that `exportgate audit verify` proves, or as a workbook."""
    file = service.audit.evidence(caller, asked)
    headers = {"Content-Disposition": as_attachment(file.name)}
    return StreamingResponse(file.chunks, headers=headers, media_type=file.media_type)


@router.get("/export-audit/status")
def read_status(caller: CurrentCaller, service: CurrentService) -> LogStatus:
    """When the whole log was last checked, and the first bad event if one was found."""
    return service.audit.status(caller)


@router.post("/export-audit/verify", status_code=202)
def verify_log(caller: CurrentCaller, service: CurrentService) -> LogStatus:
    """Start a check of the whole log. Its progress is in the status."""
    return service.audit.verify(caller)
