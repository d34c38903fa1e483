"""The statements that read a query's rows and its groups' entries. All their columns are text."""

from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from exportgate.scenes.aggregates import has_window
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Group, Single
from exportgate.scenes.query.ordering import order_by, orderings_of
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.row_keys import key_columns
from exportgate.scenes.sql import Expression


def row_columns(query: Query) -> list[Expression]:
    """Return the columns to select for the rows.

    They are the key, each field of one column, and a flag for each field that is masked in only
    some rows.
    """
    columns = key_columns(query)
    for field in query.filled_fields:
        if isinstance(field, Single):
            columns.append(fetched(query, field).label(query.names_of(field)[0]))
    for field in query.filled_fields:
        flag = query.plain_flag(field)
        if flag is not None:
            columns.append(flag.label(query.flag_name(field)))
    return columns


def ordered_rows(query: Query) -> sa.Select[Any]:
    return query.select(*row_columns(query)).order_by(*order_by(query))


def fetched(query: Query, field: Single) -> Expression:
    """Return what is selected for a field: its value, or the id by which a batch loads that."""
    if isinstance(field.value, Loaded):
        return query.dialect.as_text(query.visible(field, field.value.batch.by))
    return field.fetched(query.visible(field, field.value), query.dialect)


def entries(query: Query, group: Group) -> sa.Select[Any]:
    """Select a group's entries: the row's key, the slot, and the values as f0, f1, …"""
    values = [
        field.fetched(field.value, query.dialect).label(f"f{index}")
        for index, field in enumerate(group.fields)
        if not isinstance(field.value, Loaded)
    ]
    keys = key_columns(query)
    slot = query.dialect.as_text(group.slot).label("slot")
    return query.entries(group, *keys, slot, *values)


def ordered_entries(query: Query, group: Group) -> sa.Select[Any]:
    """Select a group's entries in the order of their rows, so that both streams can be merged."""
    statement = entries(query, group)
    row_order = orderings_of(query)
    if not any(has_window(ordering.value) for ordering in row_order):
        return statement.order_by(*query.dialect.order_by(row_order))
    # A window has other values over the entries than over the rows. So join the rows, and sort by
    # their values.
    parts = query.scene.key_parts
    keys = [part.label(f"k{index}") for index, part in enumerate(parts)]
    terms = [ordering.value.label(f"o{index}") for index, ordering in enumerate(row_order)]
    rows = query.select(*keys, *terms).subquery()
    same_key = [
        query.dialect.same_key(part, rows.c[key.name])
        for part, key in zip(parts, keys, strict=True)
    ]
    orderings = [
        replace(ordering, value=rows.c[term.name])
        for term, ordering in zip(terms, row_order, strict=True)
    ]
    return statement.join(rows, sa.and_(*same_key)).order_by(*query.dialect.order_by(orderings))
