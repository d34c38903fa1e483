"""Column lineage: following an expression down to the stored columns that it reads."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import operators

from exportgate.scenes.aggregates import raw_sql
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql_text import words_in

_ANY_TABLE = "*"

StoredColumn = tuple[str, str]
"""A table's name and a column's name. For a word in SQL text, the table is `_ANY_TABLE`."""


def columns_of(*clauses: Any) -> set[StoredColumn]:
    """Return the columns that the clauses read, through any aliases and subqueries.

    In SQL text, every word may be a column.
    """
    found: set[StoredColumn] = set()
    for clause in clauses:
        for element in sa.sql.visitors.iterate(clause):
            if isinstance(element, sa.TextClause):
                found |= _in_any_table(element.text)
            if isinstance(element, sa.ColumnClause):
                found |= _columns_behind(element)
    return found


def _columns_behind(column: sa.ColumnClause[Any]) -> set[StoredColumn]:
    found: set[StoredColumn] = set()
    for base in column.base_columns:
        if not isinstance(base, sa.ColumnClause):
            found |= columns_of(base)
        elif isinstance(base.table, sa.TableClause):
            found.add((base.table.name, base.name.lower()))
            if isinstance(base, sa.Column) and base.computed is not None:
                found |= columns_of(base.computed.sqltext)
        elif base.table is None:
            found |= _in_any_table(base.name)
    return found


def _in_any_table(sql: str) -> set[StoredColumn]:
    return {(_ANY_TABLE, word) for word in words_in(sql)}


def table_names(columns: set[StoredColumn]) -> set[str]:
    return {table for table, _ in columns}


def may_be_same(one: StoredColumn, other: StoredColumn) -> bool:
    table, name = one
    other_table, other_name = other
    if name != other_name:
        return False
    return table == other_table or _ANY_TABLE in (table, other_table)


@lru_cache(maxsize=256)
def equal_columns(scene: Scene) -> list[set[StoredColumn]]:
    """Return the sets of columns that the scene's joins and `where` make equal."""
    sets: list[set[StoredColumn]] = []
    for clause in (scene.rows, scene.where):
        if clause is None:
            continue
        for pair in _equated_pairs(clause):
            # Equality is transitive, so the pair merges all the sets that it touches.
            overlapping = [other for other in sets if other & pair]
            sets = [other for other in sets if not other & pair]
            sets.append(pair.union(*overlapping))
    return sets


def _equated_pairs(clause: Any) -> Iterator[set[StoredColumn]]:
    """Yield the columns of each `=` that has exactly one column on each side."""
    for part in with_sources(clause):
        if isinstance(part, sa.BinaryExpression) and part.operator is operators.eq:
            left = columns_of(part.left)
            right = columns_of(part.right)
            if len(left) == len(right) == 1:
                yield left | right


def is_opaque(scene: Scene, expression: Any) -> bool:
    """Whether the expression reads SQL text or a view, which we cannot follow.

    The first call asks the database which relations are views.
    """
    for element in with_sources(expression):
        if isinstance(element, sa.TableClause):
            if scene.source.views.is_view(element.name, element.schema):
                return True
        elif words_in(raw_sql(element) or ""):
            return True
    return False


def with_sources(expression: Any) -> Iterator[Any]:
    """Yield the expression's parts, and those of every table and subquery that it reads."""
    waiting = [expression]
    seen = set()
    while waiting:
        for element in sa.sql.visitors.iterate(waiting.pop()):
            yield element
            table = element.table if isinstance(element, sa.ColumnClause) else None
            if table is not None and table not in seen:
                seen.add(table)
                waiting.append(table)
