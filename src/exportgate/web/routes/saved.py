from fastapi import APIRouter

from exportgate.gate.api.paging import Page
from exportgate.schedules.saved import SavedExportView
from exportgate.tasks.view import TaskView
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.export_body import SavedBody, request_in
from exportgate.web.routes.tasks import StepUpProof

router = APIRouter(tags=["Saved exports"])


@router.get("/export-saved")
def list_saved(caller: CurrentCaller, service: CurrentService) -> Page[SavedExportView]:
    return Page(items=service.saved.all(caller))


@router.post("/export-saved", status_code=201)
def save_export(body: SavedBody, caller: CurrentCaller, service: CurrentService) -> SavedExportView:
    return service.saved.save(caller, dict(body)["name"], request_in(body))


@router.post("/export-saved/{saved_id}/run", status_code=202)
def run_saved(
    saved_id: str, caller: CurrentCaller, service: CurrentService, proof: StepUpProof = None
) -> TaskView:
    """A new request, through every guard."""
    return service.saved.run(caller, saved_id, proof)


@router.delete("/export-saved/{saved_id}", status_code=204)
def delete_saved(saved_id: str, caller: CurrentCaller, service: CurrentService) -> None:
    service.saved.delete(caller, saved_id)
