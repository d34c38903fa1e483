"""Settling what a filter's text means, by looking up which of its readings exist among the account's rows."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from exportgate.errors import problems, shown
from exportgate.scenes import filter_values, pasted
from exportgate.scenes.filters import EXACTLY, Among, Ids
from exportgate.scenes.query.query import Query
from exportgate.scenes.sql import Holds

_MOST_CANDIDATES = 10 * filter_values.MAX_VALUES


def with_stored_values(
    query: Query, filters: Mapping[str, object], connection: sa.Connection
) -> Query:
    """`filters` are the request's, as they were given."""
    settled = dict(query.plan.filters)
    for name, given in query.scene.without_paging(filters).items():
        declared = query.scene.filters[name]
        if (
            name in settled
            and isinstance(declared, Among)
            and declared.takes is Holds.TEXT
            and not declared.options()
        ):
            settled[name] = _settle(query, name, declared, given, connection)
    if settled == query.plan.filters:
        return query
    return Query(query.scene, query.plan.model_copy(update={"filters": settled}))


def _settle(
    query: Query, name: str, declared: Among, given: object, connection: sa.Connection
) -> Any:
    usual = query.plan.filters[name]
    is_pasted = declared.many and isinstance(given, str)
    items = [pasted.Pasted(str(item)) for item in (given if isinstance(given, list) else [given])]
    if declared.many:
        candidates = {text for item in items for text in item.candidates()}
    else:
        candidates = set(pasted.readings_of(items[0].text))
    candidates = {text for text in candidates if len(text) <= filter_values.MAX_CHARACTERS}
    if len(candidates) > _MOST_CANDIDATES:
        raise problems.TOO_MANY_VALUES(filter=shown(name), limit=filter_values.MAX_VALUES)
    has_one_reading = candidates == set(usual if declared.many else [usual])
    if not candidates or (has_one_reading and not isinstance(declared, Ids)):
        return usual

    existing = _existing(query, declared, candidates, connection)
    match = pasted.matching(existing)
    values = []
    for item in items:
        try:
            values += item.choose(match) if is_pasted else _item_values(declared, item, match)
        except pasted.AmbiguousError as error:
            # A refusal would tell that a guarded value exists, before any approval. So there, each line is one value.
            if not query.plan.probing:
                raise filter_values.ambiguous(name, error.text) from None
            values += [
                value
                for line in item.text.splitlines()
                for value in pasted.first_match(line, match)
            ]
    values = list(dict.fromkeys(values))
    if not declared.many:
        return values[0] if values else usual
    if isinstance(declared, Ids):
        # The database may take "A1 " and "a1" for "A1". They are other rows, and nobody selected them.
        chosen = {_loosely(value) for value in values}
        if any(_loosely(value) in chosen for value in existing.difference(values)):
            return {EXACTLY: values}
    return values


def _item_values(declared: Among, item: pasted.Pasted, match: pasted.Match) -> list[str]:
    """Of a text that was given as one value. It is never split."""
    found = pasted.first_match(item.text, match)
    if found:
        # The selected row "A1 " may just be gone. Then "A1" must not take its place.
        if isinstance(declared, Ids) and not match(item.text) and item.text.strip(" ") in found:
            raise pasted.AmbiguousError(item.text)
        return found
    if declared.many and all(map(match, item.values())) and item.values():
        raise pasted.AmbiguousError(item.text)
    return [pasted.trimmed(item.text)]


def _existing(
    query: Query, declared: Among, candidates: set[str], connection: sa.Connection
) -> set[str]:
    dialect = query.dialect
    unfiltered = Query(query.scene, query.plan.model_copy(update={"filters": {}}))
    stored = dialect.as_text(declared.column).label("stored")
    rows = (
        unfiltered.select(stored)
        .group_by(None)
        .where(dialect.among(declared.column, sorted(candidates)))
        .subquery()
    )
    return set(
        connection.scalars(
            sa.select(sa.func.min(rows.c.stored)).group_by(dialect.exact(rows.c.stored))
        )
    )


def _loosely(value: str) -> str:
    return value.rstrip(" ").casefold()
