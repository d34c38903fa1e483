"""Which fields a filter can tell about. Whoever may filter on a value can find it out, one guess at a time."""

import re
from typing import Any

import sqlalchemy as sa

from exportgate.scenes.batches import Loaded
from exportgate.scenes.context import Context
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.scene import Scene

_ANY_TABLE = "*"

_Stored = tuple[str, str]
"""A table's and a column's name."""


def revealed_by(scene: Scene, filter_name: str, value: Any, context: Context) -> set[str]:
    """The keys of the fields that read a stored column which this use of the filter reads too, or that it names."""
    declared = scene.filters[filter_name]
    read, keys = _columns_of(declared.clause(value, context, scene.source.dialect)), _columns_of(*scene.key_parts)

    def shares_a_column(expression: Any) -> bool:
        columns = _columns_of(expression)
        # Beside other columns, the key's only tie a subquery to its row.
        return any(_same(shown, filtered) for shown in columns - keys or columns for filtered in read)

    return {field.key for field in scene.fields if any(map(shares_a_column, _values(field)))} | set(declared.reveals)


def _values(field: Field) -> list[Any]:
    if isinstance(field, Group):
        return [value for member in field.fields for value in _values(member)]
    return [field.value] if isinstance(field, Single) and not isinstance(field.value, Loaded) else []


def _same(one: _Stored, other: _Stored) -> bool:
    return one[1] == other[1] and (one[0] == other[0] or _ANY_TABLE in (one[0], other[0]))


def _columns_of(*clauses: Any) -> set[_Stored]:
    """What the clauses read, through any aliases and subqueries. In raw SQL, every word may be a column."""
    found: set[_Stored] = set()
    for element in (element for clause in clauses for element in sa.sql.visitors.iterate(clause)):
        if isinstance(element, sa.TextClause):
            found |= _words(element.text)
        for base in element.base_columns if isinstance(element, sa.ColumnClause) else ():
            if not isinstance(base, sa.ColumnClause):
                found |= _columns_of(base)
            elif isinstance(base.table, sa.TableClause):
                found.add((base.table.name, base.name.lower()))
            elif base.table is None:
                found |= _words(base.name)
    return found


def _words(sql: str) -> set[_Stored]:
    return {(_ANY_TABLE, word.lower()) for word in re.findall(r"[^\W\d]\w*", sql)}


def shows_key(scene: Scene, field: Field) -> bool:
    """Whether the field reads nothing but columns of the scene's key."""
    keys = _columns_of(*scene.key_parts)
    return isinstance(field, Single) and any((read := _columns_of(value)) and read <= keys for value in _values(field))
