"""Small facts about SQLAlchemy expressions, and two constructs that it lacks."""

from enum import StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

Expression = sa.ColumnElement[Any]


class Holds(StrEnum):
    """What an expression holds, by its declared type."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    TEXT = "text"
    UUID = "uuid"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    UNKNOWN = "unknown"


_HOLDS: list[tuple[type[sa.types.TypeEngine[Any]], Holds]] = [
    (sa.Integer, Holds.INTEGER),
    (sa.Numeric, Holds.DECIMAL),
    (sa.Float, Holds.DECIMAL),
    (sa.String, Holds.TEXT),
    (sa.Uuid, Holds.UUID),
    (sa.Boolean, Holds.BOOLEAN),
    (sa.Date, Holds.DATE),
    (sa.DateTime, Holds.TIME),
]


def stored_type(expression: Expression) -> sa.types.TypeEngine[Any]:
    type_ = expression.type
    while isinstance(type_, sa.TypeDecorator):
        type_ = type_.impl_instance
    return type_


def holds(expression: Expression) -> Holds:
    type_ = stored_type(expression)
    return next((held for base, held in _HOLDS if isinstance(type_, base)), Holds.UNKNOWN)


def tables_of(*clauses: Any) -> set[sa.FromClause]:
    """The tables and aliases that the clauses need in their statement's FROM."""
    froms = sa.select(sa.literal(1)).where(*clauses).get_final_froms()
    return {table for source in froms for table in joined_in(source)}


def joined_in(rows: sa.FromClause) -> set[sa.FromClause]:
    if isinstance(rows, sa.sql.selectable.FromGrouping):
        return joined_in(rows.element)
    return joined_in(rows.left) | joined_in(rows.right) if isinstance(rows, sa.Join) else {rows}


def columns_of(*clauses: Any) -> set[tuple[str, str]]:
    """The stored columns, as (table, column), that the clauses read, through any aliases and subqueries."""
    found: set[tuple[str, str]] = set()
    for element in (element for clause in clauses for element in sa.sql.visitors.iterate(clause)):
        if not isinstance(element, sa.ColumnClause):
            continue
        for base in element.base_columns:
            if isinstance(base, sa.ColumnClause) and isinstance(base.table, sa.TableClause):
                found.add((base.table.name, base.name))
            elif base is not element:
                found |= columns_of(base)
    return found


class Enclosed(FunctionElement[Any]):
    """Brackets that SQLAlchemy never drops. It adds none around raw SQL, where an OR would escape the scope."""

    inherit_cache = True


@compiles(Enclosed)
def _enclose(element: Enclosed, compiler: SQLCompiler, **options: Any) -> str:
    return f"({compiler.process(element.clauses, **options)})"


class _Untyped(sa.types.UserDefinedType[Any]):
    cache_ok = True


def untyped(value: object) -> Expression:
    """A bound value with no cast and no conversion: the database reads it as the type that it is compared with."""
    return sa.bindparam(None, value, type_=_Untyped())
