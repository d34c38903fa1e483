"""Making the plan of an export or a list: the account's access, fields and scope, decided once."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from exportgate.access.grants import Grants, Holdings
from exportgate.access.omission import without_fields
from exportgate.access.visibility import FieldVisibility
from exportgate.clock import Clock
from exportgate.errors import ProblemError, problems, shown
from exportgate.i18n import Language
from exportgate.identity import Account, Identity, asking_host
from exportgate.scenes.attachments import Attachments
from exportgate.scenes.checks.declaration import require_sound_conditions
from exportgate.scenes.context import Context
from exportgate.scenes.host_rows import HostRows
from exportgate.scenes.links import Links
from exportgate.scenes.query.filter_lookup import with_stored_values
from exportgate.scenes.query.ordering import read_order
from exportgate.scenes.query.plan import ExportPlan
from exportgate.scenes.query.query import Query
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import UNSCOPED, Scene
from exportgate.scope import ALL, NONE, Scope, Viewer, any_of
from exportgate.settings import Settings


@dataclass(frozen=True)
class PlannedExport:
    query: Query
    roles_by_key: Mapping[str, set[str]]
    """For each field of the export, the roles that grant just that key."""


@dataclass(frozen=True)
class Planner:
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

    def require_active_owner(self, owner_id: str, tenant: str | None, scene: str) -> None:
        """For a request that is decided or carried out while its owner is not there."""
        with asking_host():
            owner = self.identity.account(owner_id, tenant)
        if not (owner and scene in self.scenes and can_access(owner, self.scenes[scene])):
            raise problems.OWNER_INACTIVE()

    def plan_export(
        self,
        account: Account,
        scene_name: str,
        filters: Mapping[str, object],
        order: Sequence[str],
        *,
        plain: bool,
        omit: Sequence[str] = (),
        language: Language | None = None,
    ) -> PlannedExport:
        """Build the export's query, or refuse. The business database is not read yet."""
        scene = self.scene_for(account, scene_name)
        valid_filters = scene.read_filters(filters)
        holdings = self._holdings(account, scene)
        keys = scene.resolve(holdings.roles_by_key, plain=plain)
        link_base = ""
        has_links = any(isinstance(scene.catalogue[key], Links) for key in keys)
        if has_links and self.attachments:
            link_base = self.attachments.base_url()
        cap = holdings.cap_for(keys)
        limit = self.settings.max_rows if cap is None else min(cap, self.settings.max_rows)
        query = self._query(
            account,
            scene,
            filters=valid_filters,
            roles_by_key=holdings.roles_by_key,
            resolved_fields=keys,
            link_base=link_base,
            row_limit=limit,
            marked=self.settings.marks,
            language=language,
        )
        if plain and query.masked_fields and not query.unmasked_fields:
            needed = ", ".join(field.plain_key for field in query.masked_fields)
            raise problems.PLAIN_FORBIDDEN(keys=needed)
        ordered = query.plan.model_copy(update={"order": read_order(query, order)})
        query = without_fields(Query(scene, ordered), omit)
        exported = query.plan.resolved_fields
        granting = {key: holdings.roles_by_key.get(key, set()) for key in exported}
        return PlannedExport(query, granting)

    def count(
        self, query: Query, filters: Mapping[str, object], connection: sa.Connection
    ) -> tuple[Query, int]:
        """Count the rows. Also return the query with its filters' values and headers resolved.

        Too many rows are refused here, unless the count is guarded. A refusal would reveal
        something about that count, so it may have to wait for an approval.
        """
        query = with_stored_values(query, filters, connection)
        if query.plan.probing:
            row_count = query.count(connection, self.settings.max_rows)
        else:
            row_count = query.count(connection, query.plan.row_limit)
            require_within_limit(row_count, query.plan.row_limit, self.settings)
        return query.measured(connection), row_count

    def view(self, account: Account, scene_name: str, filters: Mapping[str, object]) -> Query:
        """Build the query of a list page.

        A list needs no step-up or approval, so it has no plain or sensitive values.
        """
        scene = self.scene_for(account, scene_name)
        if scene.list_shows_all_fields:
            return self.view_of_all_fields(account, scene, filters)
        roles_by_key: dict[str, set[str]] = {}
        for key, roles in self._holdings(account, scene).roles_by_key.items():
            roles_by_key.setdefault(scene.catalogue[key].key, set()).update(roles)
        return self._view(account, scene, filters, roles_by_key)

    def view_of_all_fields(
        self, account: Account, scene: Scene, filters: Mapping[str, object]
    ) -> Query:
        """Like `view`, as if each of the account's roles granted every field."""
        roles_by_key = {field.key: set(account.roles) for field in scene.fields}
        return self._view(account, scene, filters, roles_by_key)

    def _view(
        self,
        account: Account,
        scene: Scene,
        filters: Mapping[str, object],
        roles_by_key: Mapping[str, set[str]],
    ) -> Query:
        link_base = ""
        with suppress(ProblemError):  # On a page of the same site, a relative link works too.
            link_base = self.attachments.base_url() if self.attachments else ""
        return self._query(
            account,
            scene,
            filters=scene.read_filters(filters),
            roles_by_key=roles_by_key,
            resolved_fields=scene.resolve(roles_by_key),
            on_screen=True,
            link_base=link_base,
            row_limit=self.settings.max_rows,
        )

    def _holdings(self, account: Account, scene: Scene) -> Holdings:
        holdings = self.grants.of_account(account, scene)
        if not holdings.roles_by_key:
            raise problems.NO_FIELDS()
        return holdings

    def _query(
        self,
        account: Account,
        scene: Scene,
        *,
        filters: dict[str, Any],
        roles_by_key: Mapping[str, set[str]],
        resolved_fields: tuple[str, ...],
        link_base: str,
        row_limit: int,
        on_screen: bool = False,
        marked: bool = False,
        language: Language | None = None,
    ) -> Query:
        context = Context(account.viewer, self.clock(), self.settings.timezone)
        scopes = self._scopes(account, scene, roles_by_key)
        visibility = FieldVisibility(scene, context, by_key=scopes, on_screen=on_screen)
        require_sound_conditions(scene, filters, context)
        filtered = visibility.filtered_fields(filters)
        plan = ExportPlan(
            scene=scene.name,
            declaration=self.scenes.digests[scene.name],
            viewer=context.viewer,
            as_of=context.as_of,
            timezone=context.timezone,
            language=self._language_for(scene, language),
            filters=filters,
            host_rows=host_rows_of(scene, context.viewer, filters),
            scope=visibility.rows,
            blank_fields=visibility.blank_fields,
            field_scopes=visibility.field_scopes(),
            filter_scope=visibility.where_plain(filtered),
            probing=any(field.masked or field.sensitive for field in filtered),
            masked_filters=tuple(field.key for field in filtered if field.masked),
            resolved_fields=resolved_fields,
            link_base=link_base,
            row_limit=row_limit,
            on_screen=on_screen,
            marked=marked,
        )
        return Query(scene, plan)

    def _language_for(self, scene: Scene, requested: Language | None) -> Language:
        """A scene in one language keeps the deployment's, so that its files do not mix two."""
        if requested and scene.is_translated:
            return requested
        return self.settings.language

    def _scopes(
        self, account: Account, scene: Scene, roles_by_key: Mapping[str, set[str]]
    ) -> dict[str, Scope]:
        """Find, for each granted key, the rows of the roles that grant it.

        A role that grants nothing adds no rows.
        """
        if scene.scope is UNSCOPED:
            return dict.fromkeys(roles_by_key, ALL)
        with asking_host():
            answer = self.identity.scope(account, scene.name)
            if isinstance(answer, Scope):
                return dict.fromkeys(roles_by_key, answer)
            by_role = {str(role): scope for role, scope in answer.items()}
            if not all(isinstance(scope, Scope) for scope in by_role.values()):
                raise TypeError("Identity.scope must give a Scope, or one for each role.")
        scopes = {}
        for key, roles in roles_by_key.items():
            # A super admin has every key through no role, so the rows of all roles count.
            role_ids = sorted(by_role if account.super_admin else roles)
            scopes[key] = any_of(by_role.get(role, NONE) for role in role_ids)
        return scopes


def host_rows_of(scene: Scene, viewer: Viewer, filters: Mapping[str, Any]) -> HostRows | None:
    return scene.host_rows(viewer, filters) if scene.host_rows else None


def require_within_limit(row_count: int, limit: int, settings: Settings) -> None:
    if row_count > limit:
        problem = problems.OVER_CAP if limit < settings.max_rows else problems.TOO_MANY_ROWS
        raise problem(limit=limit)


def can_access(account: Account, scene: Scene) -> bool:
    return account.can(scene.permission) and scene.serves_tenant(account.tenant)
