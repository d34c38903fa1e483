"""Faults in a scene's declaration that show without a database. Each stops start-up, with its fix."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import sqlalchemy as sa

from exportgate.errors import ProblemError, SetupError
from exportgate.scenes.aggregates import has_aggregate
from exportgate.scenes.batches import Loaded
from exportgate.scenes.cells import Kind
from exportgate.scenes.checks.reports import condition_faults, grouping_faults
from exportgate.scenes.context import Context
from exportgate.scenes.fields import Date, DateTime, Decimal, Field, Group, Money, Single, Text
from exportgate.scenes.filters import Filter, OnColumn, OnDay
from exportgate.scenes.hand_written import Parameter
from exportgate.scenes.links import Links
from exportgate.scenes.masks import Mask
from exportgate.scenes.reveals import shows_key
from exportgate.scenes.scene import SHARED, UNSCOPED, Declared, Related, Scene
from exportgate.scenes.sql import (
    Expression,
    Holds,
    converts,
    holds,
    is_exotic,
    joined_in,
    narrows,
    tables_of,
)

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_NAME_RULE = "must be a letter followed by at most 63 letters, digits, _ or -"
_IDS = frozenset([Holds.INTEGER, Holds.TEXT, Holds.UUID])
_MAX_PLACES = 10


def faults_of(scene: Scene) -> Iterator[str]:
    """The faults in order. Later checks rely on earlier ones, so take the first only."""
    if not _NAME.fullmatch(scene.name):
        yield f"its name {_NAME_RULE}."
    if not isinstance(scene.rows, sa.FromClause):
        yield "`rows` must be a table, a model, a join or a subquery. For a SELECT, use .subquery() or sql_rows()."
    if not scene.key_parts:
        yield "`key` is empty. Give the column or columns that tell its rows apart."
    for part in scene.group_by:
        yield from _column_faults("`group_by`", part, scene.rows)
    for part in scene.rows_grouped_by:
        yield from _column_faults("`rows_grouped_by`", part, scene.rows)
    for part in scene.key_parts:
        if scene.group_by:
            yield from _column_faults("`key`", part, scene.rows)
        else:
            yield from _id_faults("`key`", part, scene.rows, _IDS | {Holds.DATE})
    for part in scene.order:
        if isinstance(getattr(getattr(part, "element", None), "element", None), str):
            yield "`order` names a column as text. Give the expression itself, as in total.desc()."
        yield from _column_faults("`order`", part, scene.rows)
    yield from _unjoined("`where`", scene.where, scene.rows)
    yield from _scope_faults(scene)
    yield from _fields_faults(scene, scene.fields, scene.rows)
    for field in scene.fields:
        if field.guarded and shows_key(scene, field):
            yield f"its key is the guarded field {field.key!r}, and keys appear in errors and lists. Use another key."
    for name, declared in scene.filters.items():
        yield from _filter_faults(scene, f"the filter {name!r}", declared)
    for name, condition in scene.sample_conditions.items():
        yield from _unjoined(f"the filter {name!r}", condition, scene.rows)
    yield from grouping_faults(scene)


def require_sound_conditions(scene: Scene, filters: Mapping[str, Any], context: Context) -> None:
    """Check the filters of a request that start-up could not try, since they take only values of their own form."""
    for name, value in filters.items():
        if name not in scene.sample_conditions:
            condition = scene.condition(name, value, context)
            faults = [
                *_unjoined(f"the filter {name!r}", condition, scene.rows),
                *condition_faults(scene, name, condition),
            ]
            if faults:
                raise SetupError(f"Scene {scene.name!r}: {faults[0]}")


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def _scope_faults(scene: Scene) -> Iterator[str]:
    if scene.scope is not UNSCOPED and (not scene.scope or isinstance(scene.scope, Declared)):
        yield (
            "it has no scope. Map each dimension to a column, as in scope={'dept': user.c.dept_id}, "
            "or say scope=UNSCOPED if everyone with access may have every row."
        )
    for dimension, mapped in (
        scene.scope.items() if scene.scope and not isinstance(scene.scope, Declared) else ()
    ):
        what = f"the scope {dimension!r}"
        if not isinstance(mapped, Related):
            yield from _id_faults(what, mapped, scene.rows)
            continue
        own, other, linked = joined_in(scene.rows), tables_of(mapped.column), tables_of(mapped.on)
        if (
            other & own
            or not linked & own
            or not other <= linked
            or holds(mapped.column) not in _IDS
        ):
            yield f"{what} needs an id column of a table outside `rows`, and an `on` that ties that table to `rows`."
    if scene.tenant is not None and scene.tenant is not SHARED:
        yield from _id_faults("`tenant`", scene.tenant, scene.rows)


def _fields_faults(scene: Scene, fields: Iterable[Field], rows: sa.FromClause) -> Iterator[str]:
    if not (fields := list(fields)):
        yield "it has no fields, or a group of it has none. Declare at least one."
    for key in repeated(field.key for field in fields):
        yield f"the field key {key!r} is used twice. Grants go by key, so give each field its own."
    for field in fields:
        what = f"the field {field.key!r}"
        if not _NAME.fullmatch(field.key):
            yield f"the key of {what} {_NAME_RULE}."
        if not field.label.strip():
            yield f"{what} has no label. Give the text for its header."
        if isinstance(field, Group):
            yield from _group_faults(scene, what, field)
        elif isinstance(field, Single):
            yield from _value_faults(scene, what, field, rows)


def _value_faults(scene: Scene, what: str, field: Single, rows: sa.FromClause) -> Iterator[str]:
    if isinstance(field, Text) and not isinstance(field.mask, Mask | None):
        yield f"the mask of {what} must be one such as masks.PHONE or masks.Keep(3, 4)."
    for unknown in set(field.reveals) - set(scene.catalogue):
        yield f"{what} says that it reveals {unknown!r}, which is not one of the fields."
    if isinstance(field, Links) and (
        scene.group_by or any(getattr(one, "required", False) for one in scene.filters.values())
    ):
        yield f"{what} has links, whose row must be found by its key alone: without `group_by` or a required Parameter."
    if isinstance(field, Decimal) and not 0 <= field.places <= _MAX_PLACES:
        yield f"{what} must have 0 to {_MAX_PLACES} places."
    if isinstance(field.value, Loaded):
        yield from _id_faults(f"the batch of {what}", field.value.batch.by, rows)
        key = set(scene.key_parts)
        if (
            scene.tenant in key
            and field.value.batch.by in key - {scene.tenant}
            and field.value.batch.tenant is None
        ):
            yield f"the batch of {what} would load other tenants' values, as its ids repeat. Give it tenant=column."
    elif isinstance(field, Links):
        yield f"{what} must take its links from a Batch."
    else:
        yield from _column_faults(what, field.value, rows)
    if not isinstance(field.value, Loaded) and converts(field.value):
        yield (
            f"{what} has a type that converts what is stored, which an export does not. Do that in SQL or in a Batch, "
            "or ask for the stored value with sqlalchemy.type_coerce."
        )
    held = Holds.UNKNOWN if isinstance(field.value, Loaded) else holds(field.value)
    if (
        not isinstance(field.value, Loaded)
        and field.kind is not Kind.TEXT
        and is_exotic(field.value)
    ):
        yield f"{what} is on a column of type {field.value.type!r}. Cast it to a number, a date or a time."
    if isinstance(field, Money) and field.cents is None and held is not Holds.DECIMAL:
        yield f"{what} could count whole units or hundredths. Say cents=True or cents=False."
    if isinstance(field, DateTime) and not isinstance(field.value, Loaded):
        yield from _time_faults(scene, what, field.value)
    if isinstance(field, Date) and held is Holds.TIME:
        yield (
            f"{what} is a time, whose day depends on the zone. Declare it as DateTime; or, if it holds plain days, "
            "use sqlalchemy.type_coerce(column, sqlalchemy.Date) here and in its filters."
        )


def _group_faults(scene: Scene, what: str, group: Group) -> Iterator[str]:
    own, entries = joined_in(scene.rows), joined_in(group.rows)
    for table in own & entries:
        yield f"{what} joins {table.description}, which the scene's `rows` has too. Give one of them an .alias()."
    if not tables_of(group.on) & own or not tables_of(group.on) & entries:
        yield f"`on` in {what} must tie its `rows` to the scene's."
    if scene.tenant in set(scene.key_parts) - set(sa.sql.visitors.iterate(group.on)):
        yield f"`on` in {what} would match other tenants' entries, as the tenant is part of the key. Compare it too."
    both = scene.rows.join(group.rows, sa.true())
    yield from _unjoined(f"`on` in {what}", group.on, both)
    yield from _column_faults(f"`slot` in {what}", group.slot, both)
    if "{slot}" not in group.header:
        yield f"the header of {what} must contain {{slot}}, as in '{{label}} {{slot}}'."
    if any(
        not isinstance(field, Single)
        or isinstance(field.value, Loaded)
        or field.visible_to
        or field.sensitive
        for field in group.fields
    ):
        yield f"{what} may hold only fields on columns. Put `visible_to` or `sensitive` on the group itself."
    yield from _fields_faults(scene, group.fields, both)
    if any(has_aggregate(field.value) for field in group.fields):
        yield f"{what} has a field that sums rows. Use a subquery for that."


def _filter_faults(scene: Scene, what: str, declared: Filter) -> Iterator[str]:
    if not isinstance(declared, Filter):
        yield f"{what} is not a filter. Wrap the column, as in Equals(column)."
    if isinstance(declared, OnColumn):
        yield from _column_faults(what, declared.column, scene.rows)
        if holds(declared.column) not in declared.accepts:
            accepted = " or ".join(sorted(declared.accepts))
            yield f"{what} needs a column of type {accepted}. Use another filter, or sqlalchemy.cast."
        if isinstance(declared, OnDay) and holds(declared.column) is Holds.TIME:
            yield from _time_faults(scene, what, declared.column)
    if isinstance(declared, Parameter) and not declared.is_used_in(scene.rows):
        yield f"{what} is a Parameter that `rows` does not use. Give it to sql_rows in `parameters`."
    try:
        declared.options()
    except ProblemError:
        yield f"the choices of {what} must have {declared.takes} values, as its column has."
    for key in set(declared.reveals) - set(scene.catalogue):
        yield f"{what} says that it reveals {key!r}, which is not one of the fields."


def _time_faults(scene: Scene, what: str, time: Expression) -> Iterator[str]:
    dialect = scene.source.dialect
    if holds(time) not in (Holds.TIME, Holds.TEXT, Holds.UNKNOWN):
        yield f"{what} is not a time. For a day use Date; turn a number into a time in SQL."
    if dialect.naive_timezone is None and not dialect.knows_zone(time):
        yield f"{what} is a time without a zone. Say which zone it is in: Source(url, naive_timezone='Asia/Shanghai')."


def _id_faults(
    what: str, expression: Any, rows: sa.FromClause, allowed: frozenset[Holds] = _IDS
) -> Iterator[str]:
    yield from _column_faults(what, expression, rows)
    if holds(expression) not in allowed:
        yield f"{what} must be an integer, text or a UUID. Use another column, or sqlalchemy.cast."


def _column_faults(what: str, expression: Any, rows: sa.FromClause) -> Iterator[str]:
    if not isinstance(expression, sa.ColumnElement):
        yield f"{what} must be an SQLAlchemy column or expression, such as table.c.name."
    yield from _unjoined(what, expression, rows)
    if narrows(expression, rows):
        yield (
            f"{what} is of an ORM subclass that shares its table, and selecting it would drop the rows of other "
            "classes. Join the base class, with its kind in the ON clause, and use the table's own column."
        )


def _unjoined(what: str, clause: Any, rows: sa.FromClause) -> Iterator[str]:
    """SQL would pair every row with every row of such a table, so a condition on it would hold for all rows."""
    if isinstance(clause, bool):
        yield f"{what} is a Python bool, not SQL. Compare with == or .is_(), and combine with & and |."
    for table in tables_of(clause) - joined_in(rows) if clause is not None else ():
        yield f"{what} uses the table {table.description}, which is not joined. Join it in `rows`."
