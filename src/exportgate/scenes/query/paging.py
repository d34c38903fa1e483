"""Pages of a query's rows, by keyset pagination.

Each page starts after the last row's place in the order, so changes to other rows shift nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.scenes.cells import Rows
from exportgate.scenes.fields import Group
from exportgate.scenes.query import statements
from exportgate.scenes.query.groups import with_entries
from exportgate.scenes.query.loading import Loaders
from exportgate.scenes.query.ordering import orderings_of
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.reading import masked
from exportgate.scenes.query.row_keys import having_keys
from exportgate.scenes.query.unique_keys import check_keys
from exportgate.scenes.sql import Expression, Ordering, as_stored, untyped

Place = list[Any]
"""A row's values of the order's terms, as JSON can hold them."""


@dataclass(frozen=True)
class RowPage:
    query: Query
    """The query with the slots that the page's groups need."""
    rows: Rows
    next_after: Place | None


def read_page(
    query: Query, connection: sa.Connection, after: Place | None, limit: int
) -> RowPage | None:
    """Read up to `limit` rows after that place. Return None if there are none."""
    raw, next_after = _read_rows(query, connection, after, limit)
    if raw.is_empty():
        return None
    keys = raw.select(query.shape.key_names)
    check_keys(query.scene, keys)
    if any(isinstance(field, Group) for field in query.fields):
        query, raw = _with_groups(query, connection, raw)
    loaders = Loaders(query)
    if loaders:
        raw = pl.concat(loaders.load(connection, [raw]))
    rows = query.shape.show(masked(query, raw), query.plan.timezone)
    return RowPage(query=query, rows=rows, next_after=next_after)


def _read_rows(
    query: Query, connection: sa.Connection, after: Place | None, limit: int
) -> tuple[pl.DataFrame, Place | None]:
    """Return the page's rows, and the place of the last one if more rows follow."""
    columns = statements.row_columns(query)
    orderings = orderings_of(query)
    sort_values = [
        as_stored(query.dialect.comparable(term.value)).label(f"o{index}")
        for index, term in enumerate(orderings)
    ]
    # The page is cut from a subquery of all rows. Otherwise a window would restart on each page.
    rows = query.select(*columns, *sort_values).subquery()
    terms = [replace(term, value=rows.c[f"o{index}"]) for index, term in enumerate(orderings)]
    # One row past the limit shows whether there is a next page.
    statement = sa.select(rows).order_by(*query.dialect.order_by(terms)).limit(limit + 1)
    if after is not None:
        statement = statement.where(_after(terms, after))
    found = connection.execute(statement).all()

    width = len(columns)
    page = _frame([row[:width] for row in found[:limit]], rows.c.keys()[:width])
    if len(found) <= limit:
        return page, None
    last_sort_values = found[limit - 1][width:]
    return page, [_as_json_value(value, query) for value in last_sort_values]


def _with_groups(
    query: Query, connection: sa.Connection, raw: pl.DataFrame
) -> tuple[Query, pl.DataFrame]:
    """Add the groups' entries to a page, with as many slots as this page needs."""
    keys = raw.select(query.shape.key_names)
    on_page = having_keys(query, keys)
    measured = query.measured(connection, on_page)
    # More slots move the later columns of the file.
    singles = [field for field in query.filled_fields if not isinstance(field, Group)]
    raw = raw.rename({query.names_of(field)[0]: measured.names_of(field)[0] for field in singles})
    for group in measured.filled_fields:
        if isinstance(group, Group):
            statement = statements.entries(measured, group).where(on_page)
            entries = _frame(connection.execute(statement).all(), statement.selected_columns.keys())
            # `on_page` may match more keys than the page has.
            entries = entries.join(keys, on=keys.columns, how="semi")
            raw = with_entries(measured, group, raw, entries)
    return measured, raw


def _frame(rows: Sequence[Sequence[Any]], names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame([tuple(row) for row in rows], dict.fromkeys(names, pl.String), orient="row")


def _as_json_value(value: Any, query: Query) -> Any:
    if isinstance(value, int | None):
        return value
    # SQLite compares a float with text by type, not by value. Other databases read text as the
    # column's type.
    if isinstance(value, float) and query.scene.source.engine.name == "sqlite":
        return value
    return str(value)


def _after(terms: Sequence[Ordering], place: Place) -> Expression:
    """Return the condition that a row comes after the place.

    It is built from the last term backwards: a row follows on this term, or ties on it and follows
    on the later ones.
    """
    condition: Expression = sa.false()
    for term, last in reversed(list(zip(terms, place, strict=True))):
        tied = term.value.is_(None) if last is None else term.value == untyped(last)
        condition = _follows(term, last) | (tied & condition)
    return condition


def _follows(term: Ordering, last: Any) -> Expression:
    """Return the condition that a row's value for this term sorts strictly after `last`."""
    if last is None:
        return sa.false() if term.nulls_last else term.value.is_not(None)
    bound = untyped(last)
    beyond = term.value < bound if term.descending else term.value > bound
    if term.nulls_last:
        return beyond | term.value.is_(None)
    return beyond
