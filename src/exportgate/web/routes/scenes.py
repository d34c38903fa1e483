from fastapi import APIRouter

from exportgate.gate.api.catalogue import AccountView, FieldsView, FormatView, SceneView
from exportgate.gate.api.paging import Page
from exportgate.web.dependencies import CurrentCaller, CurrentService

router = APIRouter(tags=["Scenes"])


@router.get("/export-account")
def read_account(caller: CurrentCaller, service: CurrentService) -> AccountView:
    """Who the caller is, their permissions in the engine, and the labels of their scenes."""
    return service.catalogue.account(caller)


@router.get("/export-scenes")
def list_scenes(caller: CurrentCaller, service: CurrentService) -> Page[SceneView]:
    """The scenes that the account can access, with their filters."""
    return Page(items=service.catalogue.scenes(caller))


@router.get("/export-fields")
def list_fields(scene: str, caller: CurrentCaller, service: CurrentService) -> FieldsView:
    """The fields that the account's export of a scene would have. A request cannot add any."""
    return service.catalogue.fields(caller, scene)


@router.get("/export-formats")
def list_formats(
    caller: CurrentCaller, service: CurrentService, scene: str | None = None
) -> Page[FormatView]:
    """The formats that a request of the scene can ask for. The first is the one to suggest."""
    return Page(items=service.catalogue.formats(caller, scene))
