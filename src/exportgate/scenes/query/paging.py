"""Pages of a query's rows. Each starts after the last row's place in the order, so other changes shift nothing."""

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
    """With the slots that the page's groups need."""
    rows: Rows
    next_after: Place | None


def read_page(
    query: Query, connection: sa.Connection, after: Place | None, limit: int
) -> RowPage | None:
    """None if there are no rows after that place."""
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
    return RowPage(query, query.shape.show(masked(query, raw), query.plan.timezone), next_after)


def _read_rows(
    query: Query, connection: sa.Connection, after: Place | None, limit: int
) -> tuple[pl.DataFrame, Place | None]:
    """The page is cut from a subquery of all rows. Otherwise a window would start again on each page."""
    columns = statements.row_columns(query)
    orderings = orderings_of(query)
    values = [as_stored(query.dialect.comparable(term.value)) for term in orderings]
    rows = query.select(
        *columns, *(value.label(f"o{index}") for index, value in enumerate(values))
    ).subquery()
    terms = [replace(term, value=rows.c[f"o{index}"]) for index, term in enumerate(orderings)]
    statement = sa.select(rows).order_by(*query.dialect.order_by(terms)).limit(limit + 1)
    if after is not None:
        statement = statement.where(_after(terms, after))
    found = connection.execute(statement).all()
    page = _frame([row[: len(columns)] for row in found[:limit]], rows.c.keys()[: len(columns)])
    if len(found) <= limit:
        return page, None
    last = found[limit - 1][len(columns) :]
    return page, [held if isinstance(held, int | None) else _plain(held, query) for held in last]


def _with_groups(
    query: Query, connection: sa.Connection, raw: pl.DataFrame
) -> tuple[Query, pl.DataFrame]:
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
            raw = with_entries(measured, group, raw, entries.join(keys, keys.columns, "semi"))
    return measured, raw


def _frame(rows: Sequence[Sequence[Any]], names: Sequence[str]) -> pl.DataFrame:
    return pl.DataFrame([tuple(row) for row in rows], dict.fromkeys(names, pl.String), orient="row")


def _plain(held: Any, query: Query) -> Any:
    """SQLite compares a float with text by type, not by value; other databases read text as the column's type."""
    return (
        held
        if isinstance(held, float) and query.scene.source.engine.name == "sqlite"
        else str(held)
    )


def _after(terms: Sequence[Ordering], place: Place) -> Expression:
    condition: Expression = sa.false()
    for term, held in reversed(list(zip(terms, place, strict=True))):
        tied = term.value.is_(None) if held is None else term.value == untyped(held)
        condition = _follows(term, held) | (tied & condition)
    return condition


def _follows(term: Ordering, held: Any) -> Expression:
    if held is None:
        return sa.false() if term.nulls_last else term.value.is_not(None)
    beyond = term.value < untyped(held) if term.descending else term.value > untyped(held)
    return beyond | term.value.is_(None) if term.nulls_last else beyond
