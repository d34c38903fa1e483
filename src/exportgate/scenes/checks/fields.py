"""Faults in a scene's fields that show without a database.

Later checks rely on earlier ones, so a caller must take only the first fault.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import sqlalchemy as sa

from exportgate.i18n import texts_of
from exportgate.scenes.aggregates import has_aggregate
from exportgate.scenes.batches import Batch, Loaded
from exportgate.scenes.cells import Kind
from exportgate.scenes.checks.expressions import (
    column_faults,
    id_faults,
    join_faults,
    label_faults,
    time_faults,
)
from exportgate.scenes.fields import Date, DateTime, Decimal, Field, Group, Money, Single, Text
from exportgate.scenes.links import Links
from exportgate.scenes.masks import Mask
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import (
    Expression,
    Holds,
    converts_in_python,
    holds,
    is_exotic,
    joined_in,
    tables_of,
)

# For a field's key and for a scene's name.
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
NAME_RULE = "must be a letter followed by at most 63 letters, digits, _ or -"

_MAX_PLACES = 10


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def fields_faults(scene: Scene, fields: Iterable[Field], rows: sa.FromClause) -> Iterator[str]:
    """Yield the faults of a scene's or a group's fields, which are read from `rows`."""
    fields = list(fields)
    if not fields:
        yield "it has no fields, or a group of it has none. Declare at least one."
    for key in repeated(field.key for field in fields):
        yield f"the field key {key!r} is used twice. Grants go by key, so give each field its own."
    for field in fields:
        what = f"the field {field.key!r}"
        if not NAME.fullmatch(field.key):
            yield f"the key of {what} {NAME_RULE}."
        if not field.label or not str(field.label).strip():
            yield f"{what} has no label. Give the text for its header."
        yield from label_faults(f"the label of {what}", field.label)
        if isinstance(field, Group):
            yield from _group_faults(scene, what, field)
        elif isinstance(field, Single):
            yield from _option_faults(scene, what, field)
            yield from _value_faults(scene, what, field, rows)


def _option_faults(scene: Scene, what: str, field: Single) -> Iterator[str]:
    if isinstance(field, Text) and not isinstance(field.mask, Mask | None):
        yield f"the mask of {what} must be one such as masks.PHONE or masks.Keep(3, 4)."
    for unknown in set(field.reveals) - set(scene.catalogue):
        yield f"{what} says that it reveals {unknown!r}, which is not one of the fields."
    if isinstance(field, Links) and (scene.group_by or _has_required_filter(scene)):
        yield (
            f"{what} has links, whose row must be found by its key alone: "
            "without `group_by` or a required Parameter."
        )
    if isinstance(field, Decimal) and not 0 <= field.places <= _MAX_PLACES:
        yield f"{what} must have 0 to {_MAX_PLACES} places."


def _has_required_filter(scene: Scene) -> bool:
    # The filters are checked after the fields, so one may not be a Filter at all.
    return any(getattr(one, "required", False) for one in scene.filters.values())


def _value_faults(scene: Scene, what: str, field: Single, rows: sa.FromClause) -> Iterator[str]:
    if isinstance(field.value, Loaded):
        yield from _batch_faults(scene, what, field.value.batch, rows)
        yield from _cents_faults(what, field, Holds.UNKNOWN)
    elif isinstance(field, Links):
        yield f"{what} must take its links from a Batch."
    else:
        yield from column_faults(what, field.value, rows)
        yield from _type_faults(scene, what, field, field.value)


def _batch_faults(scene: Scene, what: str, batch: Batch, rows: sa.FromClause) -> Iterator[str]:
    yield from id_faults(f"the batch of {what}", batch.by, rows)
    key = set(scene.key_parts)
    ids_repeat_across_tenants = scene.tenant in key and batch.by in key - {scene.tenant}
    if ids_repeat_across_tenants and batch.tenant is None:
        yield (
            f"the batch of {what} would load other tenants' values, as its ids repeat. "
            "Give it tenant=column."
        )


def _type_faults(scene: Scene, what: str, field: Single, value: Expression) -> Iterator[str]:
    """Check that the type of the column suits the field."""
    if converts_in_python(value):
        yield (
            f"{what} has a type that converts what is stored, which an export does not. "
            "Do that in SQL or in a Batch, or ask for the stored value with sqlalchemy.type_coerce."
        )
    if field.kind is not Kind.TEXT and is_exotic(value):
        yield (
            f"{what} is on a column of type {value.type!r}. Cast it to a number, a date or a time."
        )
    yield from _cents_faults(what, field, holds(value))
    if isinstance(field, DateTime):
        yield from time_faults(scene, what, value)
    if isinstance(field, Date) and holds(value) is Holds.TIME:
        yield (
            f"{what} is a time, whose day depends on the zone. Declare it as DateTime; "
            "or, if it holds plain days, "
            "use sqlalchemy.type_coerce(column, sqlalchemy.Date) here and in its filters."
        )


def _cents_faults(what: str, field: Single, held: Holds) -> Iterator[str]:
    if isinstance(field, Money) and field.cents is None and held is not Holds.DECIMAL:
        yield f"{what} could count whole units or hundredths. Say cents=True or cents=False."


def _group_faults(scene: Scene, what: str, group: Group) -> Iterator[str]:
    scene_tables = joined_in(scene.rows)
    group_tables = joined_in(group.rows)
    for table in scene_tables & group_tables:
        yield (
            f"{what} joins {table.description}, which the scene's `rows` has too. "
            "Give one of them an .alias()."
        )
    on_tables = tables_of(group.on)
    if not on_tables & scene_tables or not on_tables & group_tables:
        yield f"`on` in {what} must tie its `rows` to the scene's."
    key_parts_not_compared = set(scene.key_parts) - set(sa.sql.visitors.iterate(group.on))
    if scene.tenant in key_parts_not_compared:
        yield (
            f"`on` in {what} would match other tenants' entries, "
            "as the tenant is part of the key. Compare it too."
        )
    both = scene.rows.join(group.rows, sa.true())
    yield from join_faults(f"`on` in {what}", group.on, both)
    yield from column_faults(f"`slot` in {what}", group.slot, both)
    yield from label_faults(f"the header of {what}", group.header)
    if not group.header or any("{slot}" not in header for header in texts_of(group.header)):
        yield f"the header of {what} must contain {{slot}}, as in '{{label}} {{slot}}'."
    if not all(_may_be_in_group(field) for field in group.fields):
        yield (
            f"{what} may hold only fields on columns. "
            "Put `visible_to` or `sensitive` on the group itself."
        )
    yield from fields_faults(scene, group.fields, both)
    if any(has_aggregate(field.value) for field in group.fields):
        yield f"{what} has a field that sums rows. Use a subquery for that."


def _may_be_in_group(field: Field) -> bool:
    if not isinstance(field, Single) or isinstance(field.value, Loaded):
        return False
    return not field.visible_to and not field.sensitive
