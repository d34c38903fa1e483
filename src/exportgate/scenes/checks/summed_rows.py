"""Whether a condition on a subquery, a view or SQL text would come after sums or windows inside it.

That is harmless only for a column that has one value in all the rows of each sum or window.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.functions import Function

from exportgate.scenes import aggregates, sql_text
from exportgate.scenes.aggregates import has_aggregate, is_same, own_elements
from exportgate.scenes.reveals import with_sources
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Expression, joined_in


def columns_from(relation: sa.FromClause, expression: Any) -> list[sa.ColumnClause[Any]]:
    parts = sa.sql.visitors.iterate(expression)
    columns = [
        part for part in parts if isinstance(part, sa.ColumnClause) and part.table == relation
    ]
    for element in sa.sql.visitors.iterate(expression):
        words = sql_text.words_in(aggregates.raw_sql(element) or "")
        columns += [
            one
            for one in relation.c
            if isinstance(one, sa.ColumnClause) and one.name.lower() in words
        ]
    return columns


def comes_after_sums(column: sa.ColumnClause[Any], shown: Sequence[sa.ColumnClause[Any]]) -> bool:
    """Follows the column down through subqueries, beside the columns that the scene shows."""
    for select in _selects_of(column.table):
        definition = _definition(column, select)
        values = [_definition(one, select) for one in shown]
        if any(map(has_aggregate, values)) and not _is_grouped_by(definition, select):
            return True
        for window in (window for value in values for window in aggregates.windows_in(value)):
            partition = window.partition_by.clauses if window.partition_by is not None else []
            if not any(is_same(definition, term) for term in partition):
                return True
        if any(map(aggregates.has_raw_window, values)):
            return True
        for inner in own_elements(definition):
            if isinstance(inner, sa.ColumnClause) and inner.table is not None:
                inner_shown = [one for value in values for one in columns_from(inner.table, value)]
                if comes_after_sums(inner, inner_shown):
                    return True
    return False


def _is_grouped_by(definition: Expression, select: sa.Select[Any]) -> bool:
    """Grouping by a table's primary key groups by all its columns."""
    if has_aggregate(definition):
        return False
    terms = [_named_column(term, select) for term in select._group_by_clauses]  # noqa: SLF001
    tables = {table for source in select.get_final_froms() for table in joined_in(source)}
    for table in tables:
        if table.primary_key and all(
            any(is_same(part, term) for term in terms) for part in table.primary_key
        ):
            terms += table.c
    return not any(aggregates.ungrouped_columns(definition, terms, tables))


def _named_column(term: Any, select: sa.Select[Any]) -> Any:
    """A term of GROUP BY may be the name of one of the columns."""
    name = getattr(term, "element", None)
    return select.selected_columns.get(name, term) if isinstance(name, str) else term


def _selects_of(relation: Any) -> list[sa.Select[Any]]:
    """None for a table or SQL text, and several for a union."""
    if isinstance(relation, sa.Select):
        return [relation]
    if isinstance(relation, sa.CompoundSelect):
        return [select for part in relation.selects for select in _selects_of(part)]
    inner = getattr(relation, "element", None)
    return [] if inner is None else _selects_of(inner)


def _definition(column: sa.ColumnClause[Any], select: sa.Select[Any]) -> Expression:
    relation: Any = column.table
    place: int = relation.c.keys().index(column.key)
    return select.selected_columns[place]


def may_come_after_sums(scene: Scene, column: sa.ColumnClause[Any], *, is_group_key: bool) -> bool:
    """For a column of a view, SQL text or a table function. `is_group_key` rules out grouping, but not windows."""
    if any(is_same(column, term) for term in scene.rows_grouped_by):
        return False
    for text in _opaque_texts(scene, column):
        if (
            text is None
            or sql_text.has_window(text)
            or (sql_text.may_group(text) and not is_group_key)
        ):
            return True
    return False


def _opaque_texts(scene: Scene, column: sa.ColumnClause[Any]) -> Iterator[str | None]:
    """The SQL text that the column comes from, with the definition of each view that it may name.

    None stands for SQL that we cannot get.
    """
    views = scene.source.views
    waiting: list[tuple[str, str | None]] = []
    for element in with_sources(column):
        if isinstance(element, sa.TextClause):
            yield sql_text.code_of(element.text)
            waiting += views.named_in(sql_text.code_of(element.text), None)
        elif isinstance(element, sa.TableValuedAlias) and isinstance(element.element, Function):
            if not sql_text.is_harmless_table_function(element.element.name):
                yield None
        elif isinstance(element, sa.TableClause) and views.is_view(element.name, element.schema):
            waiting.append((element.name.lower(), element.schema))
    seen = set()
    while waiting:
        view = waiting.pop()
        if view not in seen:
            seen.add(view)
            definition = views.definition(*view)
            yield definition and sql_text.code_of(definition)
            waiting += views.named_in(definition or "", view[1])
