"""Small facts about SQLAlchemy expressions, and the constructs that it lacks."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.mysql import BIT, YEAR
from sqlalchemy.dialects.postgresql import DOMAIN
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql import operators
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
    (YEAR, Holds.INTEGER),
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
    while isinstance(type_, sa.TypeDecorator | DOMAIN):
        type_ = type_.data_type if isinstance(type_, DOMAIN) else type_.impl_instance
    return type_


def holds(expression: Expression) -> Holds:
    type_ = stored_type(expression)
    if isinstance(type_, BIT):
        return Holds.BOOLEAN if type_.length in (None, 1) else Holds.INTEGER
    return next((held for base, held in _HOLDS if isinstance(type_, base)), Holds.UNKNOWN)


def converts(expression: Expression) -> bool:
    """Whether its type changes values in Python. For a time that is about zones, which a source declares."""
    own = getattr(type(expression.type), "process_result_value", None)
    return (
        own not in (None, sa.TypeDecorator.process_result_value)
        and holds(expression) is not Holds.TIME
    )


def is_exotic(expression: Expression) -> bool:
    """Whether its type is declared, but as none of those in `Holds`."""
    return holds(expression) is Holds.UNKNOWN and not isinstance(
        stored_type(expression), sa.types.NullType
    )


def tables_of(*clauses: Any) -> set[sa.FromClause]:
    """The tables and aliases that the clauses need in their statement's FROM."""
    froms = sa.select(*clauses).columns_clause_froms
    return {table for source in froms for table in joined_in(source)}


def joined_in(rows: sa.FromClause) -> set[sa.FromClause]:
    if isinstance(rows, sa.sql.selectable.FromGrouping):
        return joined_in(rows.element)
    return joined_in(rows.left) | joined_in(rows.right) if isinstance(rows, sa.Join) else {rows}


def narrows(expression: Expression, rows: sa.FromClause) -> bool:
    """Whether the ORM adds a condition of its own to a statement that selects one of the expression's columns."""

    def conditions(column: Any) -> int:
        return str(sa.select(column).select_from(rows)).count(" IN (")

    tables = joined_in(rows)
    columns = (
        one
        for one in sa.sql.visitors.iterate(expression)
        if isinstance(one, sa.Column) and one.table in tables
    )
    return any(
        type(one) is not sa.Column and conditions(one) > conditions(sa.null()) for one in columns
    )


class Enclosed(FunctionElement[Any]):
    """Brackets that SQLAlchemy never drops. It adds none around raw SQL, where an OR would escape the scope."""

    inherit_cache = True


@compiles(Enclosed)
def _enclose(element: Enclosed, compiler: SQLCompiler, **options: Any) -> str:
    return f"({compiler.process(element.clauses, **options)})"


class _Untyped(sa.types.UserDefinedType[Any]):
    cache_ok = True

    def literal_processor(self, dialect: sa.Dialect) -> Any:
        """For showing a statement. None that is run has its values written in this way."""

        def written(value: object) -> str:
            if isinstance(value, list):  # A PostgreSQL array.
                value = "{" + json.dumps(value, ensure_ascii=False)[1:-1] + "}"
            return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)

        return written


def untyped(value: object) -> Expression:
    """A bound value with no cast and no conversion: the database reads it as the type that it is compared with."""
    return sa.bindparam(None, value, type_=_Untyped())


def untyped_list(values: Sequence[object]) -> sa.BindParameter[Any]:
    return sa.bindparam(None, list(values), type_=_Untyped(), expanding=True)


def as_stored(expression: Expression) -> Expression:
    """Selects the driver's own value, which `untyped` can give back to the database unchanged."""
    return sa.type_coerce(expression, _Untyped())


def without_casts(
    statement: sa.Select[Any], needless: Callable[[Expression], bool]
) -> sa.Select[Any]:
    """The statement, selecting as they are the values whose cast is needless."""

    def bare(column: Expression) -> Expression:
        cast = column.element if isinstance(column, sa.Label) else None
        return (
            as_stored(cast.clause).label(column.key)
            if isinstance(cast, sa.Cast) and needless(cast.clause)
            else column
        )

    return statement.with_only_columns(*map(bare, statement.selected_columns))


@dataclass(frozen=True)
class Ordering:
    """One term of an ORDER BY, taken apart."""

    value: Expression
    descending: bool
    nulls_last: bool

    @classmethod
    def of(cls, term: Expression, nulls_are_largest: bool) -> "Ordering":
        modifiers = []
        while (
            isinstance(term, sa.UnaryExpression)
            and term.modifier
            and operators.is_ordering_modifier(term.modifier)
        ):
            modifiers.append(term.modifier)
            term = term.element
        descending = operators.desc_op in modifiers
        if operators.nulls_first_op in modifiers or operators.nulls_last_op in modifiers:
            return cls(term, descending, operators.nulls_last_op in modifiers)
        return cls(term, descending, nulls_are_largest != descending)


def take_models(declaration: object, *names: str) -> None:
    """In these members of a frozen declaration, put tables and columns in place of ORM models and their attributes."""

    def plain(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return tuple(map(plain, part))
        if isinstance(part, Mapping):
            return {name: plain(value) for name, value in part.items()}
        if isinstance(part, sa.ClauseElement):
            return part
        inspected = sa.inspect(part, raiseerr=False)
        return inspected.__clause_element__() if hasattr(inspected, "__clause_element__") else part

    for name in names:
        object.__setattr__(declaration, name, plain(getattr(declaration, name)))


def stored_code(code: object, column: object) -> object:
    """A member of a Python enum as its column has it: by value, or by name in an `sqlalchemy.Enum`."""
    if not isinstance(code, Enum):
        return code
    type_ = stored_type(column) if isinstance(column, sa.ColumnElement) else None
    if isinstance(type_, sa.Enum) and type_.enum_class is type(code):
        return type_.enums[list(type(code)).index(code)]
    return code.value
