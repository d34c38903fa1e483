"""Taking the Snapshot: the live account's access, fields and scope, decided once."""

from collections.abc import Mapping
from dataclasses import dataclass

from exportgate.access.grants import Grants
from exportgate.clock import Clock
from exportgate.errors import problems, shown
from exportgate.identity import Account, Identity, asking_host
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


class Admission:
    def __init__(self, scenes: Registry, grants: Grants, identity: Identity, settings: Settings, clock: Clock) -> None:
        self._scenes = scenes
        self._grants = grants
        self._identity = identity
        self._settings = settings
        self._clock = clock

    def scene_for(self, account: Account, name: str) -> Scene:
        scene = self._scenes[name]
        if not can_access(account, scene):
            raise problems.SCENE_FORBIDDEN(scene=shown(name))
        return scene

    def admit(self, account: Account, scene_name: str, filters: Mapping[str, object]) -> Admitted:
        """Everything that can be refused without the business database is refused before that is asked."""
        query = self.query(account, scene_name, filters)
        with query.reading() as connection:
            row_count = query.count(connection)
            if row_count > query.snapshot.row_limit:
                raise problems.TOO_MANY_ROWS(limit=query.snapshot.row_limit)
            slots = query.count_slots(connection)
        headers = tuple(column.header for field in query.fields for column in field.columns(slots.get(field.key, 1)))
        return Admitted(query.snapshot.model_copy(update={"slots": slots, "resolved_headers": headers}), row_count)

    def query(self, account: Account, scene_name: str, filters: Mapping[str, object]) -> Query:
        scene = self.scene_for(account, scene_name)
        clean = scene.read_filters(filters)
        granting = self._grants.of_account(account, scene)
        if not granting:
            raise problems.NO_FIELDS()
        viewer = account.viewer
        blank = [key for key, field in scene.catalogue.items() if field.visible_to and not field.visible_to(viewer)]
        for name in clean:
            for key in revealed_by(scene, name).intersection(blank):
                raise problems.FILTER_FORBIDDEN(filter=shown(name), field=scene.catalogue[key].label)
        scopes = self._scopes(account, scene, granting)
        rows = any_of(scopes.values())
        snapshot = Snapshot(
            scene=scene.name,
            declaration=self._scenes.digests[scene.name],
            viewer=viewer,
            as_of=self._clock(),
            timezone=self._settings.timezone,
            filters=clean,
            scope=rows,
            row_limit=self._settings.max_rows,
            resolved_fields=tuple(granting),
            blank_fields=tuple(key for key in granting if key in blank),
            field_scopes={key: scope for key, scope in scopes.items() if scope != rows},
        )
        return Query(scene, snapshot)

    def _scopes(self, account: Account, scene: Scene, granting: Mapping[str, set[str]]) -> dict[str, Scope]:
        """The rows in which each field has values. A role that grants no field adds no rows."""
        if scene.scope is UNSCOPED:
            return dict.fromkeys(granting, ALL)
        with asking_host():
            answer = self._identity.scope(account, scene.name)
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
