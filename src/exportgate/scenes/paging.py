"""Pages of a query's keys. Each starts after the last row's place in the order, so other changes shift nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl
import sqlalchemy as sa
from sqlalchemy.sql import operators

from exportgate.scenes.query import Query
from exportgate.scenes.row_keys import key_columns, key_names
from exportgate.scenes.sql import Expression, as_stored, untyped

Place = list[Any]
"""A row's values of the order's terms, as JSON can hold them."""


@dataclass(frozen=True)
class _Term:
    value: Expression
    descending: bool
    nulls_last: bool

    def equals(self, held: Any) -> Expression:
        return self.value.is_(None) if held is None else self.value == untyped(held)

    def follows(self, held: Any) -> Expression:
        if held is None:
            return sa.false() if self.nulls_last else self.value.is_not(None)
        beyond = self.value < untyped(held) if self.descending else self.value > untyped(held)
        return beyond | self.value.is_(None) if self.nulls_last else beyond


def page_of_keys(
    query: Query, connection: sa.Connection, after: Place | None, limit: int
) -> tuple[pl.DataFrame, Place | None]:
    """The keys of one page, and the place that the next page starts after, if there is one."""
    terms = [_term(ordering, query.dialect.nulls_are_largest) for ordering in query.order]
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


def _after(terms: Sequence[_Term], place: Place) -> Expression:
    condition: Expression = sa.false()
    for term, held in reversed(list(zip(terms, place, strict=True))):
        condition = term.follows(held) | (term.equals(held) & condition)
    return condition


def _term(ordering: Expression, nulls_are_largest: bool) -> _Term:
    modifiers = []
    while (
        isinstance(ordering, sa.UnaryExpression)
        and ordering.modifier
        and operators.is_ordering_modifier(ordering.modifier)
    ):
        modifiers.append(ordering.modifier)
        ordering = ordering.element
    descending = operators.desc_op in modifiers
    if operators.nulls_first_op in modifiers or operators.nulls_last_op in modifiers:
        return _Term(ordering, descending, operators.nulls_last_op in modifiers)
    return _Term(ordering, descending, nulls_are_largest != descending)
