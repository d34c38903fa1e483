"""What `init` would have hidden or pointed out, found in a scene that was declared by hand."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import (
    DELETED_FLAG,
    SAMPLE_ROWS,
    looks_like_birth_date,
    looks_like_id_number,
    looks_like_secret,
    snake_case,
)
from exportgate.errors import ProblemError
from exportgate.i18n import texts_of
from exportgate.scenes import masks
from exportgate.scenes.aggregates import has_aggregate, is_same, own_elements, raw_sql
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Field, Group, Integer, Text
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Holds, holds, joined_in, tables_of
from exportgate.scenes.sql_text import words_in


def risks_of(scene: Scene) -> Iterator[str]:
    """Yield warnings. Each is a guess from names and a few values, and shows no value."""
    members: list[Field] = []
    for field in scene.fields:
        members += field.fields if isinstance(field, Group) else [field]
    for member in members:
        yield from _field_risks(scene, member)
    for member in _birth_dates_beside_id_numbers(members):
        yield (
            f"the field {member.key!r} of {scene.name!r} looks like a date of birth, which can "
            "reveal most of a masked ID number. Leave it out, or give it sensitive=True."
        )
    for column in _texts_compared_with_numbers(scene):
        yield (
            f"the where= of {scene.name!r} compares the text {column} with a number. "
            "MySQL takes any word for 0. Compare it with a text, such as '0' or 'N'."
        )
    for column in _unused_deleted_flags(scene):
        yield f"{scene.name!r} may export deleted rows. Give it a where= on {column}."


def _field_risks(scene: Scene, field: Field) -> Iterator[str]:
    if not isinstance(field, Text | Integer):
        return
    names = _names_of(field)
    samples: list[str] = []
    is_key = field.identifying
    if not isinstance(field.value, Loaded) and not has_aggregate(field.value):
        for column in own_elements(field.value):
            if isinstance(column, sa.ColumnClause) and column.table is not None:
                names.append(snake_case(column.name))
                samples += _samples(scene, column)
                is_key = is_key or column.primary_key
    subject = f"the field {field.key!r} of {scene.name!r}"
    if looks_like_secret(names, samples, is_id=is_key):
        yield f"{subject} looks like a password hash or a token. Leave it out."
    elif not field.masked and looks_like_id_number(names, samples):
        yield f"{subject} looks like an ID number. Make it a Text with masks.ID_NUMBER."


def _names_of(field: Field) -> list[str]:
    return [snake_case(name) for name in (field.key, *texts_of(field.label))]


def _birth_dates_beside_id_numbers(fields: Sequence[Field]) -> list[Field]:
    # `masks.PHONE` is equal to this mask, so they are told apart by identity.
    if not any(isinstance(one, Text) and one.mask is masks.ID_NUMBER for one in fields):
        return []
    unguarded = [one for one in fields if not (one.masked or one.sensitive)]
    return [one for one in unguarded if looks_like_birth_date(_names_of(one))]


def _texts_compared_with_numbers(scene: Scene) -> Iterator[str]:
    if scene.where is None:
        return
    for part in sa.sql.visitors.iterate(scene.where):
        if not isinstance(part, sa.BinaryExpression) or not isinstance(part.left, sa.Column):
            continue
        if holds(part.left) is Holds.TEXT and _is_number(part.right):
            yield f"{part.left.table.description}.{part.left.name}"


def _is_number(operand: object) -> bool:
    """`True`, `False` and a list with a number count too."""
    if isinstance(operand, sa.BindParameter):
        values = operand.value if isinstance(operand.value, list | tuple) else [operand.value]
        return any(isinstance(value, int | float) for value in values)
    return isinstance(operand, sa.True_ | sa.False_)


def _samples(scene: Scene, column: sa.ColumnClause[object]) -> list[str]:
    """Read a few values of the table column behind this one.

    A subquery is not run, because it may need a request's values.
    """
    stored = [
        base
        for base in column.base_columns
        if isinstance(getattr(base, "table", None), sa.TableClause)
    ]
    if not stored:
        return []
    text = sa.func.substr(scene.source.dialect.as_text(stored[0]), 1, 500)
    statement = sa.select(text).limit(SAMPLE_ROWS)
    with suppress(ProblemError), scene.source.reading() as connection:
        return [value for value in connection.scalars(statement) if value]
    return []


def _unused_deleted_flags(scene: Scene) -> Iterator[str]:
    """Name the soft-delete columns that no condition reads.

    Only the tables whose rows the scene exports or sums count. A deleted row in a joined table may
    well be wanted.
    """
    conditions = [part for part in (scene.where, *_join_conditions(scene.rows)) if part is not None]
    parts = [part for condition in conditions for part in sa.sql.visitors.iterate(condition)]
    for table in tables_of(*scene.key_parts) & joined_in(scene.rows):
        flags = [column for column in table.c if DELETED_FLAG.fullmatch(snake_case(column.name))]
        is_read = any(_mentions(part, flag) for part in parts for flag in flags)
        if flags and not is_read:
            yield f"{table.description}.{flags[0].name}"


def _join_conditions(rows: sa.FromClause) -> list[sa.ColumnElement[bool]]:
    joins = [part for part in sa.sql.visitors.iterate(rows) if isinstance(part, sa.Join)]
    return [join.onclause for join in joins if not join.isouter and join.onclause is not None]


def _mentions(part: object, column: sa.ColumnElement[object]) -> bool:
    return is_same(part, column) or column.name.lower() in words_in(raw_sql(part) or "")
