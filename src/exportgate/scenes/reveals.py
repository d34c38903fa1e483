"""Which fields an expression can tell about. Whoever may filter on a value can find it out, one guess at a time.

We follow SQLAlchemy expressions down to the stored columns. We cannot do that in SQL text or in a view,
where any column may be a copy of any other. Such SQL is "opaque", and there the declaration must say.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql import operators

from exportgate.scenes.aggregates import is_same, raw_sql
from exportgate.scenes.batches import Loaded
from exportgate.scenes.context import SAMPLE_CONTEXT, Context
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.filters import UNDECLARED, Ids, OnColumn
from exportgate.scenes.hand_written import Parameter
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Holds, holds, joined_in
from exportgate.scenes.sql_text import words_in

_ANY_TABLE = "*"

_Stored = tuple[str, str]
"""A table's and a column's name."""


def revealed_by_filter(scene: Scene, filter_name: str, value: Any, context: Context) -> list[Field]:
    declared = scene.filters[filter_name]
    if isinstance(declared, Parameter) and declared.reveals is UNDECLARED:
        return list(scene.fields)
    condition = scene.condition(filter_name, value, context)
    fields = revealed_by(scene, condition, declared.reveals)
    if declared.reveals is UNDECLARED:
        # A long list of values is sent as a table of its own, which is none of the database's.
        read = declared.column if isinstance(declared, OnColumn) else condition
        fields += _loaded_from_other_tables(scene, read)
    return fields


def fields_needed_for_filter(
    scene: Scene, filter_name: str, value: Any, context: Context, granted: Sequence[Field]
) -> list[Field]:
    """The fields that an account must be granted before it may use a filter."""
    declared = scene.filters[filter_name]
    if isinstance(declared, Parameter) and declared.reveals is UNDECLARED:
        return list(scene.fields)
    named = [scene.catalogue[key] for key in declared.reveals]
    if (
        isinstance(declared, Ids)
        and has_neutral_key(scene)
        and reads_only_the_key(scene, declared.column)
    ):
        return named  # A list page must be able to export the rows that were ticked.
    read = (
        declared.column
        if isinstance(declared, OnColumn)
        else scene.condition(filter_name, value, context)
    )
    return named + fields_needed_for(
        scene, read, granted, is_declared=declared.reveals is not UNDECLARED
    )


def fields_needed_for(
    scene: Scene, expression: Any, granted: Sequence[Field], *, is_declared: bool
) -> list[Field]:
    """The fields whose grants allow filtering or sorting by the expression.

    If granted fields show all that it reads, it tells nothing new, and those are enough.
    """
    showing = _fields_showing(expression, granted)
    if showing:
        return showing
    needed = fields_sharing_a_column(scene, expression)
    if not is_declared:
        needed += _suspects(scene, expression, scene.fields)
        needed += _loaded_by_a_column_of(scene, expression)
        needed += _loaded_from_other_tables(scene, expression)
        needed += _joined_by_a_column_of(scene, expression)
    return list(dict.fromkeys(needed))


def filters_needing_reveals(scene: Scene) -> Iterator[str]:
    """Those that count as revealing a protected field only because nothing says otherwise."""
    for name, declared in scene.filters.items():
        condition = scene.sample_conditions.get(name)
        if condition is None or declared.reveals is not UNDECLARED:
            continue
        value = declared.sample()
        assumed = [
            field
            for field in revealed_by_filter(scene, name, value, SAMPLE_CONTEXT)
            if field.guarded
        ]
        if not scene.list_shows_all_fields:
            assumed += fields_needed_for_filter(
                scene, name, value, SAMPLE_CONTEXT, granted=scene.fields
            )
        if set(assumed).difference(fields_sharing_a_column(scene, condition)):
            yield name


def revealed_by(scene: Scene, expression: Any, declared: Sequence[str]) -> list[Field]:
    """The fields that share a column with the expression, that it is declared to reveal, or that it may reveal."""
    sharing = fields_sharing_a_column(scene, expression)
    named = {scene.catalogue[key] for key in declared}
    suspects = possibly_revealed_by(scene, expression) if declared is UNDECLARED else []
    return [
        field for field in scene.fields if field in sharing or field in named or field in suspects
    ]


def possibly_revealed_by(scene: Scene, expression: Any) -> list[Field]:
    """The guarded fields of which we cannot tell whether the expression reads them."""
    return _suspects(scene, expression, [field for field in scene.fields if field.guarded])


def _suspects(scene: Scene, expression: Any, fields: Sequence[Field]) -> list[Field]:
    if not fields or is_opaque(scene, expression):
        return list(fields)
    return [field for field in fields if any(is_opaque(scene, value) for value in _values(field))]


def _fields_showing(expression: Any, fields: Sequence[Field]) -> list[Field]:
    """Those of the fields that show the expression itself, or else each of its columns. Empty if one is not shown."""
    singles = [
        field
        for field in fields
        if isinstance(field, Single) and not isinstance(field.value, Loaded)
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
    """A loader may do no more than give a code its name, and then the code tells the value."""
    read = _columns_of(expression) - _columns_of(*scene.key_parts)
    return [
        field
        for field in scene.fields
        if isinstance(field, Single)
        and isinstance(field.value, Loaded)
        and read & _columns_of(field.value.batch.by)
    ]


def _loaded_from_other_tables(scene: Scene, expression: Any) -> list[Field]:
    """A subquery on a table that the scene does not join may read just what a loader reads."""
    loaded: list[Field] = [
        one for one in scene.fields if isinstance(one, Single) and isinstance(one.value, Loaded)
    ]
    if not loaded:
        return []
    own = {
        table
        for table, _ in _columns_of(
            *(column for rows in joined_in(scene.rows) for column in rows.c)
        )
    }
    return loaded if any(table not in own for table, _ in _columns_of(expression)) else []


def _joined_by_a_column_of(scene: Scene, expression: Any) -> list[Field]:
    """A row's `grade_id` tells its grade's name. So it counts as reading the table that it joins."""
    read = _columns_of(expression) - _columns_of(*scene.key_parts)
    own_tables = {table for table, _ in _columns_of(*scene.key_parts)}
    joined = {
        table for equal in _equal_columns(scene) if equal & read for table, _ in equal
    } - own_tables
    return [
        field
        for field in scene.fields
        if any(table in joined for table, _ in _columns_of(*_values(field)))
    ]


@lru_cache(maxsize=256)
def _equal_columns(scene: Scene) -> list[set[_Stored]]:
    """The sets of columns that the scene's joins and `where` make equal."""
    sets: list[set[_Stored]] = []
    for clause in (scene.rows, scene.where):
        for part in with_sources(clause) if clause is not None else ():
            if isinstance(part, sa.BinaryExpression) and part.operator is operators.eq:
                left, right = _columns_of(part.left), _columns_of(part.right)
                if len(left) == len(right) == 1:
                    equal = left | right
                    overlapping = [other for other in sets if other & equal]
                    sets = [other for other in sets if not other & equal] + [
                        equal.union(*overlapping)
                    ]
    return sets


