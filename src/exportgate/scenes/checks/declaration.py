"""Faults in a scene's declaration that show without a database.

Each stops start-up, with a message that says how to fix it.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from exportgate.errors import ProblemError, SetupError
from exportgate.scenes.checks.expressions import (
    ID_TYPES,
    KEY_TYPES,
    column_faults,
    id_faults,
    join_faults,
    label_faults,
    time_faults,
)
from exportgate.scenes.checks.fields import NAME, NAME_RULE, fields_faults
from exportgate.scenes.checks.names import names_faults
from exportgate.scenes.checks.reports import condition_faults, grouping_faults
from exportgate.scenes.context import Context
from exportgate.scenes.filters import Among, Filter, OnColumn, OnDay
from exportgate.scenes.hand_written import Parameter
from exportgate.scenes.reveals import shows_key
from exportgate.scenes.scene import SHARED, UNSCOPED, Declared, Related, Scene
from exportgate.scenes.sql import Holds, holds, joined_in, tables_of
from exportgate.scenes.time_filters import OnTime


def faults_of(scene: Scene) -> Iterator[str]:
    """Yield the faults in order. Later checks rely on earlier ones, so take only the first."""
    if not NAME.fullmatch(scene.name):
        yield f"its name {NAME_RULE}."
    yield from label_faults("its label", scene.label)
    if not isinstance(scene.rows, sa.FromClause):
        yield (
            "`rows` must be a table, a model, a join or a subquery. "
            "For a SELECT, use .subquery() or sql_rows()."
        )
    yield from _key_faults(scene)
    yield from _order_faults(scene)
    yield from join_faults("`where`", scene.where, scene.rows)
    yield from _scope_faults(scene)
    if scene.tenant is not None and scene.tenant is not SHARED:
        yield from id_faults("`tenant`", scene.tenant, scene.rows)
    yield from fields_faults(scene, scene.fields, scene.rows)
    for field in scene.fields:
        if field.guarded and shows_key(scene, field):
            yield (
                f"its key is the guarded field {field.key!r}, "
                "and keys appear in errors and lists. Use another key."
            )
    for name, declared in scene.filters.items():
        yield from _filter_faults(scene, f"the filter {name!r}", declared)
    for name, declared in scene.filters.items():
        if isinstance(declared, Among) and declared.names is not None:
            yield from names_faults(scene, f"the filter {name!r}", declared)
    for name, condition in scene.sample_conditions.items():
        yield from join_faults(f"the filter {name!r}", condition, scene.rows)
    yield from grouping_faults(scene)


def require_sound_conditions(scene: Scene, filters: Mapping[str, Any], context: Context) -> None:
    """Check those filters of a request that start-up could not try.

    Such a filter accepts only values of its own form, so it rejected the sample.
    """
    for name, value in filters.items():
        if name in scene.sample_conditions:
            continue
        condition = scene.condition(name, value, context)
        faults = list(join_faults(f"the filter {name!r}", condition, scene.rows))
        faults += condition_faults(scene, name, condition)
        if faults:
            raise SetupError(f"Scene {scene.name!r}: {faults[0]}")


def _key_faults(scene: Scene) -> Iterator[str]:
    """Check `key`, and the columns that the rows are grouped by."""
    if not scene.key_parts:
        yield "`key` is empty. Give the column or columns that tell its rows apart."
    for part in scene.group_by:
        yield from column_faults("`group_by`", part, scene.rows)
    for part in scene.rows_grouped_by:
        yield from column_faults("`rows_grouped_by`", part, scene.rows)
    for part in scene.key_parts:
        if scene.group_by:
            yield from column_faults("`key`", part, scene.rows)
        else:
            yield from id_faults("`key`", part, scene.rows, allowed=KEY_TYPES)


def _order_faults(scene: Scene) -> Iterator[str]:
    for term in scene.order:
        # In desc("total"), the name lies two elements deep.
        inner = getattr(term, "element", None)
        if isinstance(getattr(inner, "element", None), str):
            yield "`order` names a column as text. Give the expression itself, as in total.desc()."
        yield from column_faults("`order`", term, scene.rows)


def _scope_faults(scene: Scene) -> Iterator[str]:
    if scene.scope is UNSCOPED:
        return
    if not scene.scope or isinstance(scene.scope, Declared):
        yield (
            "it has no scope. Map each dimension to a column, "
            "as in scope={'dept': user.c.dept_id}, "
            "or say scope=UNSCOPED if everyone with access may have every row."
        )
        return
    for dimension, mapped in scene.scope.items():
        what = f"the scope {dimension!r}"
        if isinstance(mapped, Related):
            yield from _related_faults(scene, what, mapped)
        else:
            yield from id_faults(what, mapped, scene.rows)


def _related_faults(scene: Scene, what: str, related: Related) -> Iterator[str]:
    scene_tables = joined_in(scene.rows)
    column_tables = tables_of(related.column)
    on_tables = tables_of(related.on)
    is_outside = not column_tables & scene_tables
    is_tied = bool(on_tables & scene_tables) and column_tables <= on_tables
    if not (is_outside and is_tied and holds(related.column) in ID_TYPES):
        yield (
            f"{what} needs an id column of a table outside `rows`, "
            "and an `on` that ties that table to `rows`."
        )


def _filter_faults(scene: Scene, what: str, declared: Filter) -> Iterator[str]:
    if not isinstance(declared, Filter):
        yield f"{what} is not a filter. Wrap the column, as in Equals(column)."
    if declared.label:
        yield from label_faults(f"the label of {what}", declared.label)
    if isinstance(declared, OnColumn):
        yield from column_faults(what, declared.column, scene.rows)
        if holds(declared.column) not in declared.accepts:
            accepted = " or ".join(sorted(declared.accepts))
            yield (
                f"{what} needs a column of type {accepted}. Use another filter, or sqlalchemy.cast."
            )
        if isinstance(declared, OnDay | OnTime) and holds(declared.column) is Holds.TIME:
            yield from time_faults(scene, what, declared.column)
    if isinstance(declared, Parameter) and not declared.is_used_in(scene.rows):
        yield (
            f"{what} is a Parameter that `rows` does not use. Give it to sql_rows in `parameters`."
        )
    try:
        declared.options()
    except ProblemError:
        yield f"the choices of {what} must have {declared.takes} values, as its column has."
    for key in set(declared.reveals) - set(scene.catalogue):
        yield f"{what} says that it reveals {key!r}, which is not one of the fields."
