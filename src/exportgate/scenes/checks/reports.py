"""Faults in scenes that sum rows or use windows.

Each stops start-up, with a message that says how to fix it. A sum is right only if scope, tenant
and filters have removed their rows before it is taken.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

import sqlalchemy as sa

from exportgate.scenes import aggregates
from exportgate.scenes.aggregates import has_aggregate, has_window, own_elements
from exportgate.scenes.batches import Loaded
from exportgate.scenes.checks.summed_rows import columns_from, comes_after_sums, may_come_after_sums
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.reveals import possibly_revealed_by, reads_only_the_key, revealed_by
from exportgate.scenes.scene import Declared, Related, Scene
from exportgate.scenes.sql import Expression, Ordering, joined_in, tables_of

_Named = tuple[str, Any]
"""How a message names an expression, and the expression."""


def grouping_faults(scene: Scene) -> Iterator[str]:
    """Yield the faults that show without a database."""
    conditions = [*_scope_and_tenant(scene), *_filters(scene), ("`where`", scene.where)]
    yield from _late_condition_faults(conditions)
    for term in scene.group_by:
        if _combines_rows(term):
            yield "`group_by` cannot hold a sum or a window."
    for what, value in _outputs(scene):
        yield from _output_faults(scene, what, value)
    if scene.group_by and any(isinstance(field, Group) for field in scene.fields):
        yield (
            "a scene with `group_by` cannot have a Group field. "
            "Use a Batch, or a sum with .filter()."
        )


def faults_with_database(scene: Scene) -> Iterator[str]:
    """Yield the faults that depend on which relations are views."""
    yield from _summed_rows_faults(scene, _scope_and_tenant(scene), are_filters=False)
    yield from _summed_rows_faults(scene, _filters(scene), are_filters=True)
    for field in scene.fields:
        if isinstance(field, Single) and not isinstance(field.value, Loaded):
            yield from _guard_faults(scene, field, field.value)
    for term in scene.order:
        value = Ordering.of(term, nulls_are_largest=True).value
        if scene.field_showing(value) is not None or reads_only_the_key(scene, value):
            continue
        for field in possibly_revealed_by(scene, value):
            yield (
                f"`order` may reveal the guarded field {field.key!r}, "
                "since SQL text or a view hides what is read. "
                "Order by the value of one of the fields."
            )


def condition_faults(scene: Scene, filter_name: str, condition: Any) -> Iterator[str]:
    """Yield the faults in the condition of one filter."""
    named = [(f"the filter {filter_name!r}", condition)]
    yield from _late_condition_faults(named)
    yield from _summed_rows_faults(scene, named, are_filters=True)


def _combines_rows(expression: Expression) -> bool:
    return has_aggregate(expression) or has_window(expression)


def _output_faults(scene: Scene, what: str, value: Expression) -> Iterator[str]:
    if scene.group_by:
        tables = joined_in(scene.rows)
        for column in aggregates.ungrouped_columns(value, scene.group_by, tables):
            yield (
                f"{what} uses {column}, which is not in `group_by`. "
                "Add it there, or take its sum, min or max."
            )
    elif has_aggregate(value):
        yield (
            f"{what} sums rows, but the scene has no `group_by`. "
            "Add that, or use a window with .over()."
        )
    if _scope_and_tenant(scene) and _sums_own_table(scene, value):
        yield (
            f"{what} sums the scene's table in a subquery of its own, which scope does not reach. "
            "Use a window, such as func.sum(column).over()."
        )


def _late_condition_faults(conditions: list[_Named]) -> Iterator[str]:
    for what, condition in conditions:
        if condition is not None and _combines_rows(condition):
            yield (
                f"{what} uses a sum or a window, but it must apply before those. "
                "Use a column of the rows."
            )


def _scope_and_tenant(scene: Scene) -> list[_Named]:
    """Return the expressions that decide who may have a row."""
    found: list[_Named] = []
    if scene.scope and not isinstance(scene.scope, Declared):
        for dimension, mapped in scene.scope.items():
            expression = mapped.on if isinstance(mapped, Related) else mapped
            found.append((f"the scope {dimension!r}", expression))
    if scene.tenant is not None and not isinstance(scene.tenant, Declared):
        found.append(("`tenant`", scene.tenant))
    return found


def _filters(scene: Scene) -> list[_Named]:
    conditions = scene.sample_conditions
    return [(f"the filter {name!r}", condition) for name, condition in conditions.items()]


def _outputs(scene: Scene) -> list[_Named]:
    """Return the expressions that are selected or sorted by."""
    found: list[_Named] = [("`key`", part) for part in scene.key_parts]
    found += [("`order`", term) for term in scene.order]
    for field in scene.fields:
        if isinstance(field, Single):
            value = field.value.batch.by if isinstance(field.value, Loaded) else field.value
            found.append((f"the field {field.key!r}", value))
    return found


def _guard_faults(scene: Scene, field: Single, value: Expression) -> Iterator[str]:
    """Check that a sum or a window has the guards of each field that it reads.

    The sum of one row is that row's value.
    """
    for part in _with_definitions(value):
        if not _combines_rows(part) or aggregates.only_counts(part):
            continue
        for read in revealed_by(scene, part, field.reveals):
            missing = _missing_guard(field, read)
            if missing is None:
                continue
            fix = f"Give it {missing} too"
            if read in possibly_revealed_by(scene, part):
                fix += ", or say reveals=[] if it does not"
            yield (
                f"the field {field.key!r} is a sum or a window "
                f"that may read the guarded field {read.key!r}. {fix}."
            )


def _missing_guard(field: Field, read: Field) -> str | None:
    if read.masked and not field.masked:
        return "a mask"
    if read.sensitive and not field.sensitive:
        return "sensitive=True"
    if read.visible_to and field.visible_to is not read.visible_to:
        return "the same visible_to"
    return None


def _with_definitions(value: Expression) -> Iterator[Expression]:
    """Yield the value, what its subqueries select, and the definitions of its subquery columns."""
    yield value
    for element in own_elements(value):
        if isinstance(element, sa.ScalarSelect):
            for selected in getattr(element.element, "selected_columns", ()):
                yield from _with_definitions(selected)
        elif isinstance(element, sa.ColumnClause):
            for base in element.base_columns:
                if not isinstance(base, sa.ColumnClause):
                    yield from _with_definitions(base)


def _sums_own_table(scene: Scene, value: Expression) -> bool:
    """Whether the value sums one of the scene's tables in a subquery that is not tied to the row.

    The grand total for a share is an example.
    """
    own_tables = {_unaliased(table) for table in joined_in(scene.rows)}
    for subquery in own_elements(value):
        if isinstance(subquery, sa.ScalarSelect) and isinstance(subquery.element, sa.Select):
            parts = sa.sql.visitors.iterate(subquery)
            columns = [part for part in parts if isinstance(part, sa.ColumnClause)]
            tables = {column.table for column in columns if column.table is not None}
            is_sum = any(map(has_aggregate, subquery.element.selected_columns))
            # A subquery that is tied to the row names a second table or alias.
            if is_sum and len(tables) == 1 and _unaliased(tables.pop()) in own_tables:
                return True
    return False


def _unaliased(table: Any) -> Any:
    return table.element if isinstance(table, sa.Alias) else table


def _shown_columns(scene: Scene, relation: sa.FromClause) -> list[sa.ColumnClause[Any]]:
    return [column for _, value in _outputs(scene) for column in columns_from(relation, value)]


def _summed_rows_faults(
    scene: Scene, conditions: list[_Named], *, are_filters: bool
) -> Iterator[str]:
    """Check that no condition would apply after sums or windows inside the scene's `rows`."""
    # For filters, only the key's relations matter. One that is only joined to the scene's rows
    # gives them an attribute, which may be filtered on.
    relations = tables_of(*scene.key_parts) if are_filters else joined_in(scene.rows)
    shown = {relation: _shown_columns(scene, relation) for relation in relations}
    for relation, (what, condition) in product(shown, conditions):
        for column in columns_from(relation, condition):
            if comes_after_sums(column, shown[relation]):
                yield (
                    f"{what} would apply after the sums or windows in `rows`, "
                    "which would count rows outside it. Give the single rows as `rows`, "
                    "and use `group_by` or .over() in the scene's own fields."
                )
            # A filter on the key only picks whole groups.
            picks_groups = are_filters and not scene.group_by and reads_only_the_key(scene, column)
            if may_come_after_sums(scene, column, is_group_key=picks_groups):
                yield (
                    f"{what} is on a view, function or SQL text that may group rows or use "
                    "windows, and would apply after those. If each sum there is over rows with "
                    f"one value of {column.name}, name that column in `rows_grouped_by`. "
                    "If not, give the single rows as `rows`, and use `group_by`."
                )
