from fastapi import APIRouter

from exportgate.gate.api.paging import PageSize
from exportgate.gate.api.tracing import SoughtValue
from exportgate.tracing.view import LookupView
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.strictness import RequestBody

router = APIRouter(tags=["Tracing"])


class LookupBody(RequestBody):
    value: SoughtValue
    scene: str | None = None
    cursor: str | None = None
    limit: PageSize = 100


@router.post("/export-lookups")
def look_up(body: LookupBody, caller: CurrentCaller, service: CurrentService) -> LookupView:
    """The exports that held an id or a phone number. It is a POST so that no log has the value."""
    return service.tracing.look_up(
        caller, body.value, scene=body.scene, cursor=body.cursor, limit=body.limit
    )
