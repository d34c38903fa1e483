"""Faults in scenes that sum rows or use windows. Each stops start-up, with its fix.

A sum is right only if scope, tenant and filters have removed their rows before it is taken.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from exportgate.scenes import aggregates
from exportgate.scenes.aggregates import has_aggregate, has_window, is_same, own_elements
from exportgate.scenes.batches import Loaded
from exportgate.scenes.context import SAMPLE_CONTEXT
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.reveals import is_opaque, possibly_revealed_by, reads_only_the_key, revealed_by, with_sources
from exportgate.scenes.scene import Declared, Related, Scene
from exportgate.scenes.sql import Expression, Ordering, joined_in, tables_of

_Named = tuple[str, Any]
"""An expression, and how a message calls it."""


def grouping_faults(scene: Scene) -> Iterator[str]:
    """Those that show without a database."""
    for what, condition in [*_limits(scene), *_filters(scene), ("`where`", scene.where)]:
        if condition is not None and (has_aggregate(condition) or has_window(condition)):
            yield f"{what} uses a sum or a window, but it must apply before those. Use a column of the rows."
    for term in scene.group_by:
        if has_aggregate(term) or has_window(term):
            yield "`group_by` cannot hold a sum or a window."
    for what, value in _outputs(scene):
        if not scene.group_by and has_aggregate(value):
            yield f"{what} sums rows, but the scene has no `group_by`. Add that, or use a window with .over()."
        for column in aggregates.ungrouped_columns(value, scene.group_by, joined_in(scene.rows)):
            if scene.group_by:
                yield f"{what} uses {column}, which is not in `group_by`. Add it there, or take its sum, min or max."
    if scene.group_by and any(isinstance(field, Group) for field in scene.fields):
        yield "a scene with `group_by` cannot have a Group field. Use a Batch, or a sum with .filter()."


def faults_with_database(scene: Scene) -> Iterator[str]:
    """Those that depend on which relations are views."""
    for relation in joined_in(scene.rows):
        yield from _already_summed_faults(scene, relation)
    for field in scene.fields:
        if isinstance(field, Single) and not isinstance(field.value, Loaded):
            yield from _guard_faults(scene, field, field.value)
    for term in scene.order:
        value = Ordering.of(term, nulls_are_largest=True).value
        if scene.field_showing(value) is None and not reads_only_the_key(scene, value):
            for field in possibly_revealed_by(scene, value):
                yield (
                    f"`order` may reveal the guarded field {field.key!r}, since SQL text or a view hides what is "
                    "read. Order by the value of one of the fields."
                )


def _limits(scene: Scene) -> list[_Named]:
    """What decides whose rows they are."""
    found: list[_Named] = []
    if scene.scope and not isinstance(scene.scope, Declared):
        for dimension, mapped in scene.scope.items():
            found.append((f"the scope {dimension!r}", mapped.on if isinstance(mapped, Related) else mapped))
    if scene.tenant is not None and not isinstance(scene.tenant, Declared):
        found.append(("`tenant`", scene.tenant))
    return found


def _filters(scene: Scene) -> list[_Named]:
    return [
        (f"the filter {name!r}", declared.clause(declared.sample(), SAMPLE_CONTEXT, scene.source.dialect))
        for name, declared in scene.filters.items()
    ]


def _outputs(scene: Scene) -> list[_Named]:
    """What is selected or sorted by."""
    found: list[_Named] = [("`key`", part) for part in scene.key_parts]
    found += [("`order`", term) for term in scene.order]
    for field in scene.fields:
        if isinstance(field, Single):
            value = field.value.batch.by if isinstance(field.value, Loaded) else field.value
            found.append((f"the field {field.key!r}", value))
    return found


def _guard_faults(scene: Scene, field: Single, value: Expression) -> Iterator[str]:
    """The sum of one row is that row's value, so it needs the guards of the field that it reads."""
    if not any(has_aggregate(part) or has_window(part) for part in _traced(value)):
        return
    if getattr(value, "name", None) == "count" and not has_window(value):
        arguments = list(own_elements(value))
        if not any(isinstance(part, sa.Case | sa.BinaryExpression) for part in arguments):
            return  # It tells only how many values there are.
    for read in revealed_by(scene, value, field.reveals):
        missing = _missing_guard(field, read)
        if missing is None:
            continue
        fix = f"Give it {missing} too"
        if is_opaque(scene, value) or read in possibly_revealed_by(scene, value):
            fix += ", or say reveals=[] if it does not"
        yield f"the field {field.key!r} is a sum or a window that may read the guarded field {read.key!r}. {fix}."


