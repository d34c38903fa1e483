"""Resolving a filter's text, by looking up which of its readings exist in the account's rows."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from exportgate.errors import problems, shown
from exportgate.scenes import filter_values, pasted
from exportgate.scenes.filters import EXACTLY, Among, Ids
from exportgate.scenes.query.query import Query
from exportgate.scenes.sql import Holds

_MAX_CANDIDATES = 10 * filter_values.MAX_VALUES


def with_stored_values(
    query: Query, filters: Mapping[str, object], connection: sa.Connection
) -> Query:
    """Return the query with its text filters set to the values as the database stores them.

    `filters` are the request's, as they were given.
    """
    resolved = dict(query.plan.filters)
    for name, given in query.scene.without_paging(filters).items():
        declared = query.scene.filters[name]
        if name not in resolved or not isinstance(declared, Among):
            continue
        if declared.takes is Holds.TEXT and not declared.options():
            resolved[name] = _resolve(query, connection, name=name, declared=declared, given=given)
    if resolved == query.plan.filters:
        return query
    return Query(query.scene, query.plan.model_copy(update={"filters": resolved}))


def _resolve(
    query: Query, connection: sa.Connection, *, name: str, declared: Among, given: object
) -> Any:
    """Return the clean value of one filter."""
    plain_reading = query.plan.filters[name]
    given_items = given if isinstance(given, list) else [given]
    items = [pasted.Pasted(str(item)) for item in given_items]
    candidates = _candidates(name, declared, items)
    plain_values = plain_reading if declared.many else [plain_reading]
    has_one_reading = candidates == set(plain_values)
    # Ids are looked up even with one reading, to find rows that differ only in case or padding.
    if not candidates or (has_one_reading and not isinstance(declared, Ids)):
        return plain_reading

    existing = _existing(query, declared, candidates, connection)
    match = pasted.matching(existing)
    is_pasted = declared.many and isinstance(given, str)
    values = []
    for item in items:
        try:
            values += item.choose(match) if is_pasted else _item_values(declared, item, match)
        except pasted.AmbiguousError as error:
            if not query.plan.probing:
                raise filter_values.ambiguous(name, error.text) from None
            # A refusal would reveal that a guarded value exists, before any approval.
            # So each line counts as one value instead.
            for line in item.text.splitlines():
                values += pasted.first_match(line, match)
    values = list(dict.fromkeys(values))

    if not declared.many:
        return values[0] if values else plain_reading
    if isinstance(declared, Ids) and _would_match_other_ids(values, existing):
        return {EXACTLY: values}
    return values


def _candidates(name: str, declared: Among, items: list[pasted.Pasted]) -> set[str]:
    """Return every value that the items may name."""
    if declared.many:
        texts = {text for item in items for text in item.candidates()}
    else:
        texts = set(pasted.readings_of(items[0].text))
    candidates = {text for text in texts if len(text) <= filter_values.MAX_CHARACTERS}
    if len(candidates) > _MAX_CANDIDATES:
        raise problems.TOO_MANY_VALUES(filter=shown(name), limit=filter_values.MAX_VALUES)
    return candidates


def _would_match_other_ids(selected: list[str], existing: set[str]) -> bool:
    """Whether the column's collation may match ids that nobody selected.

    The database may treat "A1 " and "a1" as equal to "A1", although they are other rows.
    """
    folded = {_fold_case_and_padding(value) for value in selected}
    return any(_fold_case_and_padding(value) in folded for value in existing.difference(selected))


def _item_values(declared: Among, item: pasted.Pasted, match: pasted.Match) -> list[str]:
    """Return the values for a text that was given as one value. It is never split."""
    found = pasted.first_match(item.text, match)
    if found:
        # The selected row "A1 " may just be gone. Then "A1" must not take its place.
        if isinstance(declared, Ids) and not match(item.text) and item.text.strip(" ") in found:
            raise pasted.AmbiguousError(item.text)
        return found
    if declared.many:
        # The whole text names nothing. If each of its parts does, a list may have been meant.
        parts = item.values()
        if parts and all(map(match, parts)):
            raise pasted.AmbiguousError(item.text)
    return [pasted.trimmed(item.text)]


def _existing(
    query: Query, declared: Among, candidates: set[str], connection: sa.Connection
) -> set[str]:
    """Return the stored values, in the account's rows, that match any of the candidates."""
    dialect = query.dialect
    unfiltered = Query(query.scene, query.plan.model_copy(update={"filters": {}}))
    stored = dialect.as_text(declared.column).label("stored")
    ungrouped = unfiltered.select(stored).group_by(None)
    rows = ungrouped.where(dialect.among(declared.column, sorted(candidates))).subquery()
    # DISTINCT would follow the collation, and merge spellings that we must tell apart.
    spellings = sa.select(sa.func.min(rows.c.stored)).group_by(dialect.exact(rows.c.stored))
    return set(connection.scalars(spellings))


def _fold_case_and_padding(value: str) -> str:
    return value.rstrip(" ").casefold()
