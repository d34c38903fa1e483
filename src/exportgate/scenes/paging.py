"""Pages of a query's keys. Each starts after the last row's place in the order, so other changes shift nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.scenes.query import Query
from exportgate.scenes.row_keys import key_columns, key_names
from exportgate.scenes.sql import Expression, Ordering, as_stored, untyped

Place = list[Any]
"""A row's values of the order's terms, as JSON can hold them."""


def page_of_keys(
    query: Query, connection: sa.Connection, after: Place | None, limit: int
) -> tuple[pl.DataFrame, Place | None]:
    """The keys of one page, and the place that the next page starts after, if there is one."""
    terms = [replace(term, value=query.dialect.comparable(term.value)) for term in query.orderings]
    keys = key_names(query.scene)
    statement = query.select(*key_columns(query.scene), *(as_stored(term.value).label(None) for term in terms))
    if after is not None:
        statement = statement.where(_after(terms, after))
    rows = connection.execute(statement.order_by(*query.order).limit(limit + 1)).all()
    page = pl.DataFrame([row[: len(keys)] for row in rows[:limit]], dict.fromkeys(keys, pl.String), orient="row")
    if len(rows) <= limit:
        return page, None
    return page, [
        held if isinstance(held, int | None) else _plain(held, query) for held in rows[limit - 1][len(keys) :]
    ]


def _plain(held: Any, query: Query) -> Any:
    """SQLite compares a float with text by type, not by value; other databases read text as the column's type."""
    return held if isinstance(held, float) and query.scene.source.engine.name == "sqlite" else str(held)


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
