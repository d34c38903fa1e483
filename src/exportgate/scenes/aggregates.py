"""Finding the parts of an expression that are computed from several rows: aggregates and windows."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import operators, visitors
from sqlalchemy.sql.functions import Function

from exportgate.scenes import sql_text
from exportgate.scenes.sql import Expression


def raw_sql(element: Any) -> str | None:
    """The text of a piece of hand-written SQL, without its comments and string constants."""
    if isinstance(element, sa.TextClause):
        return sql_text.code_of(element.text)
    if isinstance(element, sa.ColumnClause) and element.table is None:
        return sql_text.code_of(element.name)
    return None


def own_elements(expression: Any) -> Iterator[Any]:
    """The expression's parts, without those of its subqueries, which have rows of their own."""
    yield expression
    if not isinstance(expression, sa.ScalarSelect | sa.Select | sa.FromClause) or isinstance(
        expression, Function
    ):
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
    """Whether all its aggregates just count rows or values, which tells nothing of what those are."""
    if has_window(expression):
        return False
    for element in filter(is_aggregate, own_elements(expression)):
        if not isinstance(element, Function) or element.name.lower() != "count":
            return False
        for argument in element.clauses:
            is_distinct = getattr(argument, "operator", None) is operators.distinct_op
            counted = _bare(argument.element if is_distinct else argument)
            if not isinstance(counted, sa.ColumnClause) or (
                counted.is_literal and counted.name != "*"
            ):
                return False
    return True


def has_aggregate(expression: Any) -> bool:
    """A sum that is a window's own function does not count, since it leaves the rows as they are."""
    if is_aggregate(expression):
        return True
    if isinstance(expression, sa.ScalarSelect):
        return False
    return any(has_aggregate(part) for part in _arguments(expression))


def ungrouped_columns(
    expression: Any, group_by: Sequence[Expression], tables: set[sa.FromClause]
) -> Iterator[str]:
    """The columns of these tables that are neither grouped by nor inside an aggregate."""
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
    """The children of an element. For a window, its function's arguments stand in place of the function."""
    if isinstance(element, sa.TableClause):
        return []
    if not isinstance(element, sa.Over):
        return list(element.get_children())
    function: Any = element.element
    parts: list[Any] = [element.partition_by, element.order_by]
    while isinstance(function, sa.FunctionFilter | sa.AggregateOrderBy):
        parts += [
            child for child in function.get_children() if not isinstance(child, sa.FunctionElement)
        ]
        function = function.func if isinstance(function, sa.FunctionFilter) else function.element
    return [part for part in (*parts, *function.get_children()) if part is not None]


def is_same(one: Any, other: Any) -> bool:
    """Whether two expressions are the same SQL, also if they were written twice."""
    one, other = _bare(one), _bare(other)
    if isinstance(one, sa.ColumnClause) and isinstance(other, sa.ColumnClause):
        return one.name == other.name and one.table == other.table
    return isinstance(one, sa.ColumnElement) and one.compare(other)


def is_constant(expression: Expression) -> bool:
    value = _bare(expression)
    sql = raw_sql(value)
    return isinstance(value, sa.BindParameter | sa.Null) or (
        sql is not None and not sql_text.words_in(sql)
    )


def _bare(element: Any) -> Any:
    while isinstance(element, sa.Label | sa.Grouping):
        element = element.element
    return element


def with_terms_of(expression: Expression, group_by: Sequence[Expression]) -> Expression:
    """Uses the very objects of `group_by` for parts that equal them.

    Otherwise their constants would be other parameters, and PostgreSQL would not see that they are grouped.
    """

    def replace(element: Any, **_: Any) -> Any:
        return next((term for term in group_by if is_same(element, term)), None)

    return visitors.replacement_traverse(expression, {}, replace) if group_by else expression


def partitioned(expression: Expression, flags: Sequence[Expression]) -> Expression:
    """Adds the flags to each window's PARTITION BY, so that no row's value is computed from rows with other flags."""
    if not windows_in(expression):
        return expression

    def add_flags(window: sa.Over[Any]) -> None:
        own = window.partition_by.clauses if window.partition_by is not None else []
        window.partition_by = sa.ClauseList(*own, *flags)

    subqueries = [
        element for element in own_elements(expression) if isinstance(element, sa.ScalarSelect)
    ]
    return visitors.cloned_traverse(expression, {"stop_on": subqueries}, {"over": add_flags})
