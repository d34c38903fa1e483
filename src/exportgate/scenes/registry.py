"""The one registry of scenes. The catalogue of grants and the workers both read from it."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial

import sqlalchemy as sa
from sqlalchemy.exc import StatementError

from exportgate.clock import Clock
from exportgate.errors import ProblemError, SetupError, failures, problems, shown
from exportgate.scenes.checks.declaration import faults_of
from exportgate.scenes.checks.fields import repeated
from exportgate.scenes.checks.reports import faults_with_database
from exportgate.scenes.checks.trial_run import try_statements
from exportgate.scenes.context import SAMPLE_CONTEXT, GivenFailedError
from exportgate.scenes.digest import digest_of
from exportgate.scenes.query.plan import ExportPlan
from exportgate.scenes.query.query import Query
from exportgate.scenes.reveals import revealed_by_filter
from exportgate.scenes.scene import Scene
from exportgate.scenes.sources.query_limiter import QueryLimiter
from exportgate.scope import NONE


class Registry:
    def __init__(self, scenes: Iterable[Scene]) -> None:
        scenes = list(scenes)
        names = repeated(scene.name for scene in scenes)
        if names:
            raise SetupError(
                f"Scene {names[0]!r}: it is declared twice. Give each scene its own name."
            )
        for scene in scenes:
            _raise_first(scene, faults_of(scene))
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
        """Return the query of a stored plan. Fail if the scene has changed since it was made."""
        if self.digests.get(plan.scene) != plan.declaration:
            raise failures.SCENE_CHANGED(scene=shown(plan.scene))
        query = Query(self[plan.scene], plan)
        headers = tuple(column.header for column in query.columns)
        if not headers or headers != plan.resolved_headers:
            raise failures.SNAPSHOT_DAMAGED()
        return query

    def check_sql(self) -> None:
        """Check that each database accepts its scenes' SQL.

        No row is read, so the database's error messages hold no values.
        """
        for scene in self:
            try:
                self._check_scene_sql(scene)
            except GivenFailedError as error:
                raise SetupError(
                    f"Scene {scene.name!r}: {error} The error was: {error.original}"
                ) from None
            except (ProblemError, StatementError) as error:
                # `orig` is the driver's own error.
                cause = getattr(error, "orig", None) or getattr(error.__cause__, "orig", error)
                raise SetupError(
                    f"Scene {scene.name!r}: its SQL does not run on {scene.source}: {cause!r}"
                ) from None

    def _check_scene_sql(self, scene: Scene) -> None:
        query = Query(scene, self._sample_plan(scene))
        query.read(partial(try_statements, query))
        _raise_first(scene, faults_with_database(scene))
        # This caches which relations are views, so that no request has to ask.
        for name, value in query.plan.filters.items():
            revealed_by_filter(scene, name, value, SAMPLE_CONTEXT)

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
        """Limit how many queries this process runs at once on each database."""
        for names in self.by_source:
            limiter = QueryLimiter(most, clock)
            for name in names:
                self[name].source.query_slot = limiter.taking

    def ping(self, *names: str) -> None:
        """Run a trivial query on the sources of these scenes, or of all scenes if none is named."""
        for source in {self[name].source for name in names or self._scenes}:
            with source.query_slot(), source.reading() as connection:
                connection.execute(sa.select(1))

    def close(self) -> None:
        for scene in self:
            scene.source.close()


def _raise_first(scene: Scene, faults: Iterator[str]) -> None:
    """Raise the first fault, if any. Later checks rely on earlier ones, so they must not run."""
    fault = next(faults, None)
    if fault is not None:
        raise SetupError(f"Scene {scene.name!r}: {fault}")
