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

from exportgate.access.admission import Admission
from exportgate.audit.events import Actor, ListRead
from exportgate.audit.log import AuditLog
from exportgate.errors import ProblemError, Words, problems
from exportgate.identity import Account, Caller
from exportgate.keys import Keys
from exportgate.scenes.fields import Group
from exportgate.scenes.links import Links
from exportgate.scenes.paging import page_of_keys
from exportgate.scenes.query import Query
from exportgate.scenes.reading import read_rows
from exportgate.scenes.row_keys import having_keys, key_columns, key_names, same_key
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
        with query.reading() as connection:
            total = query.count(connection)
            keys, last = page_of_keys(query, connection, json.loads(place), limit)
            if keys.is_empty():
                return Listing([], None, total, columns)
            query = query.measured(connection, having_keys(query, keys))
        return Listing(
            list(_items(query, keys)), self.keys.encrypt(purpose, json.dumps(last)) if last else None, total, columns
        )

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
        keys = pl.DataFrame([[str(part) for part in key]], key_names(query.scene), orient="row")
        with query.reading() as connection:
            found = connection.execute(query.select(*key_columns(query.scene)).where(having_keys(query, keys)))
            return any(same_key(query.scene, row, keys.row(0)) for row in found)


def _items(query: Query, keys: pl.DataFrame) -> Iterator[dict[str, Any]]:
    for rows in read_rows(query, keys):
        for key, row in zip(rows.keys.rows(), rows.cells.rows(), strict=True):
            item: dict[str, Any] = {"id": ":".join(key)}
            cells = iter(row)
            for field in query.fields:
                if isinstance(field, Group):
                    slots = range(query.snapshot.slots[field.key])
                    item[field.key] = [{member.key: next(cells) for member in field.fields} for _ in slots]
                else:
                    item[field.key] = next(cells)
            yield item
