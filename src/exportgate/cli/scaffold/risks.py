"""What `init` would have hidden or pointed out, found in a scene that was declared by hand."""

from collections.abc import Iterator
from contextlib import suppress

import sqlalchemy as sa

from exportgate.cli.scaffold.columns import (
    DELETED_FLAG,
    SAMPLE_ROWS,
    looks_like_id_number,
    looks_like_secret,
    snake_case,
)
from exportgate.errors import ProblemError
from exportgate.scenes.aggregates import has_aggregate, is_same, own_elements, raw_sql
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Field, Group, Integer, Text
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import joined_in, tables_of
from exportgate.scenes.sql_text import words_in


def risks_of(scene: Scene) -> Iterator[str]:
    """Each is a guess from names and a few values. No value is told."""
    for field in scene.fields:
        for member in field.fields if isinstance(field, Group) else [field]:
            yield from _field_risks(scene, member)
    for column in _unused_deleted_flags(scene):
        yield f"{scene.name!r} may export deleted rows. Give it a where= on {column}."


def _field_risks(scene: Scene, field: Field) -> Iterator[str]:
    if not isinstance(field, Text | Integer):
        return
    names = [snake_case(field.key), snake_case(field.label)]
    samples: list[str] = []
    is_key = field.identifying
    if not isinstance(field.value, Loaded) and not has_aggregate(field.value):
        for column in own_elements(field.value):
            if isinstance(column, sa.ColumnClause) and column.table is not None:
                names.append(snake_case(column.name))
                samples += _samples(scene, column)
                is_key = is_key or column.primary_key
    if looks_like_secret(names, samples, is_id=is_key):
        yield f"the field {field.key!r} of {scene.name!r} looks like a password hash or a token. Leave it out."
    elif not field.masked and looks_like_id_number(names, samples):
        yield f"the field {field.key!r} of {scene.name!r} looks like an ID number. Make it a Text with masks.ID_NUMBER."


def _samples(scene: Scene, column: sa.ColumnClause[object]) -> list[str]:
    """Only of a stored column: a subquery may need a request's values."""
    stored = [
        one
        for one in column.base_columns
        if isinstance(getattr(one, "table", None), sa.TableClause)
    ]
    for one in stored[:1]:
        text = sa.func.substr(scene.source.dialect.as_text(one), 1, 500)
        with suppress(ProblemError), scene.source.reading() as connection:
            return [
                value for value in connection.scalars(sa.select(text).limit(SAMPLE_ROWS)) if value
            ]
    return []


def _unused_deleted_flags(scene: Scene) -> Iterator[str]:
    """Of the tables whose rows the scene exports or sums. A deleted row in a joined table may well be wanted."""
    conditions = [part for part in (scene.where, *_join_conditions(scene.rows)) if part is not None]
    read = [part for condition in conditions for part in sa.sql.visitors.iterate(condition)]
    for table in tables_of(*scene.key_parts) & joined_in(scene.rows):
        flags = [column for column in table.c if DELETED_FLAG.fullmatch(snake_case(column.name))]
        if flags and not any(_names(part, flag) for part in read for flag in flags):
            yield f"{table.description}.{flags[0].name}"


def _join_conditions(rows: sa.FromClause) -> list[sa.ColumnElement[bool]]:
    joins = [part for part in sa.sql.visitors.iterate(rows) if isinstance(part, sa.Join)]
    return [join.onclause for join in joins if not join.isouter and join.onclause is not None]


def _names(part: object, column: sa.ColumnElement[object]) -> bool:
    return is_same(part, column) or column.name.lower() in words_in(raw_sql(part) or "")
