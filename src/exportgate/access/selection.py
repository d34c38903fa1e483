"""How ticked rows of a list are exported: the scene's `Ids` filter, and its value for each row."""

from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.errors import ProblemError
from exportgate.scenes.aggregates import is_same
from exportgate.scenes.filters import Ids
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.row_keys import key_columns
from exportgate.scenes.reveals import reads_only_the_key

Key = tuple[str, ...]


@dataclass(frozen=True)
class Selection:
    """To export some items of a page, give `filter` their `values`. There is one for each item."""

    filter: str
    values: list[str]


def id_of(key: Key) -> str:
    return ":".join(part or "" for part in key)


def selection_of(query: Query, keys: list[Key], connection: sa.Connection) -> Selection | None:
    """Find an `Ids` filter that takes these rows' ids. One on any other column gives other rows."""
    for name, declared in query.scene.filters.items():
        if not isinstance(declared, Ids):
            continue
        if _is_on_the_key(query, declared) or _spells_the_keys(query, declared, keys, connection):
            return Selection(filter=name, values=[id_of(key) for key in keys])
    return None


def _is_on_the_key(query: Query, declared: Ids) -> bool:
    parts = query.scene.key_parts
    return len(parts) == 1 and is_same(declared.column, parts[0])


def _spells_the_keys(
    query: Query, declared: Ids, keys: list[Key], connection: sa.Connection
) -> bool:
    """Whether an expression over the key, such as `kind || ':' || id`, gives these rows' ids.

    Only the database can tell. Each id must match its own row, and no other.
    """
    scene = query.scene
    if scene.group_by or not reads_only_the_key(scene, declared.column):
        return False
    try:
        ids = declared.read("ids", [id_of(key) for key in keys])
    except ProblemError:
        return False
    statement = query.select(query.dialect.as_text(declared.column), *key_columns(query))
    statement = statement.where(declared.clause(ids, query.plan.context, query.dialect))
    found = connection.execute(statement.limit(len(keys) + 1))
    expected = {(id_of(key), *key) for key in keys}
    return len(ids) == len(keys) and {tuple(row) for row in found} == expected
