from typing import Annotated

from fastapi import APIRouter, Depends, Header, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

from exportgate.access.grant_expiry import Expiry
from exportgate.access.grants import Cap, GrantChange, RoleGrants
from exportgate.clock import Time
from exportgate.gate.api.catalogue import FieldView, field_views
from exportgate.gate.api.paging import Page
from exportgate.i18n import in_language
from exportgate.identity import Permission, Role
from exportgate.scenes.scene import Scene
from exportgate.web.dependencies import CurrentCaller, CurrentLanguage, CurrentService
from exportgate.web.strictness import RequestBody

router = APIRouter(tags=["Roles"])

_MAX_FILE_BYTES = 16 << 20


class GrantIn(RequestBody):
    """Without `max_rows` the cap stays as it is, and without `expires_at` the expiry does."""

    scene: str
    field_keys: list[str]
    max_rows: Cap = None
    expires_at: Expiry = None

    def change(self, role_id: str) -> GrantChange:
        return GrantChange(
            role_id=role_id,
            scene=self.scene,
            field_keys=self.field_keys,
            sets_cap="max_rows" in self.model_fields_set,
            max_rows=self.max_rows,
            sets_expiry="expires_at" in self.model_fields_set,
            expires_at=self.expires_at,
        )


class RoleGrantIn(GrantIn):
    role_id: str


class GrantsFileIn(RequestBody):
    """Changes to many grants.

    `dumped_at` is the `revision` that they were worked out from, if that was some time ago.
    """

    changes: list[RoleGrantIn]
    dumped_at: int | None = None
    dry_run: bool = False


class Limit(RequestBody):
    scene: str
    max_rows: Cap


class GrantOut(BaseModel):
    scene: str
    field_keys: list[str]
    max_rows: int | None
    expires_at: Time | None
    expired_field_keys: list[str] = Field([], exclude_if=lambda keys: not keys)
    """What an expired grant gave. Its `field_keys` are empty."""


class SceneGrantOut(GrantOut):
    label: str
    fields: list[FieldView]


class RoleGrantsOut(BaseModel):
    scenes: list[SceneGrantOut]


class RoleOut(BaseModel):
    id: str
    name: str
    scenes: list[GrantOut]


class AllGrantsOut(BaseModel):
    revision: int
    catalogues: dict[str, list[str]]
    roles: list[RoleOut]


