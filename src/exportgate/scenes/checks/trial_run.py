"""Running a scene's statements at start-up, to find faults that only its database can show."""

from collections.abc import Iterator

import sqlalchemy as sa

from exportgate.errors import SetupError
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Date, DateTime, Group, Single
from exportgate.scenes.filters import OnDay
from exportgate.scenes.query import statements
from exportgate.scenes.query.options import named_filters
from exportgate.scenes.query.query import Query
from exportgate.scenes.scene import Scene
from exportgate.scenes.time_filters import OnTime


def try_statements(query: Query, connection: sa.Connection) -> None:
    """Run the query's statements with LIMIT 0, and check the columns of its fields and filters."""
    _check_untyped_columns(query, connection)
    connection.execute(statements.ordered_rows(query).limit(0))
    for field in query.fields:
        if isinstance(field, Group):
            connection.execute(statements.ordered_entries(query, field).limit(0))
        if isinstance(field, Date) and not isinstance(field.value, Loaded):
            days = query.select(query.visible(field, field.value))
            fault = query.dialect.day_fault(connection, days)
            if fault:
                raise SetupError(f"Scene {query.scene.name!r}: the field {field.key!r} {fault}")
    for named in named_filters(query.scene).values():
        connection.execute(named.matching(query, search="0").limit(0))
    _check_time_filters(query.scene, connection)
    _check_time_fields(query.scene, connection)


def _check_untyped_columns(query: Query, connection: sa.Connection) -> None:
    members = [member for field in query.fields for member in query.members_of(field)]
    for member in members:
        if isinstance(member.value, sa.Column) and isinstance(member.value.type, sa.types.NullType):
            fault = query.dialect.type_fault(connection, member.value)
            if fault:
                raise SetupError(f"Scene {query.scene.name!r}: the field {member.key!r} {fault}")


def _check_time_filters(scene: Scene, connection: sa.Connection) -> None:
    dialect = scene.source.dialect
    for name, declared in scene.filters.items():
        if isinstance(declared, OnDay | OnTime):
            fault = dialect.time_fault(connection, scene.rows, declared.column, filtered=True)
            if fault:
                raise SetupError(f"Scene {scene.name!r}: the column of the filter {name!r} {fault}")


def _check_time_fields(scene: Scene, connection: sa.Connection) -> None:
    dialect = scene.source.dialect
    for field, rows in _singles_with_rows(scene):
        if isinstance(field, DateTime) and not isinstance(field.value, Loaded):
            fault = dialect.time_fault(connection, rows, field.value, filtered=False)
            if fault:
                raise SetupError(
                    f"Scene {scene.name!r}: the column of the field {field.key!r} {fault}"
                )


def _singles_with_rows(scene: Scene) -> Iterator[tuple[Single, sa.FromClause]]:
    """Yield each field of one column, also those in groups, with the rows that it is read from."""
    for field in scene.fields:
        if isinstance(field, Group):
            rows = scene.rows.join(field.rows, field.on)
            for member in field.fields:
                yield member, rows
        elif isinstance(field, Single):
            yield field, scene.rows
