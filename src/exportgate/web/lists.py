"""List routes for a host that wants its list pages served from its scenes."""

from collections.abc import Callable, Mapping
from typing import Any

from fastapi import APIRouter, Depends, Request
from pydantic import Field

from exportgate.access.lists import Listing
from exportgate.gate.api.lists import ListPageSize
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.strictness import RequestBody, refuse_unread_input


class ListSearch(RequestBody):
    filters: dict[str, Any] = Field(default_factory=dict)
    cursor: str | None = None
    limit: ListPageSize = 20


def list_router(scenes_by_path: Mapping[str, str]) -> APIRouter:
    """A router with a `GET path` and a `POST path/search` for each scene.

    A list has the granted fields, unless the scene has `list_shows_all_fields`.
    """
    router = APIRouter(tags=["Lists"])
    for path, scene in scenes_by_path.items():
        router.add_api_route(path, _list_route(scene), name=f"list_{scene}")
        router.add_api_route(
            f"{path.rstrip('/')}/search",
            _search_route(scene),
            methods=["POST"],
            name=f"search_{scene}",
            dependencies=[Depends(refuse_unread_input)],
        )
    return router


def _list_route(scene: str) -> Callable[..., Listing]:
    def route(
        request: Request,
        caller: CurrentCaller,
        service: CurrentService,
        cursor: str | None = None,
        limit: ListPageSize = 20,
    ) -> Listing:
        """One page of the list.

        Every other query parameter is one of the scene's filters. Repeat it for several values.
        """
        filters: dict[str, object] = {}
        for name in request.query_params:
            values = request.query_params.getlist(name)
            filters[name] = values if len(values) > 1 else values[0]
        if "fields" not in service.scenes[scene].filters:
            filters.pop("fields", None)
        return service.lists.page(caller, scene, filters, cursor, limit)

    return route


def _search_route(scene: str) -> Callable[..., Listing]:
    def route(body: ListSearch, caller: CurrentCaller, service: CurrentService) -> Listing:
        """One page of the list, for filters that may be too long for an address."""
        return service.lists.page(caller, scene, body.filters, body.cursor, body.limit)

    return route
