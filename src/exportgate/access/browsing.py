"""A scene's rows as a host's own list page shows them: the same filters and scope as the export, a page at a time.

Grants decide what may be taken away, not what may be looked at, so a list has every field that its viewer can see.
The engine serves no list by itself; a host adds the ones that it wants.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.access.admission import Admission
from exportgate.audit.events import Actor, ListRead
from exportgate.audit.log import AuditLog
from exportgate.errors import ProblemError, Words, problems
from exportgate.identity import Account, Caller
from exportgate.keys import Keys
from exportgate.scenes.fields import Group
from exportgate.scenes.links import Links
from exportgate.scenes.paging import RowPage, read_page
from exportgate.scenes.row_keys import having_keys, key_columns, same_key
from exportgate.state import State

_BAD_CURSOR = Words("'cursor' must be the `next` of this list's previous page", "'cursor' 应取本列表上一页的 next")


@dataclass(frozen=True)
class Listing:
    """Each item has the row's key as `id`, and each field's text by its key. A group is a list of its slots."""

    items: list[dict[str, Any]]
    next: str | None
    total: int
    columns: list[dict[str, Any]]


@dataclass(frozen=True)
class Browsing:
    admission: Admission
    state: State
    log: AuditLog
    keys: Keys

    def page(
        self, caller: Caller, scene: str, filters: Mapping[str, object], cursor: str | None, limit: int
    ) -> Listing:
        """It is on record, and so under the limit on events: paging through a list is no quiet way round an export."""
        listing = self._page(caller.account, scene, filters, cursor, limit)
        given = self.admission.scenes[scene].without_paging(filters)
        with self.state.writing() as connection:
            self.log.append(
                connection, Actor.of(caller), ListRead(scene=scene, filters=given, row_count=len(listing.items))
            )
        return listing

    def _page(
        self, account: Account, scene: str, filters: Mapping[str, object], cursor: str | None, limit: int
    ) -> Listing:
        query = self.admission.view(account, scene, filters)
        purpose = f"list cursor/{query.snapshot.declaration}"
        place = self.keys.decrypt(purpose, cursor) if cursor else "null"
        if place is None:
            raise problems.INVALID_REQUEST(faults=_BAD_CURSOR)
        columns = [{"key": one.key, "label": one.label, "links": isinstance(one, Links)} for one in query.fields]

        def read(connection: sa.Connection) -> tuple[int, RowPage | None]:
            return query.count(connection), read_page(query, connection, json.loads(place), limit)

        total, page = query.read(read)
        if page is None:
            return Listing([], None, total, columns)
        next_cursor = self.keys.encrypt(purpose, json.dumps(page.next_after)) if page.next_after else None
        return Listing(list(_items(page)), next_cursor, total, columns)

    def can_see(self, account: Account, scene: str, key: Sequence[int | str], field: str | None = None) -> bool:
        """Whether the account's list of the scene has this row now, with a value in this field."""
        try:
            query = self.admission.view(account, scene, {})
        except ProblemError as refusal:
            if refusal.problem.status != HTTPStatus.FORBIDDEN:
                raise
            return False
        if field is not None and (field in query.snapshot.blank_fields or field not in query.scene.catalogue):
            return False
        keys = pl.DataFrame([[str(part) for part in key]], query.shape.key_names, orient="row")
        statement = query.select(*key_columns(query)).where(having_keys(query, keys))
        found = query.read(lambda connection: connection.execute(statement).all())
        return any(same_key(query.scene, row, keys.row(0)) for row in found)


def _items(page: RowPage) -> Iterator[dict[str, Any]]:
    for key, row in zip(page.rows.keys.rows(), page.rows.cells.rows(), strict=True):
        item: dict[str, Any] = {"id": ":".join(part or "" for part in key)}  # A report's key may be null.
        cells = iter(row)
        for field in page.query.fields:
            if isinstance(field, Group):
                slots = range(page.query.snapshot.slots[field.key])
                item[field.key] = [{member.key: next(cells) for member in field.fields} for _ in slots]
            else:
                item[field.key] = next(cells)
        yield item
