"""Which fields an expression can reveal.

Whoever may filter on a value can find it out, one guess at a time.

We follow SQLAlchemy expressions down to the stored columns (see `lineage`). We cannot do that in
SQL text or in a view, where any column may be a copy of any other. Such SQL is "opaque", and there
the declaration must say what is revealed.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from exportgate.scenes.aggregates import is_same, raw_sql
from exportgate.scenes.batches import Loaded
from exportgate.scenes.context import SAMPLE_CONTEXT, Context
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.filters import UNDECLARED, Ids, OnColumn
from exportgate.scenes.hand_written import Parameter
from exportgate.scenes.lineage import columns_of, equal_columns, is_opaque, may_be_same, table_names
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Expression, Holds, holds, joined_in
from exportgate.scenes.sql_text import words_in


def revealed_by_filter(scene: Scene, filter_name: str, value: Any, context: Context) -> list[Field]:
    """Return the fields whose values the filter may reveal."""
    declared = scene.filters[filter_name]
    if isinstance(declared, Parameter) and declared.reveals is UNDECLARED:
        return list(scene.fields)
    condition = scene.condition(filter_name, value, context)
    fields = revealed_by(scene, condition, declared.reveals)
    if declared.reveals is UNDECLARED:
        # Look at the column, not the condition. A long list of values is sent as a table of its
        # own, which must not count as another table of the database.
        read = declared.column if isinstance(declared, OnColumn) else condition
        fields += _loaded_from_other_tables(scene, read)
    return fields


def fields_needed_for_filter(
    scene: Scene, filter_name: str, value: Any, context: Context, granted: Sequence[Field]
) -> list[Field]:
    """Return the fields that an account must be granted before it may use a filter."""
    declared = scene.filters[filter_name]
    is_declared = declared.reveals is not UNDECLARED
    if isinstance(declared, Parameter) and not is_declared:
        return list(scene.fields)
    named = [scene.catalogue[key] for key in declared.reveals]
    if (
        isinstance(declared, Ids)
        and has_neutral_key(scene)
        and reads_only_the_key(scene, declared.column)
    ):
        return named  # A list page must be able to export the rows that were selected.
    if isinstance(declared, OnColumn):
        read = declared.column
    else:
        read = scene.condition(filter_name, value, context)
    return named + fields_needed_for(scene, read, granted, is_declared=is_declared)


def fields_needed_for(
    scene: Scene, expression: Any, granted: Sequence[Field], *, is_declared: bool
) -> list[Field]:
    """Return the fields whose grants allow filtering or sorting by the expression.

    If granted fields show all that it reads, it reveals nothing new, and those are enough.
    """
    showing = _fields_showing(expression, granted)
    if showing:
        return showing
    needed = fields_sharing_a_column(scene, expression)
    if not is_declared:
        needed += _not_ruled_out(scene, expression, scene.fields)
        needed += _loaded_by_a_column_of(scene, expression)
        needed += _loaded_from_other_tables(scene, expression)
        needed += _joined_by_a_column_of(scene, expression)
    return list(dict.fromkeys(needed))


def filters_needing_reveals(scene: Scene) -> Iterator[str]:
    """Yield the filters that count as revealing a protected field only for lack of `reveals`."""
    for name, declared in scene.filters.items():
        condition = scene.sample_conditions.get(name)
        if condition is None or declared.reveals is not UNDECLARED:
            continue
        value = declared.sample()
        revealed = revealed_by_filter(scene, name, value, SAMPLE_CONTEXT)
        assumed = [field for field in revealed if field.guarded]
        if not scene.list_shows_all_fields:
            assumed += fields_needed_for_filter(
                scene, name, value, SAMPLE_CONTEXT, granted=scene.fields
            )
        known = fields_sharing_a_column(scene, condition)
        if set(assumed).difference(known):
            yield name


def revealed_by(scene: Scene, expression: Any, declared: Sequence[str]) -> list[Field]:
    """Return the fields that the expression may reveal, in the scene's order.

    Those share a column with it, or are named in `declared`. If nothing is declared, guarded
    fields that we cannot rule out count too.
    """
    revealed = set(fields_sharing_a_column(scene, expression))
    revealed.update(scene.catalogue[key] for key in declared)
    if declared is UNDECLARED:
        revealed.update(possibly_revealed_by(scene, expression))
    return [field for field in scene.fields if field in revealed]


def possibly_revealed_by(scene: Scene, expression: Any) -> list[Field]:
    """Return the guarded fields for which we cannot tell whether the expression reads them."""
    guarded = [field for field in scene.fields if field.guarded]
    return _not_ruled_out(scene, expression, guarded)


def _not_ruled_out(scene: Scene, expression: Any, fields: Sequence[Field]) -> list[Field]:
    """Return the fields that opaque SQL, in the expression or in the field, may connect to it."""
    if not fields or is_opaque(scene, expression):
        return list(fields)
    return [field for field in fields if any(is_opaque(scene, value) for value in _values(field))]


def _fields_showing(expression: Any, fields: Sequence[Field]) -> list[Field]:
    """Return a field that shows the expression itself, or else one for each of its columns.

    The list is empty if any column is not shown.
    """
    singles = [
        one for one in fields if isinstance(one, Single) and not isinstance(one.value, Loaded)
    ]
    same: list[Field] = [field for field in singles if is_same(field.value, expression)]
    if same:
        return same[:1]
    showing = []
    for element in sa.sql.visitors.iterate(expression):
        if words_in(raw_sql(element) or ""):
            return []
        if isinstance(element, sa.ColumnClause) and element.table is not None:
            same = [field for field in singles if is_same(field.value, element)]
            if not same:
                return []
            showing.append(same[0])
    return showing


def _loaded_by_a_column_of(scene: Scene, expression: Any) -> list[Field]:
    """Return the loaded fields whose batch is by a column that the expression reads.

    A loader may only look up the name of a code. The code then reveals the value.
    """
    read = columns_of(expression) - columns_of(*scene.key_parts)
    return [
        field
        for field in scene.fields
        if isinstance(field, Single)
        and isinstance(field.value, Loaded)
        and read & columns_of(field.value.batch.by)
    ]


def _loaded_from_other_tables(scene: Scene, expression: Any) -> list[Field]:
    """Return all loaded fields if the expression reads a table that the scene does not join.

    A subquery on such a table may read exactly what a loader reads.
    """
    loaded: list[Field] = [
        one for one in scene.fields if isinstance(one, Single) and isinstance(one.value, Loaded)
    ]
    if not loaded:
        return []
    own_columns = [column for rows in joined_in(scene.rows) for column in rows.c]
    own_tables = table_names(columns_of(*own_columns))
    read_tables = table_names(columns_of(expression))
    return loaded if read_tables - own_tables else []


def _joined_by_a_column_of(scene: Scene, expression: Any) -> list[Field]:
    """Return the fields of the tables that are joined by a column that the expression reads.

    A row's `grade_id` reveals its grade's name, so it counts as reading the table of grades.
    """
    keys = columns_of(*scene.key_parts)
    read = columns_of(expression) - keys
    joined: set[str] = set()
    for equal in equal_columns(scene):
        if equal & read:
            joined |= table_names(equal)
    joined -= table_names(keys)
    return [field for field in scene.fields if joined & table_names(columns_of(*_values(field)))]


def has_neutral_key(scene: Scene) -> bool:
    """Whether the key is made of numbers or UUIDs, which reveal nothing by themselves.

    A text key may be a phone number or a login.
    """
    if scene.group_by:
        return False
    return all(holds(part) in (Holds.INTEGER, Holds.UUID) for part in scene.key_parts)


def fields_sharing_a_column(scene: Scene, expression: Any) -> list[Field]:
    """Return the fields that read one of the expression's columns, or a column equal to one."""
    read_directly = columns_of(expression)
    read = set(read_directly)
    for equal in equal_columns(scene):
        if equal & read_directly:
            read |= equal
    keys = columns_of(*scene.key_parts)

    def shares_a_column(value: Any) -> bool:
        columns = columns_of(value)
        # If a value has other columns too, the key's columns only tie a subquery to its row.
        shown = (columns - keys) or columns
        return any(may_be_same(one, other) for one in shown for other in read)

    return [field for field in scene.fields if any(map(shares_a_column, _values(field)))]


def reads_only_the_key(scene: Scene, expression: Any) -> bool:
    read = columns_of(expression)
    return bool(read) and read <= columns_of(*scene.key_parts)


def shows_key(scene: Scene, field: Field) -> bool:
    if not isinstance(field, Single):
        return False
    return any(reads_only_the_key(scene, value) for value in _values(field))


def _values(field: Field) -> list[Expression]:
    """Return the SQL expressions that a field shows. A loaded field has none."""
    if isinstance(field, Group):
        return [value for member in field.fields for value in _values(member)]
    if isinstance(field, Single) and not isinstance(field.value, Loaded):
        return [field.value]
    return []
