"""A scene's rows as a host's own list page shows them: the same filters and scope as the export, a page at a time.

A list has the fields that its viewer is granted, unless the scene says that it shows all. Its rows
count towards a budget. The engine serves no list by itself; a host adds the ones that it wants.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.access.list_usage import ListUsage
from exportgate.access.planner import Planner
from exportgate.access.policy import Policy
from exportgate.audit.events import Actor, ListRead
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import ProblemError, problems
from exportgate.i18n import Message
from exportgate.identity import Account, Caller
from exportgate.keys import Keys
from exportgate.scenes.fields import Group
from exportgate.scenes.links import Links
from exportgate.scenes.query.filter_lookup import with_stored_values
from exportgate.scenes.query.paging import RowPage, read_page
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.row_keys import having_keys, key_columns, same_key
from exportgate.scenes.reveals import fields_sharing_a_column, has_neutral_key
from exportgate.state import State


@dataclass(frozen=True)
class Listing:
    """Each item has the row's key as `id`, and each field's text by its key. A group is a list of its slots."""

    items: list[dict[str, Any]]
    next: str | None
    total: int
    columns: list[dict[str, Any]]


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
    ) -> Listing:
        """The page is on record, and its rows are taken from the account's budget, before it is given out."""
        account = caller.account
        query = self.planner.view(account, scene, filters)
        usage = ListUsage(account.tenant, account.id)
        budget = self.policy.of(scene).list_rows
        with self.state.reading() as connection:  # Past the budget, not even a count is given.
            usage.require_room(connection, scene, 1, budget, self.clock())
        listing = self._page(query, filters, cursor, limit)
        event = ListRead(
            scene=scene, filters=query.scene.without_paging(filters), row_count=len(listing.items)
        )
        with self.state.writing() as connection:
            usage.spend(connection, scene, len(listing.items), budget, self.clock())
            self.log.append(connection, Actor.of(caller), event)
        return listing

    def _page(
        self, query: Query, filters: Mapping[str, object], cursor: str | None, limit: int
    ) -> Listing:
        purpose = f"list cursor/{query.plan.declaration}"
        place = self.keys.decrypt(purpose, cursor) if cursor else "null"
        if place is None:
            raise problems.INVALID_REQUEST(faults=Message("request.bad_cursor"))
        columns = [
            {"key": one.key, "label": one.label, "links": isinstance(one, Links)}
            for one in query.fields
        ]

        def read(connection: sa.Connection) -> tuple[int, RowPage | None]:
            settled = with_stored_values(query, filters, connection)
            total = settled.count(connection, settled.plan.row_limit)
            return total, read_page(settled, connection, json.loads(place), limit)

        total, page = query.read(read)
        if page is None:
            return Listing([], None, total, columns)
        next_cursor = (
            self.keys.encrypt(purpose, json.dumps(page.next_after)) if page.next_after else None
        )
        return Listing(list(_items(page)), next_cursor, total, columns)

    def can_see(
        self, account: Account, scene: str, key: Sequence[int | str], field: str | None = None
    ) -> bool:
        """Whether the account's list of the scene has this row now, with a value in this field. Grants play no part."""
        try:
            query = self.planner.view_of_all_fields(
                account, self.planner.scene_for(account, scene), {}
            )
        except ProblemError as refusal:
            if refusal.problem.status != HTTPStatus.FORBIDDEN:
                raise
            return False
        if field is not None and (
            field in query.plan.blank_fields or field not in query.scene.catalogue
        ):
            return False
        keys = pl.DataFrame([[str(part) for part in key]], query.shape.key_names, orient="row")
        statement = query.select(*key_columns(query)).where(having_keys(query, keys))
        found = query.read(lambda connection: connection.execute(statement).all())
        return any(same_key(query.scene, row, keys.row(0)) for row in found)


def _items(page: RowPage) -> Iterator[dict[str, Any]]:
    shows_key = _may_show_key(page.query)
    for key, row in zip(page.rows.keys.rows(), page.rows.cells.rows(), strict=True):
        item: dict[str, Any] = {"id": ":".join(part or "" for part in key) if shows_key else None}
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
    """A key that may tell something is shown only if the fields with its values are, in every row."""
    if has_neutral_key(query.scene) or query.scene.list_shows_all_fields:
        return True
    behind = [
        field for part in query.key_parts for field in fields_sharing_a_column(query.scene, part)
    ]
    return all(
        field in query.plain_fields and field.key not in query.plan.field_scopes for field in behind
    )
