"""The one registry of scenes, from which both the catalogue of grants and the workers read."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial

import sqlalchemy as sa
from sqlalchemy.exc import StatementError

from exportgate.clock import Clock
from exportgate.errors import ProblemError, SetupError, failures, problems, shown
from exportgate.scenes.batches import Loaded
from exportgate.scenes.checks.declaration import faults_of, repeated
from exportgate.scenes.checks.reports import faults_with_database
from exportgate.scenes.context import SAMPLE_CONTEXT, GivenFailedError
from exportgate.scenes.digest import digest_of
from exportgate.scenes.fields import Date, DateTime, Group
from exportgate.scenes.filters import OnDay
from exportgate.scenes.query import statements
from exportgate.scenes.query.plan import ExportPlan
from exportgate.scenes.query.query import Query
from exportgate.scenes.reveals import revealed_by_filter
from exportgate.scenes.scene import Scene
from exportgate.scenes.sources.query_limiter import QueryLimiter
from exportgate.scope import NONE


class Registry:
    def __init__(self, scenes: Iterable[Scene]) -> None:
        scenes = list(scenes)
        for name in repeated(scene.name for scene in scenes):
            raise SetupError(f"Scene {name!r}: it is declared twice. Give each scene its own name.")
        for scene in scenes:
            for fault in faults_of(scene):
                raise SetupError(f"Scene {scene.name!r}: {fault}")
        self._scenes = {scene.name: scene for scene in scenes}

    def __iter__(self) -> Iterator[Scene]:
        return iter(self._scenes.values())

    def __contains__(self, name: object) -> bool:
        return name in self._scenes

    def __getitem__(self, name: str) -> Scene:
        if name not in self._scenes:
            raise problems.UNKNOWN_SCENE(scene=shown(name))
        return self._scenes[name]

    @cached_property
    def digests(self) -> dict[str, str]:
        return {scene.name: digest_of(scene) for scene in self}

    @cached_property
    def by_source(self) -> list[list[str]]:
        """The names of the scenes that each database serves."""
        databases = {str(scene.source) for scene in self}
        return [
            [scene.name for scene in self if str(scene.source) == database]
            for database in databases
        ]

    def query(self, plan: ExportPlan) -> Query:
        """The query of a stored plan, provided that its scene is still the one that it was taken of."""
        if self.digests.get(plan.scene) != plan.declaration:
            raise failures.SCENE_CHANGED(scene=shown(plan.scene))
        query = Query(self[plan.scene], plan)
        if (
            not query.columns
            or tuple(column.header for column in query.columns) != plan.resolved_headers
        ):
            raise failures.SNAPSHOT_DAMAGED()
        return query

    def check_sql(self) -> None:
        """Have each database accept its scenes' SQL. No row is read, so its error messages hold no values."""
        for scene in self:
            try:
                query = Query(scene, self._sample_plan(scene))
                query.read(partial(_try_statements, query))
                for fault in faults_with_database(scene):
                    raise SetupError(f"Scene {scene.name!r}: {fault}")
                # This learns which relations are views, so that no request has to ask.
                for name, value in query.plan.filters.items():
                    revealed_by_filter(scene, name, value, SAMPLE_CONTEXT)
            except GivenFailedError as error:
                raise SetupError(
                    f"Scene {scene.name!r}: {error} The error was: {error.original}"
                ) from None
            except (ProblemError, StatementError) as error:
                said = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
                raise SetupError(
                    f"Scene {scene.name!r}: its SQL does not run on {scene.source}: {said!r}"
                ) from None

    def _sample_plan(self, scene: Scene) -> ExportPlan:
        return ExportPlan(
            scene=scene.name,
            declaration=self.digests[scene.name],
            viewer=SAMPLE_CONTEXT.viewer,
            as_of=SAMPLE_CONTEXT.as_of,
            timezone=SAMPLE_CONTEXT.timezone,
            filters={name: scene.filters[name].sample() for name in scene.sample_conditions},
            scope=NONE,
            row_limit=0,
            resolved_fields=scene.resolve(scene.catalogue),
        )

    def limit_queries(self, most: int, clock: Clock) -> None:
        """Of this process, at once on each database."""
        for names in self.by_source:
            limiter = QueryLimiter(most, clock)
            for name in names:
                self[name].source.query_slot = limiter.taking

    def ping(self, *names: str) -> None:
        """The sources of these scenes, or of all."""
        for source in {self[name].source for name in names or self._scenes}:
            with source.query_slot(), source.reading() as connection:
                connection.execute(sa.select(1))

    def close(self) -> None:
        for scene in self:
            scene.source.close()


def _try_statements(query: Query, connection: sa.Connection) -> None:
    _try_untyped_columns(query, connection)
    connection.execute(statements.ordered_rows(query).limit(0))
    for field in query.fields:
        if isinstance(field, Group):
            connection.execute(statements.ordered_entries(query, field).limit(0))
        if isinstance(field, Date) and not isinstance(field.value, Loaded):
            fault = query.dialect.day_fault(
                connection, query.select(query.visible(field, field.value))
            )
            if fault:
                raise SetupError(f"Scene {query.scene.name!r}: the field {field.key!r} {fault}")
    _try_times(query.scene, connection)


def _try_untyped_columns(query: Query, connection: sa.Connection) -> None:
    for member in (member for field in query.fields for member in query.members_of(field)):
        if isinstance(member.value, sa.Column) and isinstance(member.value.type, sa.types.NullType):
            fault = query.dialect.type_fault(connection, member.value)
            if fault:
                raise SetupError(f"Scene {query.scene.name!r}: the field {member.key!r} {fault}")


def _try_times(scene: Scene, connection: sa.Connection) -> None:
    times = [
        (f"the filter {name!r}", scene.rows, declared.column, True)
        for name, declared in scene.filters.items()
        if isinstance(declared, OnDay)
    ]
    for field in scene.fields:
        rows = scene.rows.join(field.rows, field.on) if isinstance(field, Group) else scene.rows
        for one in field.fields if isinstance(field, Group) else [field]:
            if isinstance(one, DateTime) and not isinstance(one.value, Loaded):
                times.append((f"the field {one.key!r}", rows, one.value, False))
    for what, rows, time, filtered in times:
        if fault := scene.source.dialect.time_fault(connection, rows, time, filtered):
            raise SetupError(f"Scene {scene.name!r}: the column of {what} {fault}")
