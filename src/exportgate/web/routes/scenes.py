from collections.abc import Container

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from exportgate.access.planner import can_access
from exportgate.identity import Permission
from exportgate.scenes.filters import Filter
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Holds
from exportgate.web.dependencies import CurrentCaller, CurrentLanguage, CurrentService
from exportgate.web.models import FieldOut, Page, fields_out
from exportgate.web.refusals import note_subject

router = APIRouter(tags=["Scenes"])


class ChoiceOut(BaseModel):
    value: int | str | bool
    label: str


class FilterOut(BaseModel):
    name: str
    label: str
    type: Holds
    many: bool
    required: bool
    choices: list[ChoiceOut] | None


class SceneOut(BaseModel):
    scene: str
    label: str
    filters: list[FilterOut]


class FieldsOut(BaseModel):
    scene: str
    fields: list[FieldOut]
    plain_fields: list[FieldOut] = Field([], exclude_if=lambda fields: not fields)
    """The masked ones among them that `plain: true` would give unmasked. Left out if there is none."""


class AccountOut(BaseModel):
    id: str
    name: str
    permissions: list[Permission]
    scenes: dict[str, SceneOut]


@router.get("/export-account")
def read_account(caller: CurrentCaller, service: CurrentService) -> AccountOut:
    """Who the caller is, their permissions in the engine, and how to word the scenes that they may meet."""
    account = caller.account
    held = [permission for permission in Permission if account.can(permission)]
    scenes = {
        scene.name: _scene_out(scene)
        for scene in service.scenes
        if held or can_access(account, scene)
    }
    return AccountOut(id=account.id, name=account.name, permissions=held, scenes=scenes)


@router.get("/export-scenes")
def list_scenes(caller: CurrentCaller, service: CurrentService) -> Page[SceneOut]:
    """The scenes that the account can access, with their filters."""
    return Page(
        items=[_scene_out(scene) for scene in service.scenes if can_access(caller.account, scene)]
    )


@router.get("/export-fields")
def list_fields(
    scene: str,
    request: Request,
    caller: CurrentCaller,
    service: CurrentService,
    language: CurrentLanguage,
) -> FieldsOut:
    """The fields that the account's export of a scene would have. They are not there to choose from."""
    note_subject(request, scene)
    declared = service.scenes[scene]
    granted: Container[str] = ()
    if can_access(caller.account, declared):
        granted = service.grants.of_account(caller.account, declared).roles_by_key
    plain = [field.key for field in declared.fields if field.masked and field.plain_key in granted]
    return FieldsOut(
        scene=scene,
        fields=fields_out(declared, declared.resolve(granted, plain=False), language),
        plain_fields=fields_out(declared, plain, language),
    )


def _scene_out(scene: Scene) -> SceneOut:
    filters = [_filter_out(*named) for named in scene.filters.items()]
    return SceneOut(scene=scene.name, label=scene.label, filters=filters)


def _filter_out(name: str, declared: Filter) -> FilterOut:
    choices = [ChoiceOut(value=value, label=label) for value, label in declared.options().items()]
    return FilterOut(
        name=name,
        label=declared.label or name,
        type=declared.takes,
        many=declared.many,
        required=declared.required,
        choices=choices or None,
    )
