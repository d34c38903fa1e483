"""Taking the Snapshot: the live account's access, fields and scope, decided once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from exportgate.access.caps import Caps
from exportgate.access.grants import Grants
from exportgate.access.reach import Reach
from exportgate.clock import Clock
from exportgate.errors import ProblemError, problems, shown
from exportgate.identity import Account, Identity, asking_host
from exportgate.scenes.attachments import Attachments
from exportgate.scenes.context import Context
from exportgate.scenes.links import Links
from exportgate.scenes.ordering import read_order
from exportgate.scenes.query import Query
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import UNSCOPED, Scene
from exportgate.scenes.snapshot import Snapshot
from exportgate.scope import ALL, NONE, Scope, any_of
from exportgate.settings import Settings


@dataclass(frozen=True)
class Admission:
    scenes: Registry
    grants: Grants
    caps: Caps
    identity: Identity
    attachments: Attachments | None
    settings: Settings
    clock: Clock

    def scene_for(self, account: Account, name: str) -> Scene:
        scene = self.scenes[name]
        if not can_access(account, scene):
            raise problems.SCENE_FORBIDDEN(scene=shown(name))
        return scene

    def admit(self, account: Account, scene_name: str, filters: Mapping[str, object], order: Sequence[str]) -> Query:
        """The export's query, or a refusal. The business database is not asked yet."""
        scene = self.scene_for(account, scene_name)
        clean = scene.read_filters(filters)
        granting = self.grants.of_account(account, scene)
        if not granting:
            raise problems.NO_FIELDS()
        linked = any(isinstance(scene.catalogue[key], Links) for key in granting)
        link_base = self.attachments.base_url() if linked and self.attachments else ""
        cap = self.caps.largest(account, set().union(*granting.values()), scene.name)
        limit = min(self.settings.max_rows, self.settings.max_rows if cap is None else cap)
        query = self._query(
            account, scene, clean, granting, link_base=link_base, row_limit=limit, marked=self.settings.marks
        )
        return Query(scene, query.snapshot.model_copy(update={"order": read_order(query, order)}))

    def count(self, query: Query, connection: sa.Connection) -> tuple[Query, int]:
        """The query with its headers known, and its number of rows."""
        limit = query.snapshot.row_limit
        if (row_count := query.count(connection)) > limit:
            raise (problems.OVER_CAP if limit < self.settings.max_rows else problems.TOO_MANY_ROWS)(limit=limit)
        return query.measured(connection), row_count

    def view(self, account: Account, scene_name: str, filters: Mapping[str, object]) -> Query:
        """The query of a list page: the export's, as if each of the account's roles granted every field.

        No guard stands before a list, so there masked fields are always masked, and sensitive ones blank.
        """
        scene = self.scene_for(account, scene_name)
        granting = {field.key: set(account.roles) for field in scene.fields}
        clean = scene.read_filters(filters)
        link_base = ""
        with suppress(ProblemError):  # On a page of the same site, a relative link serves too.
            link_base = self.attachments.base_url() if self.attachments else ""
        limit = self.settings.max_rows
        return self._query(account, scene, clean, granting, on_screen=True, link_base=link_base, row_limit=limit)

    def _query(
        self, account: Account, scene: Scene, filters: dict[str, Any], granting: Mapping[str, set[str]], **more: Any
    ) -> Query:
        context = Context(account.viewer, self.clock(), self.settings.timezone)
        reach = Reach(scene, context, self._scopes(account, scene, granting), on_screen="on_screen" in more)
        filtered = reach.filtered_fields(filters)
        snapshot = Snapshot(
            scene=scene.name,
            declaration=self.scenes.digests[scene.name],
            viewer=context.viewer,
            as_of=context.as_of,
            timezone=context.timezone,
            language=self.settings.language,
            filters=filters,
            scope=reach.rows,
            resolved_fields=scene.resolve(granting),
            blank_fields=reach.blank_fields,
            field_scopes=reach.field_scopes(),
            filter_scope=reach.where_plain(filtered),
            probing=any(field.masked or field.sensitive for field in filtered),
            **more,
        )
        return Query(scene, snapshot)

    def _scopes(self, account: Account, scene: Scene, granting: Mapping[str, set[str]]) -> dict[str, Scope]:
        """For each granted key, the rows of the roles that grant it. A role that grants nothing adds no rows."""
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
