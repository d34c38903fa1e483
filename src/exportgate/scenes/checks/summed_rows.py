"""Whether a condition on a subquery, a view or SQL text would come after sums or windows inside it.

That is harmless only for a column that has one value in all the rows of each sum or window.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.functions import Function

from exportgate.scenes import aggregates, sql_text
from exportgate.scenes.aggregates import has_aggregate, is_same, own_elements
from exportgate.scenes.lineage import with_sources
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Expression, joined_in


def columns_from(relation: sa.FromClause, expression: Any) -> list[sa.ColumnClause[Any]]:
    """Return the relation's columns that the expression uses, or that its SQL text may name."""
    parts = list(sa.sql.visitors.iterate(expression))
    columns = [one for one in parts if isinstance(one, sa.ColumnClause) and one.table == relation]
    for text in filter(None, map(aggregates.raw_sql, parts)):
        words = sql_text.words_in(text)
        for column in relation.c:
            if isinstance(column, sa.ColumnClause) and column.name.lower() in words:
                columns.append(column)
    return columns


def comes_after_sums(column: sa.ColumnClause[Any], shown: Sequence[sa.ColumnClause[Any]]) -> bool:
    """Whether a condition on the column would come after a sum or a window in `shown`.

    `shown` are the columns of the same relation that the scene shows. We follow them and the
    column down through subqueries together.
    """
    for select in _selects_of(column.table):
        definition = _definition(column, select)
        values = [_definition(one, select) for one in shown]
        if any(map(has_aggregate, values)) and not _is_grouped_by(definition, select):
            return True
        windows = [window for value in values for window in aggregates.windows_in(value)]
        if not all(_is_partitioned_by(definition, window) for window in windows):
            return True
        if any(map(aggregates.has_raw_window, values)):
            return True
        for inner in own_elements(definition):
            if isinstance(inner, sa.ColumnClause) and inner.table is not None:
                inner_shown = [one for value in values for one in columns_from(inner.table, value)]
                if comes_after_sums(inner, inner_shown):
                    return True
    return False


def _is_partitioned_by(definition: Expression, window: sa.Over[Any]) -> bool:
    if window.partition_by is None:
        return False
    return _is_among(definition, window.partition_by.clauses)


def _is_grouped_by(definition: Expression, select: sa.Select[Any]) -> bool:
    """Whether the definition has one value in each group of the SELECT."""
    if has_aggregate(definition):
        return False
    terms = [_named_column(term, select) for term in select._group_by_clauses]  # noqa: SLF001
    tables = {table for source in select.get_final_froms() for table in joined_in(source)}
    for table in tables:
        # Grouping by a table's primary key groups by all its columns.
        if table.primary_key and all(_is_among(part, terms) for part in table.primary_key):
            terms += table.c
    return not any(aggregates.ungrouped_columns(definition, terms, tables))


def _is_among(expression: Any, terms: Sequence[Any]) -> bool:
    return any(is_same(expression, term) for term in terms)


def _named_column(term: Any, select: sa.Select[Any]) -> Any:
    """Resolve a term of GROUP BY that is the name of a selected column."""
    name = getattr(term, "element", None)
    if isinstance(name, str):
        return select.selected_columns.get(name, term)
    return term


def _selects_of(relation: Any) -> list[sa.Select[Any]]:
    """Return the SELECTs behind a relation: none for a table or SQL text, several for a union."""
    if isinstance(relation, sa.Select):
        return [relation]
    if isinstance(relation, sa.CompoundSelect):
        return [select for part in relation.selects for select in _selects_of(part)]
    inner = getattr(relation, "element", None)
    return [] if inner is None else _selects_of(inner)


def _definition(column: sa.ColumnClause[Any], select: sa.Select[Any]) -> Expression:
    """Return the expression that the SELECT has in the place of this subquery column."""
    relation: Any = column.table
    place: int = relation.c.keys().index(column.key)
    return select.selected_columns[place]


def may_come_after_sums(scene: Scene, column: sa.ColumnClause[Any], *, is_group_key: bool) -> bool:
    """Like `comes_after_sums`, for a column of a view, SQL text or a table function.

    `is_group_key` makes grouping harmless, but not windows. SQL that we cannot get fails closed.
    """
    if _is_among(column, scene.rows_grouped_by):
        return False
    for text in _opaque_texts(scene, column):
        if text is None or sql_text.has_window(text):
            return True
        if sql_text.may_group(text) and not is_group_key:
            return True
    return False


def _opaque_texts(scene: Scene, column: sa.ColumnClause[Any]) -> Iterator[str | None]:
    """Yield the SQL text that the column comes from, and the definition of each view it may name.

    None stands for SQL that we cannot get.
    """
    views = scene.source.views
    waiting: list[tuple[str, str | None]] = []
    for element in with_sources(column):
        if isinstance(element, sa.TextClause):
            code = sql_text.code_of(element.text)
            yield code
            waiting += views.named_in(code, None)
        elif isinstance(element, sa.TableValuedAlias) and isinstance(element.element, Function):
            if not sql_text.is_harmless_table_function(element.element.name):
                yield None
        elif isinstance(element, sa.TableClause) and views.is_view(element.name, element.schema):
            waiting.append((element.name.lower(), element.schema))
    seen = set()
    while waiting:
        name, schema = waiting.pop()
        if (name, schema) in seen:
            continue
        seen.add((name, schema))
        definition = views.definition(name, schema)
        yield None if definition is None else sql_text.code_of(definition)
        waiting += views.named_in(definition or "", schema)