def has_neutral_key(scene: Scene) -> bool:
    """Whether the key is a number or a UUID, which tells nothing by itself. A text may be a phone or a login."""
    return not scene.group_by and all(
        holds(part) in (Holds.INTEGER, Holds.UUID) for part in scene.key_parts
    )


def fields_sharing_a_column(scene: Scene, expression: Any) -> list[Field]:
    read = _columns_of(expression)
    read = read.union(*(equal for equal in _equal_columns(scene) if equal & read))
    keys = _columns_of(*scene.key_parts)

    def shares_a_column(value: Any) -> bool:
        columns = _columns_of(value)
        # Beside other columns, the key's only tie a subquery to its row.
        return any(_same(shown, other) for shown in columns - keys or columns for other in read)

    return [field for field in scene.fields if any(map(shares_a_column, _values(field)))]


def reads_only_the_key(scene: Scene, expression: Any) -> bool:
    read = _columns_of(expression)
    return bool(read) and read <= _columns_of(*scene.key_parts)


def shows_key(scene: Scene, field: Field) -> bool:
    return isinstance(field, Single) and any(
        reads_only_the_key(scene, value) for value in _values(field)
    )


def is_opaque(scene: Scene, expression: Any) -> bool:
    """It asks the database which relations are views, the first time."""
    for element in with_sources(expression):
        if isinstance(element, sa.TableClause):
            if scene.source.views.is_view(element.name, element.schema):
                return True
        elif words_in(raw_sql(element) or ""):
            return True
    return False


def with_sources(expression: Any) -> Iterator[Any]:
    """The expression's parts, and those of every table and subquery that it reads."""
    waiting = [expression]
    seen = set()
    while waiting:
        for element in sa.sql.visitors.iterate(waiting.pop()):
            yield element
            if (
                isinstance(element, sa.ColumnClause)
                and element.table is not None
                and element.table not in seen
            ):
                seen.add(element.table)
                waiting.append(element.table)


def _values(field: Field) -> list[Any]:
    if isinstance(field, Group):
        return [value for member in field.fields for value in _values(member)]
    return (
        [field.value] if isinstance(field, Single) and not isinstance(field.value, Loaded) else []
    )


def _same(one: _Stored, other: _Stored) -> bool:
    return one[1] == other[1] and (one[0] == other[0] or _ANY_TABLE in (one[0], other[0]))


def _columns_of(*clauses: Any) -> set[_Stored]:
    """What the clauses read, through any aliases and subqueries. In raw SQL, every word may be a column."""
    found: set[_Stored] = set()
    for element in (element for clause in clauses for element in sa.sql.visitors.iterate(clause)):
        if isinstance(element, sa.TextClause):
            found |= _in_any_table(element.text)
        for base in element.base_columns if isinstance(element, sa.ColumnClause) else ():
            if not isinstance(base, sa.ColumnClause):
                found |= _columns_of(base)
            elif isinstance(base.table, sa.TableClause):
                found.add((base.table.name, base.name.lower()))
                if isinstance(base, sa.Column) and base.computed is not None:
                    found |= _columns_of(base.computed.sqltext)
            elif base.table is None:
                found |= _in_any_table(base.name)
    return found


def _in_any_table(sql: str) -> set[_Stored]:
    return {(_ANY_TABLE, word) for word in words_in(sql)}
