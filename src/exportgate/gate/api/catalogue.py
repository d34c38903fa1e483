"""`service.catalogue`: what the caller can ask for. These are the scenes, fields and formats."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass

from pydantic import BaseModel, Field

from exportgate.access.grants import Grants
from exportgate.access.planner import can_access
from exportgate.access.policy import Policy
from exportgate.gate.api.rules import Rules
from exportgate.i18n import Language, in_language
from exportgate.identity import Account, Caller, Permission
from exportgate.intake.formats import offered_formats
from exportgate.scenes.filters import Among, Filter
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Holds


class ChoiceView(BaseModel):
    value: int | str | bool
    label: str


class FilterView(BaseModel):
    name: str
    label: str
    type: Holds
    many: bool
    required: bool
    choices: list[ChoiceView] | None
    has_names: bool = Field(False, exclude_if=lambda has_names: not has_names)
    """Whether `POST /export-filter-options` names its ids. It is left out if not."""


class SceneView(BaseModel):
    scene: str
    label: str
    filters: list[FilterView]


class FieldView(BaseModel):
    key: str
    label: str


class FieldsView(BaseModel):
    scene: str
    fields: list[FieldView]
    plain_fields: list[FieldView] = Field([], exclude_if=lambda fields: not fields)
    """The masked fields that `plain: true` would unmask. It is left out if there is none."""
    can_omit: bool = Field(False, exclude_if=lambda can_omit: not can_omit)
    """Whether a request may name fields in `omit`. It is left out if not."""


class FormatView(BaseModel):
    name: str
    label: str


class AccountView(BaseModel):
    id: str
    tenant: str | None
    name: str
    permissions: list[Permission]
    is_approver: bool
    """Also without `exportgate:approve`, if a policy names the account."""
    scenes: dict[str, SceneView]


@dataclass(frozen=True, kw_only=True)
class CatalogueApi:
    _scenes: Registry
    _grants: Grants
    _policy: Policy
    _is_approver: Callable[[Account], bool]
    _rules: Rules

    def account(self, caller: Caller) -> AccountView:
        """Approvers and auditors meet other people's exports, so they get every scene's labels."""
        account = caller.account
        with self._rules.applied(caller, "catalogue.account", while_suspended=True):
            held = [permission for permission in Permission if account.can(permission)]
            is_approver = self._is_approver(account)
            meets_all = held or is_approver
            met = [scene for scene in self._scenes if meets_all or can_access(account, scene)]
            language = self._rules.language_of(caller)
            scenes = {scene.name: _scene_view(scene, language) for scene in met}
            return AccountView(
                id=account.id,
                tenant=account.tenant,
                name=account.name,
                permissions=held,
                is_approver=is_approver,
                scenes=scenes,
            )

    def scenes(self, caller: Caller) -> list[SceneView]:
        with self._rules.applied(caller, "catalogue.scenes", while_suspended=True):
            language = self._rules.language_of(caller)
            usable = [scene for scene in self._scenes if can_access(caller.account, scene)]
            return [_scene_view(scene, language) for scene in usable]

    def fields(self, caller: Caller, scene: str) -> FieldsView:
        """The fields that the caller's export of the scene would have."""
        with self._rules.applied(caller, "catalogue.fields", scene=scene, while_suspended=True):
            declared = self._scenes[scene]
            granted: Container[str] = ()
            if can_access(caller.account, declared):
                granted = self._grants.of_account(caller.account, declared).roles_by_key
            masked = [field for field in declared.fields if field.masked]
            plain_keys = [field.key for field in masked if field.plain_key in granted]
            language = self._rules.language_of(caller)
            return FieldsView(
                scene=scene,
                fields=field_views(declared, declared.resolve(granted, plain=False), language),
                plain_fields=field_views(declared, plain_keys, language),
                can_omit=declared.optional_columns,
            )

    def formats(self, caller: Caller, scene: str | None = None) -> list[FormatView]:
        """Those that the policy allows and that can be written here. The first is to be suggested.

        Without a scene, they are those of a scene that has no policy of its own.
        """
        with self._rules.applied(caller, "catalogue.formats", scene=scene, while_suspended=True):
            policy = self._policy
            if scene is not None:
                policy = policy.of(self._scenes[scene].name)
            offered = offered_formats(policy, self._rules.settings)
            return [FormatView(name=one.name, label=one.label) for one in offered]


def field_views(scene: Scene, keys: Iterable[str], language: Language) -> list[FieldView]:
    return [FieldView(key=key, label=scene.catalogue[key].label_of(key, language)) for key in keys]


def _scene_view(scene: Scene, language: Language) -> SceneView:
    filters = [_filter_view(name, declared, language) for name, declared in scene.filters.items()]
    return SceneView(scene=scene.name, label=in_language(scene.label, language), filters=filters)


def _filter_view(name: str, declared: Filter, language: Language) -> FilterView:
    choices = [ChoiceView(value=value, label=label) for value, label in declared.options().items()]
    names = declared.names if isinstance(declared, Among) else None
    label = names.label if names else None
    return FilterView(
        name=name,
        label=in_language(label or declared.label or name, language),
        has_names=names is not None,
        type=declared.takes,
        many=declared.many,
        required=declared.required,
        choices=choices or None,
    )
