"""Taking the Snapshot: the live account's access, fields and scope, decided once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from exportgate.access.grants import Grants
from exportgate.clock import Clock
from exportgate.errors import problems, shown
from exportgate.identity import Account, Identity, asking_host
from exportgate.scenes.attachments import Attachments
from exportgate.scenes.context import Context
from exportgate.scenes.links import Links
from exportgate.scenes.query import Query
from exportgate.scenes.registry import Registry
from exportgate.scenes.reveals import revealed_by
from exportgate.scenes.scene import UNSCOPED, Scene
from exportgate.scenes.snapshot import Snapshot
from exportgate.scope import ALL, NONE, Scope, any_of
from exportgate.settings import Settings


@dataclass(frozen=True)
class Admitted:
    snapshot: Snapshot
    row_count: int


@dataclass(frozen=True)
class Admission:
    scenes: Registry
    grants: Grants
    identity: Identity
    attachments: Attachments | None
    settings: Settings
    clock: Clock

    def scene_for(self, account: Account, name: str) -> Scene:
        scene = self.scenes[name]
        if not can_access(account, scene):
            raise problems.SCENE_FORBIDDEN(scene=shown(name))
        return scene

    def admit(self, account: Account, scene_name: str, filters: Mapping[str, object]) -> Admitted:
        """Everything that can be refused without the business database is refused before that is asked."""
        scene = self.scene_for(account, scene_name)
        clean = scene.read_filters(filters)
        granting = self.grants.of_account(account, scene)
        if not granting:
            raise problems.NO_FIELDS()
        linked = any(isinstance(scene.catalogue[key], Links) for key in granting)
        link_base = self.attachments.base_url() if linked and self.attachments else ""
        query = self._query(account, scene, clean, granting, link_base=link_base)
        with query.reading() as connection:
            row_count = query.count(connection)
            if row_count > query.snapshot.row_limit:
                raise problems.TOO_MANY_ROWS(limit=query.snapshot.row_limit)
            return Admitted(query.measured(connection).snapshot, row_count)

    def view(self, account: Account, scene_name: str, filters: Mapping[str, object]) -> Query:
        """The query of a list page: the export's, as if each of the account's roles granted every field."""
        scene = self.scene_for(account, scene_name)
        granting = {key: set(account.roles) for key in scene.catalogue}
        return self._query(account, scene, scene.read_filters(filters), granting, on_screen=True)

    def _query(
        self, account: Account, scene: Scene, filters: dict[str, Any], granting: Mapping[str, set[str]], **more: Any
    ) -> Query:
        viewer, context = account.viewer, Context(account.viewer, self.clock(), self.settings.timezone)
        blank = [key for key, field in scene.catalogue.items() if field.visible_to and not field.visible_to(viewer)]
        for name, value in filters.items() if blank else ():
            for key in revealed_by(scene, name, value, context).intersection(blank):
                raise problems.FILTER_FORBIDDEN(filter=shown(name), field=scene.catalogue[key].label)
        scopes = self._scopes(account, scene, granting)
        rows = any_of(scopes.values())
        snapshot = Snapshot(
            scene=scene.name,
            declaration=self.scenes.digests[scene.name],
            viewer=viewer,
            as_of=context.as_of,
            timezone=context.timezone,
            language=self.settings.language,
            filters=filters,
            scope=rows,
            row_limit=self.settings.max_rows,
            resolved_fields=tuple(granting),
            blank_fields=tuple(key for key in granting if key in blank),
            field_scopes={key: scope for key, scope in scopes.items() if scope != rows},
            **more,
        )
        return Query(scene, snapshot)

    def _scopes(self, account: Account, scene: Scene, granting: Mapping[str, set[str]]) -> dict[str, Scope]:
        """The rows in which each field has values. A role that grants no field adds no rows."""
        if scene.scope is UNSCOPED:
            return dict.fromkeys(granting, ALL)
        with asking_host():
            answer = self.identity.scope(account, scene.name)
            if isinstance(answer, Scope):
                return dict.fromkeys(granting, answer)
            by_role = {str(role): scope for role, scope in answer.items()}
            if not all(isinstance(scope, Scope) for scope in by_role.values()):
                raise TypeError("Identity.scope must give a Scope, or one for each role.")
        return {
            key: any_of(by_role.get(role, NONE) for role in sorted(by_role if account.super_admin else roles))
            for key, roles in granting.items()
        }


def can_access(account: Account, scene: Scene) -> bool:
    return account.can(scene.permission) and scene.serves_tenant(account.tenant)
