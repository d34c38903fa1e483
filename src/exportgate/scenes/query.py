"""The one road to the rows. Every statement on a scene's rows, for anyone, starts from `Query.select`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from exportgate.errors import ProblemError, problems, shown
from exportgate.scenes import typed
from exportgate.scenes.context import giving
from exportgate.scenes.fields import Column, Field, Group
from exportgate.scenes.scene import Declared, Related, Scene
from exportgate.scenes.snapshot import Snapshot
from exportgate.scenes.sql import Enclosed, Expression, Ordering, holds, joined_in, stored_code, stored_type
from exportgate.scope import ALL, And, Everything, In, Or, Scope, ScopeValue

MAX_SLOTS = 100


class Query:
    def __init__(self, scene: Scene, snapshot: Snapshot) -> None:
        self.scene = scene
        self.snapshot = snapshot
        self.dialect = scene.source.dialect
        self.fields = [scene.catalogue[key] for key in snapshot.resolved_fields]
        self.filled_fields = [field for field in self.fields if field.key not in snapshot.blank_fields]
        self.unmasked_fields = [
            field for field in self.filled_fields if field.masked and field.plain_key in snapshot.resolved_fields
        ]
        self.plain_fields = [one for one in self.filled_fields if not one.masked or one in self.unmasked_fields]

    def select(self, *columns: Any) -> sa.Select[Any]:
        return sa.select(*columns).select_from(self.scene.rows).where(*self._conditions)

    @cached_property
    def _conditions(self) -> list[Expression]:
        scene, snapshot = self.scene, self.snapshot
        conditions = [self.of_tenant(scene.tenant), self._within(snapshot.scope), self._within(snapshot.filter_scope)]
        if scene.where is not None:
            conditions.append(scene.where)
        for name, value in snapshot.filters.items():
            conditions.append(scene.filters[name].clause(value, snapshot.context, self.dialect))
        return [Enclosed(condition) for condition in conditions]

    def of_tenant(self, column: Expression | Declared | None) -> Expression:
        tenant = self.snapshot.viewer.tenant
        if not self.scene.serves_tenant(tenant):
            return sa.false()
        if column is None or isinstance(column, Declared) or tenant is None:
            return sa.true()
        return self._among("tenant", column, (tenant,))

    def _within(self, scope: Scope) -> Expression:
        match scope:
            case Everything():
                return sa.true()
            case Or(parts):
                return sa.or_(sa.false(), *map(self._within, parts))
            case And(parts) if parts:
                return sa.and_(*map(self._within, parts))
            case In():
                return Enclosed(self._in_dimension(scope))
        return sa.false()

    def _in_dimension(self, scope: In) -> Expression:
        dimensions = self.scene.scope
        if dimensions is None or isinstance(dimensions, Declared) or scope.dimension not in dimensions:
            raise problems.SCOPE_INVALID(dimension=shown(scope.dimension), scene=shown(self.scene.name))
        mapped = dimensions[scope.dimension]
        if not isinstance(mapped, Related):
            return self._among(scope.dimension, mapped, scope.values)
        related = sa.exists().where(Enclosed(mapped.on), self._among(scope.dimension, mapped.column, scope.values))
        return related.correlate(*joined_in(self.scene.rows))

    def _among(self, dimension: str, column: Expression, values: tuple[ScopeValue, ...]) -> Expression:
        try:
            clean = [_as_stored(dimension, column, value) for value in values]
        except ProblemError:
            raise problems.SCOPE_INVALID(dimension=shown(dimension), scene=shown(self.scene.name)) from None
        return self.dialect.exactly_among(column, clean) if clean else sa.false()

    def visible(self, field: Field, expression: Expression) -> Expression:
        """The expression, or null in rows where none of the roles that grant the field reaches."""
        if (scope := self.snapshot.field_scopes.get(field.key)) is None:
            return expression
        return sa.case((self._within(scope), expression))

    def plain_flag(self, field: Field) -> Expression | None:
        """For a field that is unmasked in some rows only, text that is null in the others."""
        scope = self.snapshot.field_scopes.get(field.plain_key) if field in self.unmasked_fields else None
        return None if scope is None else sa.case((self._within(scope), sa.literal_column("'1'")))

    @property
    def orderings(self) -> list[Ordering]:
        """The key comes last, which makes any order total."""
        terms = (*self.scene.order, *self.scene.key_parts, *self.dialect.tie_breakers(self.scene.key_parts))
        return [Ordering.of(term, self.dialect.nulls_are_largest) for term in terms]

    @property
    def order(self) -> list[Expression]:
        return [term for ordering in self.orderings for term in self.dialect.sorting(ordering)]

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with giving(self.snapshot.context), self.scene.source.turn(), self.scene.source.reading() as connection:
            yield connection

    def count(self, connection: sa.Connection) -> int:
        """The number of rows, but no more than one past the limit: the rest need not be waited for."""
        rows = self.select(sa.literal_column("1")).limit(self.snapshot.row_limit + 1).subquery()
        return connection.execute(sa.select(sa.func.count()).select_from(rows)).scalar_one()

    def entries(self, group: Group, *columns: Any) -> sa.Select[Any]:
        """A group's entries, joined to the rows in which it has values."""
        scope = self.snapshot.field_scopes.get(group.key, ALL)
        return (
            self.select(*columns).join_from(self.scene.rows, group.rows, Enclosed(group.on)).where(self._within(scope))
        )

    def measured(self, connection: sa.Connection, *narrower: Expression) -> "Query":
        """This query with its groups' slots counted, and so with its headers known."""
        slots = self._count_slots(connection, narrower)
        headers = tuple(column.header for field in self.fields for column in field.columns(slots.get(field.key, 1)))
        return Query(self.scene, self.snapshot.model_copy(update={"slots": slots, "resolved_headers": headers}))

    def _count_slots(self, connection: sa.Connection, narrower: tuple[Expression, ...]) -> dict[str, int]:
        slots = {}
        for group in (field for field in self.fields if isinstance(field, Group)):
            highest = None
            if group.key not in self.snapshot.blank_fields:
                taken = self.entries(group, group.slot.label("slot")).where(*narrower).subquery()
                highest = connection.scalar(sa.select(sa.func.max(taken.c.slot)))
            slots[group.key] = max(1, int(highest or 1))
            if slots[group.key] > MAX_SLOTS:
                raise problems.TOO_MANY_SLOTS(field=group.label, limit=MAX_SLOTS)
        return slots

    def columns_of(self, field: Field) -> list[Column]:
        return field.columns(self.snapshot.slots.get(field.key, 1))

    @cached_property
    def columns(self) -> list[Column]:
        return [column for field in self.fields for column in self.columns_of(field)]


def _as_stored(dimension: str, column: Expression, value: ScopeValue) -> typed.Clean:
    """Hosts give ids as numbers or as text. Text is not trimmed, since that could make it someone else's id."""
    reader, type_ = typed.READERS[holds(column)], stored_type(column)
    if isinstance(type_, sa.Enum) and type_.enum_class and value not in type_.enums:  # A member's value, for its name.
        return next((str(stored_code(one, column)) for one in type_.enum_class if one.value == value), str(value))
    return str(value) if reader is typed.text else reader(dimension, value)
