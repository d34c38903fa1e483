"""The order of an export's rows.

A row's position reveals something about its value, so hidden values must not affect the order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from exportgate.errors import problems, shown
from exportgate.scenes import aggregates
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Field, Single
from exportgate.scenes.query.query import Query
from exportgate.scenes.reveals import fields_needed_for, fields_sharing_a_column, reads_only_the_key
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Expression, Ordering


def read_order(query: Query, terms: Sequence[str]) -> tuple[str, ...]:
    """Validate a request's order, and return its clean form.

    That has each field once, by its own key, with `-` first for descending.
    """
    sortable = [
        one
        for one in query.plain_fields
        if isinstance(one, Single) and not isinstance(one.value, Loaded)
    ]
    clean: dict[str, str] = {}
    for term in map(str.strip, terms):
        sign = "-" if term.startswith("-") else ""
        key = term.removeprefix(sign).strip()
        field = query.scene.catalogue.get(key)
        if field is not None and field not in query.plain_fields:
            raise problems.ORDER_FORBIDDEN(field=field.label)
        if field is None or field not in sortable:
            known = ", ".join(one.key for one in sortable) or "-"
            raise problems.INVALID_ORDER(key=shown(key), known=known)
        clean.setdefault(field.key, sign + field.key)
    return tuple(clean.values())


def orderings_of(query: Query) -> list[Ordering]:
    """Return the request's order, then the scene's, then the key, which makes any order total."""
    by_key = [*query.key_parts, *query.dialect.tie_breakers(query.key_parts)]
    orderings = [*_requested(query), *_declared(query), *_by_hidden_groups(query)]
    orderings += [_as_ordering(query, term) for term in _of_host(query)]
    # A constant sorts nothing, and a database may read a number as a column's position.
    orderings = [ordering for ordering in orderings if not aggregates.is_constant(ordering.value)]
    return orderings + [_as_ordering(query, term) for term in by_key]


def order_by(query: Query) -> list[Expression]:
    return query.dialect.order_by(orderings_of(query))


def omitted_fields_in_order(query: Query) -> list[Field]:
    """Return the guarded fields that the file does not have, but is sorted by."""
    if not query.plan.omitted_fields:
        return []
    read = [query.scene.catalogue[term.removeprefix("-")] for term in query.plan.order]
    for ordering, _ in _allowed_terms(query):
        read += _guarded_fields_behind(query.scene, ordering.value)
    return [field for field in dict.fromkeys(read) if field.guarded and field not in query.fields]


def _requested(query: Query) -> Iterator[Ordering]:
    for term in query.plan.order:
        field: Any = query.scene.catalogue[term.removeprefix("-")]
        value = query.dialect.sortable(field.value)
        if term.startswith("-"):
            value = value.desc()
        yield _where_plain(query, [field], _as_ordering(query, value))


def _declared(query: Query) -> Iterator[Ordering]:
    for ordering, fields in _allowed_terms(query):
        yield _where_plain(query, fields, ordering)


def _allowed_terms(query: Query) -> Iterator[tuple[Ordering, list[Field]]]:
    """Yield the terms of the scene's own order, each with the protected fields that it reads.

    A term is left out if it reads a protected field that the account does not get in plain.
    """
    for term in query.scene.order:
        ordering = _as_ordering(query, term)
        fields = _protected_fields_behind(query, ordering.value)
        if all(field in query.fields_for_order for field in fields):
            yield ordering, fields


def _by_hidden_groups(query: Query) -> Iterator[Ordering]:
    """Sort a report by its key as the account sees it.

    That key is a value like any other. Where it is blank, the rows around it must not reveal it.
    """
    if query.scene.group_by and query.plan.field_scopes:
        for part in query.key_parts:
            fields = fields_sharing_a_column(query.scene, part)
            yield _where_plain(query, fields, _as_ordering(query, part))


def _protected_fields_behind(query: Query, value: Expression) -> list[Field]:
    """Return the fields that the account must get in plain to have its rows sorted by the value."""
    scene = query.scene
    granted = query.fields_for_order
    has_every_value = len(granted) == len(scene.fields) and not query.plan.field_scopes
    if has_every_value or _tells_only_the_key(scene, value):
        return []
    guarded = _guarded_fields_behind(scene, value)
    if scene.list_shows_all_fields:
        return guarded
    needed = fields_needed_for(scene, value, granted, is_declared=False)
    return guarded + [field for field in needed if not field.guarded]


def _guarded_fields_behind(scene: Scene, value: Expression) -> list[Field]:
    if _tells_only_the_key(scene, value):
        return []
    showing = scene.field_showing(value)
    fields: list[Field] = [showing] if showing else fields_sharing_a_column(scene, value)
    return [field for field in fields if field.guarded]


def _tells_only_the_key(scene: Scene, value: Expression) -> bool:
    return reads_only_the_key(scene, value) and not scene.group_by


def _where_plain(query: Query, fields: Sequence[Field], ordering: Ordering) -> Ordering:
    """Sort the rows in which the account does not get the plain values as if they had none."""
    keys = [field.plain_key for field in fields if field.plain_key in query.plan.field_scopes]
    value = query.dialect.comparable(ordering.value) if keys else ordering.value
    return replace(ordering, value=query.field_scopes.only_where(keys, value))


def _of_host(query: Query) -> list[Expression]:
    host_rows = query.plan.host_rows
    if host_rows is None:
        return []
    if host_rows.key_order is None and query.host_places is not None:
        return [query.host_places.c.place]
    (key,) = query.key_parts
    return [key.desc()] if host_rows.key_order == "descending" else []


def _as_ordering(query: Query, term: Expression) -> Ordering:
    return Ordering.of(term, query.dialect.nulls_are_largest)
