"""Finding aggregates and windows: the parts of an expression that combine several rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import operators, visitors
from sqlalchemy.sql.functions import Function

from exportgate.scenes import sql_text
from exportgate.scenes.sql import Expression


def raw_sql(element: Any) -> str | None:
    """Return the text of hand-written SQL, without its comments and string constants.

    Any other element gives None.
    """
    if isinstance(element, sa.TextClause):
        return sql_text.code_of(element.text)
    if isinstance(element, sa.ColumnClause) and element.table is None:
        return sql_text.code_of(element.name)
    return None


def own_elements(expression: Any) -> Iterator[Any]:
    """Yield the expression's parts, but not those of its subqueries, which have their own rows."""
    yield expression
    has_own_rows = isinstance(expression, sa.ScalarSelect | sa.Select | sa.FromClause)
    # To SQLAlchemy, a function is a FromClause too.
    if not has_own_rows or isinstance(expression, Function):
        for child in expression.get_children():
            yield from own_elements(child)
    elif isinstance(expression, sa.FunctionElement):
        yield from own_elements(expression.clause_expr)


def windows_in(expression: Expression) -> list[sa.Over[Any]]:
    return [element for element in own_elements(expression) if isinstance(element, sa.Over)]


def has_raw_window(expression: Expression) -> bool:
    return any(sql_text.has_window(raw_sql(element) or "") for element in own_elements(expression))


def has_window(expression: Expression) -> bool:
    return bool(windows_in(expression)) or has_raw_window(expression)


def is_aggregate(element: Any) -> bool:
    if isinstance(element, sa.FunctionFilter | sa.AggregateOrderBy):
        return True
    if isinstance(element, Function):
        name = element.name.lower()
        if name in ("min", "max"):  # With several arguments, SQLite's are no aggregates.
            return len(element.clauses) == 1
        return sql_text.is_aggregate_name(name) or getattr(element, "is_aggregate", False) is True
    return sql_text.has_own_aggregate(raw_sql(element) or "")


def only_counts(expression: Expression) -> bool:
    """Whether all its aggregates only count rows or values. A count does not reveal the values."""
    if has_window(expression):
        return False
    for element in filter(is_aggregate, own_elements(expression)):
        if not isinstance(element, Function) or element.name.lower() != "count":
            return False
        if not all(_is_column_or_star(argument) for argument in element.clauses):
            return False
    return True


def _is_column_or_star(argument: Any) -> bool:
    """Whether the argument of a count is `*` or a plain column, with or without DISTINCT."""
    if getattr(argument, "operator", None) is operators.distinct_op:
        argument = argument.element
    counted = _bare(argument)
    if not isinstance(counted, sa.ColumnClause):
        return False
    return not counted.is_literal or counted.name == "*"


def has_aggregate(expression: Any) -> bool:
    """Whether the expression combines several rows into one.

    A window's own function does not count, since it leaves the rows as they are.
    """
    if is_aggregate(expression):
        return True
    if isinstance(expression, sa.ScalarSelect):
        return False
    return any(has_aggregate(part) for part in _arguments(expression))


def ungrouped_columns(
    expression: Any, group_by: Sequence[Expression], tables: set[sa.FromClause]
) -> Iterator[str]:
    """Yield the columns of these tables that are neither grouped by nor inside an aggregate."""
    if is_aggregate(expression) or any(is_same(expression, term) for term in group_by):
        return
    sql = raw_sql(expression)
    if sql is not None:
        if sql_text.words_in(sql) and not sql_text.has_window(sql):
            yield sql
    elif isinstance(expression, sa.ColumnClause):
        if expression.table in tables:
            yield str(expression)
    else:
        for part in _arguments(expression):
            yield from ungrouped_columns(part, group_by, tables)


def _arguments(element: Any) -> list[Any]:
    """Return an element's children. For a window, its function's arguments replace the function."""
    if isinstance(element, sa.TableClause):
        return []
    if not isinstance(element, sa.Over):
        return list(element.get_children())
    function: Any = element.element
    parts: list[Any] = [element.partition_by, element.order_by]
    while isinstance(function, sa.FunctionFilter | sa.AggregateOrderBy):
        children = function.get_children()
        parts += [child for child in children if not isinstance(child, sa.FunctionElement)]
        function = function.func if isinstance(function, sa.FunctionFilter) else function.element
    parts += function.get_children()
    return [part for part in parts if part is not None]


def is_same(one: Any, other: Any) -> bool:
    """Whether two expressions are the same SQL, also if they were written twice."""
    one = _bare(one)
    other = _bare(other)
    if isinstance(one, sa.ColumnClause) and isinstance(other, sa.ColumnClause):
        return one.name == other.name and one.table == other.table
    return isinstance(one, sa.ColumnElement) and one.compare(other)


def is_constant(expression: Expression) -> bool:
    value = _bare(expression)
    if isinstance(value, sa.BindParameter | sa.Null):
        return True
    sql = raw_sql(value)
    return sql is not None and not sql_text.words_in(sql)


def _bare(element: Any) -> Any:
    """Remove the labels and brackets around an element."""
    while isinstance(element, sa.Label | sa.Grouping):
        element = element.element
    return element


def with_terms_of(expression: Expression, group_by: Sequence[Expression]) -> Expression:
    """Replace each part that equals a term of `group_by` with that term's own object.

    Otherwise their constants would be separate parameters, and PostgreSQL would not see that the
    part is grouped.
    """
    if not group_by:
        return expression

    def replace(element: Any, **_: Any) -> Any:
        return next((term for term in group_by if is_same(element, term)), None)

    return visitors.replacement_traverse(expression, {}, replace)


def partitioned(expression: Expression, flags: Sequence[Expression]) -> Expression:
    """Add the flags to each window's PARTITION BY.

    No row's value is then computed from rows with other flags.
    """
    if not windows_in(expression):
        return expression

    def add_flags(window: sa.Over[Any]) -> None:
        own = window.partition_by.clauses if window.partition_by is not None else []
        window.partition_by = sa.ClauseList(*own, *flags)

    subqueries = [
        element for element in own_elements(expression) if isinstance(element, sa.ScalarSelect)
    ]
    return visitors.cloned_traverse(expression, {"stop_on": subqueries}, {"over": add_flags})
