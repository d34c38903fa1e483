"""How far an account's granted keys reach: which rows it gets, and in which of them each value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exportgate.errors import problems, shown
from exportgate.scenes.context import Context
from exportgate.scenes.fields import Field
from exportgate.scenes.reveals import revealed_by_filter
from exportgate.scenes.scene import Scene
from exportgate.scope import ALL, Scope, all_of, any_of


@dataclass(frozen=True)
class Reach:
    scene: Scene
    context: Context
    by_key: Mapping[str, Scope]
    on_screen: bool

    @cached_property
    def rows(self) -> Scope:
        return any_of(self.by_key.values())

    @cached_property
    def blank_fields(self) -> tuple[str, ...]:
        def is_blank(field: Field) -> bool:
            hidden = field.visible_to is not None and not field.visible_to(self.context.viewer)
            return hidden or (self.on_screen and field.sensitive)

        return tuple(field.key for field in self.scene.fields if is_blank(field))

    def field_scopes(self) -> dict[str, Scope]:
        """Where each field has any value, and by its `.full` key where that is plain; unless it is in every row."""
        scopes = {}
        for field in self.scene.fields:
            if held := [self.by_key[key] for key in field.grantable if key in self.by_key]:
                scopes[field.key] = any_of(held)
                scopes[field.plain_key] = self.by_key.get(field.plain_key, self.rows) if field.masked else any_of(held)
        return {key: scope for key, scope in scopes.items() if scope != self.rows}

    def filtered_fields(self, filters: Mapping[str, Any]) -> list[Field]:
        """The guarded fields that the filters read. Each needs its plain value."""
        if not any(field.guarded for field in self.scene.fields):
            return []
        found = []
        for name, value in filters.items():
            for field in revealed_by_filter(self.scene, name, value, self.context):
                if not field.guarded:
                    continue
                if field.key in self.blank_fields or field.plain_key not in self.by_key:
                    raise problems.FILTER_FORBIDDEN(filter=shown(name), field=field.label)
                found.append(field)
        return found

    def where_plain(self, fields: Iterable[Field]) -> Scope:
        scopes = (self.by_key[field.plain_key] for field in fields)
        return all_of([ALL, *(scope for scope in scopes if scope != self.rows)])