def _missing_guard(field: Field, read: Field) -> str | None:
    if read.masked and not field.masked:
        return "a mask"
    if read.sensitive and not field.sensitive:
        return "sensitive=True"
    if read.visible_to and field.visible_to is not read.visible_to:
        return "the same visible_to"
    return None


def _traced(value: Expression) -> Iterator[Expression]:
    """The value, and what each subquery column in it is defined as."""
    yield value
    for element in own_elements(value):
        if isinstance(element, sa.ColumnClause):
            for base in element.base_columns:
                if not isinstance(base, sa.ColumnClause):
                    yield from _traced(base)


def _already_summed_faults(scene: Scene, relation: sa.FromClause) -> Iterator[str]:
    """A condition on a relation that has summed its rows is right only on a column that it grouped by."""
    conditions = _limits(scene)
    # A relation that is only joined to the scene's rows gives them an attribute, which may be filtered on.
    if relation in tables_of(*scene.key_parts):
        conditions += _filters(scene)
    shown = [column for _, value in _outputs(scene) for column in _columns_from(relation, value)]
    for what, condition in conditions:
        for column in _columns_from(relation, condition):
            if _is_applied_too_late(column, shown):
                yield (
                    f"{what} would apply after the sums or windows in `rows`, which would count rows outside it. "
                    "Give the single rows as `rows`, and use `group_by` or .over() in the scene's own fields."
                )
            if _may_be_applied_too_late(scene, column):
                yield (
                    f"{what} is on a view or SQL text that groups rows or uses windows, so it would apply after "
                    f"those. If each sum there is over rows with one value of {column.name}, name that column in "
                    "`rows_grouped_by`. If not, give the single rows as `rows`, and use `group_by`."
                )


def _columns_from(relation: sa.FromClause, expression: Any) -> list[sa.ColumnClause[Any]]:
    parts = sa.sql.visitors.iterate(expression)
    columns = [part for part in parts if isinstance(part, sa.ColumnClause) and part.table == relation]
    for element in sa.sql.visitors.iterate(expression):
        words = aggregates.words_in(aggregates.raw_sql(element) or "")
        columns += [one for one in relation.c if isinstance(one, sa.ColumnClause) and one.name.lower() in words]
    return columns


def _is_applied_too_late(column: sa.ColumnClause[Any], shown: Sequence[sa.ColumnClause[Any]]) -> bool:
    """Follows the column down through subqueries, beside the columns that the scene shows."""
    for select in _selects_of(column.table):
        definition = _definition(column, select)
        values = [_definition(one, select) for one in shown]
        if any(map(has_aggregate, values)) and (has_aggregate(definition) or not select._group_by_clauses):
            return True
        for window in (window for value in values for window in aggregates.windows_in(value)):
            partition = window.partition_by.clauses if window.partition_by is not None else []
            if not any(is_same(definition, term) for term in partition):
                return True
        if any(map(aggregates.has_raw_window, values)):
            return True
        for inner in own_elements(definition):
            if isinstance(inner, sa.ColumnClause) and inner.table is not None:
                inner_shown = [one for value in values for one in _columns_from(inner.table, value)]
                if _is_applied_too_late(inner, inner_shown):
                    return True
    return False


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


def _may_be_applied_too_late(scene: Scene, column: sa.ColumnClause[Any]) -> bool:
    if any(is_same(column, term) for term in scene.rows_grouped_by):
        return False
    texts = list(_opaque_texts(scene, column))
    if any(map(aggregates.text_has_window, texts)):
        return True
    # A key tells the groups apart, so its columns are grouped by.
    is_key = not scene.group_by and any(is_same(column, part) for part in scene.key_parts)
    return any(map(aggregates.text_groups, texts)) and not is_key


def _opaque_texts(scene: Scene, column: sa.ColumnClause[Any]) -> Iterator[str]:
    """The SQL text that the column comes from, with the definition of each view that it may name."""
    views = scene.source.views
    waiting: list[tuple[str, str | None]] = []
    for element in with_sources(column):
        if isinstance(element, sa.TextClause):
            yield element.text
            waiting += views.named_in(element.text, None)
        elif isinstance(element, sa.TableClause) and views.is_view(element.name, element.schema):
            waiting.append((element.name.lower(), element.schema))
    seen = set()
    while waiting:
        view = waiting.pop()
        if view not in seen:
            seen.add(view)
            definition = views.definition(*view)
            yield definition
            waiting += views.named_in(definition, view[1])
