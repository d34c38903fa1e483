from typing import Annotated

from fastapi import APIRouter, Query

from exportgate.access.report import SceneAccess
from exportgate.gate.api.audit import EventView, LogStatus
from exportgate.gate.api.audit_search import AuditSearch
from exportgate.gate.api.paging import Page
from exportgate.monitoring.volume import Sums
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
def read_volume(caller: CurrentCaller, service: CurrentService) -> Sums:
    """Rows exported in the last 30 days."""
    return service.audit.volume(caller)


@router.get("/export-audit/status")
def read_status(caller: CurrentCaller, service: CurrentService) -> LogStatus:
    """What the signer of checkpoints has seen. For proof, run `exportgate audit verify`."""
    return service.audit.status(caller)
