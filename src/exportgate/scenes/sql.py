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
    """Return the type that the database stores, under any type decorators and domains."""
    type_ = expression.type
    while isinstance(type_, sa.TypeDecorator | DOMAIN):
        type_ = type_.data_type if isinstance(type_, DOMAIN) else type_.impl_instance
    return type_


def holds(expression: Expression) -> Holds:
    type_ = stored_type(expression)
    if isinstance(type_, BIT):
        return Holds.BOOLEAN if type_.length in (None, 1) else Holds.INTEGER
    for base, held in _HOLDS:
        if isinstance(type_, base):
            return held
    return Holds.UNKNOWN


def converts_in_python(expression: Expression) -> bool:
    """Whether the expression's type changes the stored values in Python.

    A time does not count. Its conversion is about zones, which the source declares.
    """
    convert = getattr(type(expression.type), "process_result_value", None)
    if convert in (None, sa.TypeDecorator.process_result_value):
        return False
    return holds(expression) is not Holds.TIME


def is_exotic(expression: Expression) -> bool:
    """Whether the expression has a declared type that is none of those in `Holds`."""
    is_untyped = isinstance(stored_type(expression), sa.types.NullType)
    return holds(expression) is Holds.UNKNOWN and not is_untyped


def tables_of(*clauses: Any) -> set[sa.FromClause]:
    """Return the tables and aliases that the clauses need in their statement's FROM."""
    froms = sa.select(*clauses).columns_clause_froms
    return {table for source in froms for table in joined_in(source)}


def joined_in(rows: sa.FromClause) -> set[sa.FromClause]:
    """Return the tables, aliases and subqueries that a FROM clause joins."""
    if isinstance(rows, sa.sql.selectable.FromGrouping):
        return joined_in(rows.element)
    if isinstance(rows, sa.Join):
        return joined_in(rows.left) | joined_in(rows.right)
    return {rows}


def adds_orm_condition(expression: Expression, rows: sa.FromClause) -> bool:
    """Whether selecting one of the expression's columns makes the ORM add its own condition.

    With single-table inheritance, it adds `kind IN (...)` for a column of a subclass.
    """

    def count_conditions(column: Any) -> int:
        return str(sa.select(column).select_from(rows)).count(" IN (")

    tables = joined_in(rows)
    for part in sa.sql.visitors.iterate(expression):
        if not isinstance(part, sa.Column) or part.table not in tables:
            continue
        # The ORM's columns are of an annotated subclass of Column.
        may_be_from_orm = type(part) is not sa.Column
        if may_be_from_orm and count_conditions(part) > count_conditions(sa.null()):
            return True
    return False


class Enclosed(FunctionElement[Any]):
    """Brackets that SQLAlchemy never drops.

    It adds none around raw SQL, where an OR would then escape the scope.
    """

    inherit_cache = True


@compiles(Enclosed)
def _enclose(element: Enclosed, compiler: SQLCompiler, **options: Any) -> str:
    return f"({compiler.process(element.clauses, **options)})"


class _Untyped(sa.types.UserDefinedType[Any]):
    cache_ok = True

    def literal_processor(self, dialect: sa.Dialect) -> Any:
        """Write values as literals, only to show a statement. One that is run binds them."""

        def as_literal(value: object) -> str:
            if isinstance(value, list):  # A PostgreSQL array.
                value = "{" + json.dumps(value, ensure_ascii=False)[1:-1] + "}"
            if isinstance(value, str):
                return "'" + value.replace("'", "''") + "'"
            return str(value)

        return as_literal


def untyped(value: object) -> Expression:
    """Bind a value with no cast and no conversion.

    The database reads it as the type that it is compared with.
    """
    return sa.bindparam(None, value, type_=_Untyped())


def untyped_list(values: Sequence[object]) -> sa.BindParameter[Any]:
    return sa.bindparam(None, list(values), type_=_Untyped(), expanding=True)


def as_stored(expression: Expression) -> Expression:
    """Select the driver's own value, which `untyped` can give back to the database unchanged."""
    return sa.type_coerce(expression, _Untyped())


def without_casts(
    statement: sa.Select[Any], needless: Callable[[Expression], bool]
) -> sa.Select[Any]:
    """Remove the cast from each selected value for which `needless` is true."""

    def without_cast(column: Expression) -> Expression:
        cast = column.element if isinstance(column, sa.Label) else None
        if isinstance(cast, sa.Cast) and needless(cast.clause):
            return as_stored(cast.clause).label(column.key)
        return column

    return statement.with_only_columns(*map(without_cast, statement.selected_columns))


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
            nulls_last = operators.nulls_last_op in modifiers
        else:
            nulls_last = nulls_are_largest != descending
        return cls(value=term, descending=descending, nulls_last=nulls_last)


def take_models(declaration: object, *names: str) -> None:
    """Replace ORM models and their attributes with tables and columns.

    This changes the named members of a frozen declaration in place.
    """

    def plain(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return tuple(map(plain, part))
        if isinstance(part, Mapping):
            return {name: plain(value) for name, value in part.items()}
        if isinstance(part, sa.ClauseElement):
            return part
        inspected = sa.inspect(part, raiseerr=False)
        if hasattr(inspected, "__clause_element__"):
            return inspected.__clause_element__()
        return part

    for name in names:
        object.__setattr__(declaration, name, plain(getattr(declaration, name)))


def stored_code(code: object, column: object) -> object:
    """Return a member of a Python enum as its column stores it.

    That is its value, or its name in an `sqlalchemy.Enum`. Any other code is returned as it is.
    """
    if not isinstance(code, Enum):
        return code
    type_ = stored_type(column) if isinstance(column, sa.ColumnElement) else None
    if isinstance(type_, sa.Enum) and type_.enum_class is type(code):
        return type_.enums[list(type(code)).index(code)]
    return code.value
