"""A scene's rows for a host's own list page, one page at a time.

A list has the same filters and scope as the export. It has the fields that its viewer is granted,
unless the scene says that it shows all. Its rows count towards a budget. The engine serves no list
by itself. A host adds the ones that it wants.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.access.list_usage import ListUsage
from exportgate.access.options import MAX_OPTIONS, Option, Options, read_options
from exportgate.access.planner import Planner
from exportgate.access.policy import Policy
from exportgate.access.selection import Selection, id_of, selection_of
from exportgate.access.suspensions import refuse_if_suspended
from exportgate.audit.events import Actor, ListRead, OptionsRead
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import ProblemError, problems
from exportgate.i18n import Language, Message
from exportgate.identity import Account, Caller
from exportgate.keys import Keys
from exportgate.scenes import filter_values
from exportgate.scenes.fields import Group
from exportgate.scenes.links import Links
from exportgate.scenes.query.filter_lookup import with_stored_values
from exportgate.scenes.query.options import NamedFilter, named_filters
from exportgate.scenes.query.paging import RowPage, read_page
from exportgate.scenes.query.plan import ExportPlan
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.row_keys import having_keys, key_columns, same_key
from exportgate.scenes.reveals import fields_sharing_a_column, has_neutral_key
from exportgate.state import State


@dataclass(frozen=True)
class Listing:
    """One page of a list.

    Each item has the row's key as `id`, and each field's text by its key. A group is a list of its
    slots. `selection` is None if these rows cannot be picked for an export.
    """

    items: list[dict[str, Any]]
    next: str | None
    total: int
    columns: list[dict[str, Any]]
    selection: Selection | None = None


@dataclass(frozen=True, kw_only=True)
class Lists:
    planner: Planner
    state: State
    log: AuditLog
    keys: Keys
    policy: Policy
    clock: Clock

    def page(
        self,
        caller: Caller,
        scene: str,
        filters: Mapping[str, object],
        cursor: str | None,
        limit: int,
        language: Language,
    ) -> Listing:
        """Read a page. Before it is returned, it is audited and taken from the account's budget."""
        query = self.planner.view(caller.account, scene, filters)
        self._require_room(caller.account, scene)
        listing = self._page(query, filters, cursor, limit, language)
        event = ListRead(
            scene=scene, filters=query.scene.without_paging(filters), row_count=len(listing.items)
        )
        self._spend(caller, event)
        return listing

    def options(
        self, caller: Caller, scene: str, key: str, search: str, values: list[object] | None
    ) -> Options:
        """Read a filter's named options. Each counts as a row of the list."""
        named = named_filters(self.planner.scene_for(caller.account, scene))
        if key not in named:
            known = ", ".join(named) or "-"
            raise problems.INVALID_REQUEST(faults=Message("request.no_names", known=known))
        query = self.planner.view(caller.account, scene, filters={})
        ids = None if values is None else named[key].read_ids(values)
        return self._options(caller, query, named[key], filter_values.text(key, search), ids)

    def names_in(self, caller: Caller, plan: ExportPlan) -> dict[str, list[Option]]:
        """Name the first ids of each filter in someone else's plan, as they would see them."""
        scenes = self.planner.scenes
        if scenes.digests.get(plan.scene) != plan.declaration:
            return {}
        # With the other filters, a missing name would tell what a guarded filter matches.
        query = Query(scenes[plan.scene], plan.model_copy(update={"filters": {}}))
        names = {}
        for key, named in named_filters(query.scene).items():
            if key in plan.filters:
                ids = named.ids_in(plan.filters[key])[:MAX_OPTIONS]
                names[key] = self._options(caller, query, named, search="", ids=ids).items
        return names

    def _options(
        self, caller: Caller, query: Query, named: NamedFilter, search: str, ids: list[Any] | None
    ) -> Options:
        scene = query.scene.name
        self._require_room(caller.account, scene)
        options = read_options(query, named, search=search, ids=ids)
        asked = ids or search
        event = OptionsRead(
            scene=scene,
            filters={named.key: asked} if asked else {},
            row_count=len(options.items),
            options_of=named.key,
        )
        self._spend(caller, event)
        return options

    def _require_room(self, account: Account, scene: str) -> None:
        """Past the budget, not even a count is given."""
        usage = ListUsage(account.tenant, account.id)
        budget = self.policy.of(scene).list_rows
        with self.state.reading() as connection:
            refuse_if_suspended(connection, self.keys, account)
            usage.require_room(connection, scene, rows=1, budget=budget, now=self.clock())

    def _spend(self, caller: Caller, event: ListRead) -> None:
        usage = ListUsage(caller.account.tenant, caller.account.id)
        budget = self.policy.of(event.scene).list_rows
        with self.state.writing() as connection:
            usage.spend(connection, event.scene, event.row_count, budget=budget, now=self.clock())
            self.log.append(connection, Actor.of(caller), event)

    def _page(
        self,
        query: Query,
        filters: Mapping[str, object],
        cursor: str | None,
        limit: int,
        language: Language,
    ) -> Listing:
        # With the digest in its purpose, a cursor is valid only while the scene is unchanged.
        purpose = f"list cursor/{query.plan.declaration}"
        after = self._decode_cursor(purpose, cursor)
        columns = [
            {
                "key": one.key,
                "label": one.label_of(one.key, language),
                "links": isinstance(one, Links),
            }
            for one in query.fields
        ]

        def read(connection: sa.Connection) -> tuple[int, RowPage | None, Selection | None]:
            resolved = with_stored_values(query, filters, connection)
            total = resolved.count(connection, resolved.plan.row_limit)
            page = read_page(resolved, connection, after, limit)
            selection = None
            if page is not None and _may_show_key(resolved):
                selection = selection_of(resolved, page.rows.keys.rows(), connection)
            return total, page, selection

        total, page, selection = query.read(read)
        if page is None:
            return Listing(items=[], next=None, total=total, columns=columns)
        next_cursor = None
        if page.next_after:
            next_cursor = self.keys.encrypt(purpose, json.dumps(page.next_after))
        items = list(_items(page))
        return Listing(
            items=items, next=next_cursor, total=total, columns=columns, selection=selection
        )

    def _decode_cursor(self, purpose: str, cursor: str | None) -> Any:
        """Return the position after which the page starts, or None for the first page."""
        if not cursor:
            return None
        position = self.keys.decrypt(purpose, cursor)
        if position is None:
            raise problems.INVALID_REQUEST(faults=Message("request.bad_cursor"))
        return json.loads(position)

    def can_see(
        self, account: Account, scene: str, key: Sequence[int | str], field: str | None = None
    ) -> bool:
        """Whether the account's list of the scene has this row now, with a value in this field.

        Grants play no part.
        """
        try:
            declared = self.planner.scene_for(account, scene)
            query = self.planner.view_of_all_fields(account, declared, filters={})
        except ProblemError as refusal:
            if refusal.problem.status != HTTPStatus.FORBIDDEN:
                raise
            return False
        if field in query.plan.blank_fields:
            return False
        if field is not None and field not in query.scene.catalogue:
            return False
        keys = pl.DataFrame([[str(part) for part in key]], query.shape.key_names, orient="row")
        statement = query.select(*key_columns(query)).where(having_keys(query, keys))
        found = query.read(lambda connection: connection.execute(statement).all())
        return any(same_key(query.scene, row, keys.row(0)) for row in found)


def _items(page: RowPage) -> Iterator[dict[str, Any]]:
    shows_key = _may_show_key(page.query)
    for key, row in zip(page.rows.keys.rows(), page.rows.cells.rows(), strict=True):
        item: dict[str, Any] = {"id": None}
        if shows_key:
            item["id"] = id_of(key)
        cells = iter(row)
        for field in page.query.fields:
            if isinstance(field, Group):
                slots = range(page.query.plan.slots[field.key])
                item[field.key] = [
                    {member.key: next(cells) for member in field.fields} for _ in slots
                ]
            else:
                item[field.key] = next(cells)
        yield item


def _may_show_key(query: Query) -> bool:
    """Whether the list may show the rows' keys.

    A key may reveal the values of fields. It is shown only if those fields are, in every row.
    """
    if has_neutral_key(query.scene) or query.scene.list_shows_all_fields:
        return True
    for part in query.key_parts:
        for field in fields_sharing_a_column(query.scene, part):
            if field not in query.plain_fields or field.key in query.plan.field_scopes:
                return False
    return True
