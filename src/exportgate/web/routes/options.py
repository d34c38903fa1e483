from typing import Any

from fastapi import APIRouter

from exportgate.access.options import Option, Options
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.strictness import RequestBody

router = APIRouter(tags=["Scenes"])


class OptionSearch(RequestBody):
    scene: str
    filter: str
    search: str = ""
    values: list[Any] | None = None


@router.post("/export-filter-options")
def search_options(body: OptionSearch, caller: CurrentCaller, service: CurrentService) -> Options:
    """A filter's named options in the caller's own rows, by `search` or by their `values`."""
    return service.lists.options(
        caller, body.scene, body.filter, search=body.search, values=body.values
    )


@router.get("/export-approvals/{task_id}/filter-names")
def read_filter_names(
    task_id: str, caller: CurrentCaller, service: CurrentService
) -> dict[str, list[Option]]:
    """For an approver: by filter, the names of the ids in a request that awaits their decision."""
    return service.lists.names_for_approver(caller, task_id)
