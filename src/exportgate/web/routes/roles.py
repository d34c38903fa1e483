from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field, field_validator

from exportgate.identity import Role
from exportgate.web.dependencies import CurrentCaller, CurrentService
from exportgate.web.models import FieldOut, Page, fields_out
from exportgate.web.refusals import note_subject

router = APIRouter(tags=["Roles"])


class Grant(BaseModel):
    scene: str
    field_keys: list[str]


class SceneGrant(Grant):
    label: str
    fields: list[FieldOut]


class Limit(BaseModel):
    scene: str
    max_rows: Annotated[int, Field(ge=0, lt=10**12)] | None

    @field_validator("max_rows", mode="before")
    @classmethod
    def _is_no_flag(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("give a number of rows, or null for no cap")
        return value


class RoleGrants(BaseModel):
    scenes: list[SceneGrant]


@router.get("/export-roles")
def list_roles(caller: CurrentCaller, service: CurrentService) -> Page[Role]:
    """The roles whose grants the account may manage."""
    return Page(items=list(service.grants.manageable_roles(caller.account)))


@router.get("/roles/{role_id:path}/export-fields")
def read_grants(role_id: str, caller: CurrentCaller, service: CurrentService) -> RoleGrants:
    """Every scene's catalogue, and the keys that the role holds."""
    scenes = [
        SceneGrant(scene=scene.name, label=scene.label, fields=fields_out(scene, scene.catalogue), field_keys=held)
        for scene, held in service.grants.of_role(caller.account, role_id).items()
    ]
    return RoleGrants(scenes=scenes)


@router.put("/roles/{role_id:path}/export-fields")
def replace_grants(
    role_id: str, body: Grant, request: Request, caller: CurrentCaller, service: CurrentService
) -> Grant:
    """Replace all of the role's fields in one scene. An empty list takes them all away."""
    note_subject(request, body.scene)
    return Grant(scene=body.scene, field_keys=service.grants.replace(caller, role_id, body.scene, body.field_keys))


@router.get("/roles/{role_id:path}/export-limits")
def read_limits(
    role_id: str, caller: CurrentCaller, service: CurrentService, scene: str | None = None
) -> Page[Limit] | Limit:
    """The role's cap in every scene, or in the one that is named."""
    caps = service.caps.of_role(caller.account, role_id)
    if scene:
        return Limit(scene=scene, max_rows=caps[service.scenes[scene].name])
    return Page[Limit](items=[Limit(scene=name, max_rows=cap) for name, cap in caps.items()])


@router.put("/roles/{role_id:path}/export-limits")
def set_limit(role_id: str, body: Limit, request: Request, caller: CurrentCaller, service: CurrentService) -> Limit:
    """Set the most rows that the role may export of a scene at once. Null is no cap."""
    note_subject(request, body.scene)
    service.caps.set(caller, role_id, body.scene, body.max_rows)
    return body