async def _versions(if_match: Annotated[str | None, Header()] = None) -> list[str] | None:
    """The versions in If-Match.

    A proxy that compresses a response makes its ETag a weak one. That still names the same grants.
    """
    if if_match is None or if_match.strip() == "*":
        return None
    return [tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")]


Versions = Annotated[list[str] | None, Depends(_versions)]


@router.get("/export-roles")
def list_roles(caller: CurrentCaller, service: CurrentService) -> Page[Role]:
    """The roles whose grants the account may manage."""
    return Page(items=list(service.grants.roles(caller)))


@router.get("/roles/{role_id:path}/export-fields")
def read_grants(
    role_id: str,
    response: Response,
    caller: CurrentCaller,
    service: CurrentService,
    language: CurrentLanguage,
) -> RoleGrantsOut:
    """Every scene's catalogue, and what the role holds there.

    Send the ETag back as If-Match when you save.
    """
    grants = _with_etag(response, service.grants.read(caller, role_id))
    scenes = [
        SceneGrantOut(
            label=in_language(scene.label, language),
            fields=field_views(scene, scene.catalogue, language),
            **_grant_out(grants, role_id, scene).model_dump(),
        )
        for scene in service.scenes
    ]
    return RoleGrantsOut(scenes=scenes)


@router.put("/roles/{role_id:path}/export-fields")
def replace_grants(
    role_id: str,
    body: GrantIn,
    response: Response,
    caller: CurrentCaller,
    service: CurrentService,
    versions: Versions,
) -> GrantOut:
    """Replace all of the role's fields in one scene. An empty list takes them all away."""
    grants = _with_etag(response, service.grants.save(caller, body.change(role_id), versions))
    return _grant_out(grants, role_id, service.scenes[body.scene])


@router.get("/roles/{role_id:path}/export-limits")
def read_limits(
    role_id: str,
    response: Response,
    caller: CurrentCaller,
    service: CurrentService,
    scene: str | None = None,
) -> Page[Limit] | Limit:
    """The role's cap in every scene, or in the one that is named."""
    grants = _with_etag(response, service.grants.read(caller, role_id))
    if scene:
        return Limit(scene=scene, max_rows=grants.of(role_id, service.scenes[scene].name).max_rows)
    limits = [
        Limit(scene=one.name, max_rows=grants.of(role_id, one.name).max_rows)
        for one in service.scenes
    ]
    return Page[Limit](items=limits)


@router.put("/roles/{role_id:path}/export-limits")
def set_limit(
    role_id: str,
    body: Limit,
    response: Response,
    caller: CurrentCaller,
    service: CurrentService,
    versions: Versions,
) -> Limit:
    """Set the most rows that the role may export of a scene at once. Null is no cap."""
    change = GrantChange(role_id=role_id, scene=body.scene, sets_cap=True, max_rows=body.max_rows)
    _with_etag(response, service.grants.save(caller, change, versions))
    return body


@router.get("/export-grants")
def read_all_grants(
    response: Response, caller: CurrentCaller, service: CurrentService
) -> AllGrantsOut:
    """What all the roles that the account manages hold, at one moment."""
    grants = _with_etag(response, service.grants.read(caller))
    roles = [
        RoleOut(
            id=role.id,
            name=role.name,
            scenes=[_grant_out(grants, role.id, scene) for scene in service.scenes],
        )
        for role in grants.roles
    ]
    catalogues = {scene.name: list(scene.catalogue) for scene in service.scenes}
    return AllGrantsOut(revision=grants.revision, catalogues=catalogues, roles=roles)


async def _grants_file(request: Request, caller: CurrentCaller) -> GrantsFileIn:
    """It may be larger than other bodies, so it is read only from a manager."""
    caller.account.require(Permission.MANAGE_GRANTS)
    request.state.body_limit = _MAX_FILE_BYTES
    try:
        return GrantsFileIn.model_validate_json(await request.body())
    except ValidationError as error:
        faults = [{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors()]
        raise RequestValidationError(faults) from None


@router.patch(
    "/export-grants",
    status_code=204,
    openapi_extra={
        "requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}
    },
)
def change_grants(
    body: Annotated[GrantsFileIn, Depends(_grants_file)],
    response: Response,
    caller: CurrentCaller,
    service: CurrentService,
    versions: Versions,
) -> None:
    """Save many changes in one transaction.

    The body is `{changes: [{role_id, scene, field_keys, max_rows, expires_at}], dumped_at,
    dry_run}`.
    """
    changes = [one.change(one.role_id) for one in body.changes]
    if body.dry_run:
        service.grants.check_file(caller, changes, dumped_at=body.dumped_at)
    else:
        saved = service.grants.save_file(
            caller, changes, versions=versions, dumped_at=body.dumped_at
        )
        _with_etag(response, saved)


def _with_etag(response: Response, grants: RoleGrants) -> RoleGrants:
    response.headers["ETag"] = f'"{grants.version}"'
    return grants


def _grant_out(grants: RoleGrants, role_id: str, scene: Scene) -> GrantOut:
    grant = grants.of(role_id, scene.name)
    keys = [key for key in scene.catalogue if key in grant.field_keys]
    return GrantOut(
        scene=scene.name,
        field_keys=[] if grant.is_expired else keys,
        max_rows=grant.max_rows,
        expires_at=grant.expires_at,
        expired_field_keys=keys if grant.is_expired else [],
    )
