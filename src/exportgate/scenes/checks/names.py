"""Faults in the `names` of a filter."""

from collections.abc import Iterator

import sqlalchemy as sa

from exportgate.scenes.checks.expressions import ID_TYPES, id_faults, join_faults, label_faults
from exportgate.scenes.filters import Among
from exportgate.scenes.names import Names
from exportgate.scenes.scene import SHARED, Scene
from exportgate.scenes.sql import Holds, holds, tables_of


def names_faults(scene: Scene, filter_what: str, declared: Among) -> Iterator[str]:
    names = declared.names
    what = f"`names` of {filter_what}"
    if not (
        isinstance(names, Names)
        and isinstance(names.id, sa.ColumnElement)
        and isinstance(names.name, sa.ColumnElement)
        and len(tables_of(names.id, names.name)) == 1
    ):
        yield f"{what} needs two columns of one table, as in Names(shop.c.id, shop.c.name)."
        return
    (table,) = tables_of(names.id, names.name)
    if holds(names.id) not in ID_TYPES or holds(names.id) is not declared.takes:
        yield f"{what} needs an id of the filter's own type: an integer, text or a UUID."
    if holds(names.name) is not Holds.TEXT:
        yield f"{what} needs a name of type text. Use another column, or sqlalchemy.cast."
    if names.label:
        yield from label_faults(f"the label of {what}", names.label)
    if any(join_faults(what, names.where, table)):
        yield f"{what} needs a `where` that is SQL on the table of the names."
    if names.tenant is None and isinstance(scene.tenant, sa.ColumnElement):
        yield (
            f"{what} has no `tenant`, and two tenants may use the same id. "
            "Give that table's tenant column, or SHARED."
        )
    if names.tenant is not None and names.tenant is not SHARED:
        yield from id_faults(f"the tenant in {what}", names.tenant, table)
    if declared.choices:
        yield f"{filter_what} has both `choices` and `names`. Keep one."
    if any(one.required for one in scene.filters.values()):
        yield f"{what} cannot be read while a Parameter is required. Give that one a default."
