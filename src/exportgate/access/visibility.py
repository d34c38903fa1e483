"""Field visibility: which rows an account gets, and in which of them it gets each value."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from exportgate.errors import problems, shown
from exportgate.scenes.context import Context
from exportgate.scenes.fields import Field
from exportgate.scenes.reveals import fields_needed_for_filter, revealed_by_filter
from exportgate.scenes.scene import Scene
from exportgate.scope import ALL, Scope, all_of, any_of


@dataclass(frozen=True)
class FieldVisibility:
    scene: Scene
    context: Context
    by_key: Mapping[str, Scope]
    """For each granted key, the rows of the roles that grant it."""
    on_screen: bool
    """True for a list page, and False for a file."""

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
        """Find the rows in which each field has a value, and by its `.full` key a plain value.

        A key that holds in every row is left out.
        """
        scopes = {}
        for field in self.scene.fields:
            granted = [self.by_key[key] for key in field.grantable if key in self.by_key]
            if not granted:
                continue
            scopes[field.key] = any_of(granted)
            if field.masked:
                scopes[field.plain_key] = self.by_key.get(field.plain_key, self.rows)
            else:
                scopes[field.plain_key] = scopes[field.key]
        return {key: scope for key, scope in scopes.items() if scope != self.rows}

    def filtered_fields(self, filters: Mapping[str, Any]) -> list[Field]:
        """List the fields that the filters could reveal.

        The request is refused unless the account has the plain value of each.
        """
        found: list[Field] = []
        for name, value in filters.items():
            for field in self._protected_fields_behind(name, value):
                if not self._has_plain_value(field):
                    raise problems.FILTER_FORBIDDEN(filter=shown(name), field=field.label)
                found.append(field)
        return list(dict.fromkeys(found))

    def where_plain(self, fields: Iterable[Field]) -> Scope:
        """Find the rows in which the account has the plain value of all these fields."""
        scopes = [self.by_key[field.plain_key] for field in fields]
        narrower = [scope for scope in scopes if scope != self.rows]
        return all_of([ALL, *narrower])  # `all_of` gives no rows for an empty list.

    def _protected_fields_behind(self, name: str, value: Any) -> list[Field]:
        """List the protected fields that one filter reads.

        Guarded fields are always protected. The others are, unless the scene's list shows them to
        everyone.
        """
        scene = self.scene
        fields = []
        if any(field.guarded for field in scene.fields):
            revealed = revealed_by_filter(scene, name, value, self.context)
            fields = [field for field in revealed if field.guarded]
        if not scene.list_shows_all_fields and not self._has_every_value:
            unguarded = [field for field in scene.fields if not field.guarded]
            granted = [field for field in unguarded if field.key in self.by_key]
            # Two fields may show the same column. Prefer the one that is granted in every row,
            # because it does not narrow the result.
            granted.sort(key=lambda field: self.by_key[field.key] != self.rows)
            needed = fields_needed_for_filter(scene, name, value, self.context, granted)
            fields += [field for field in needed if not field.guarded]
        return fields

    def _has_plain_value(self, field: Field) -> bool:
        return field.plain_key in self.by_key and field.key not in self.blank_fields

    @cached_property
    def _has_every_value(self) -> bool:
        """Whether the account has every unguarded field, in all of its rows."""
        return all(
            self.by_key.get(field.key) == self.rows
            for field in self.scene.fields
            if not field.guarded
        )
