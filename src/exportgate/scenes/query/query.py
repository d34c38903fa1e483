"""The one road to the rows. Every statement on a scene's rows, for anyone, starts from `Query.select`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import accumulate
from typing import Any, TypeVar

import sqlalchemy as sa

from exportgate.errors import problems
from exportgate.scenes import aggregates
from exportgate.scenes.batches import Loaded
from exportgate.scenes.cells import Column, RowShape, ShownColumn
from exportgate.scenes.context import giving
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.hand_written import Parameter
from exportgate.scenes.query.field_scopes import FieldScopes
from exportgate.scenes.query.plan import ExportPlan
from exportgate.scenes.query.scope_sql import of_tenant, within
from exportgate.scenes.scene import Declared, Scene
from exportgate.scenes.sql import Enclosed, Expression
from exportgate.scope import ALL

_Result = TypeVar("_Result")

MAX_SLOTS = 100


class Query:
    def __init__(self, scene: Scene, plan: ExportPlan) -> None:
        self.scene = scene
        self.plan = plan
        self.dialect = scene.source.dialect
        self.field_scopes = FieldScopes(scene, plan.field_scopes)
        self.fields = [scene.catalogue[key] for key in plan.resolved_fields]
        self.filled_fields = [field for field in self.fields if field.key not in plan.blank_fields]
        self.unmasked_fields = [
            field
            for field in self.filled_fields
            if field.masked and field.plain_key in plan.resolved_fields
        ]
        self.plain_fields = [
            one for one in self.filled_fields if not one.masked or one in self.unmasked_fields
        ]

    def select(self, *columns: Any) -> sa.Select[Any]:
        """Scope, tenant and filters are all in the WHERE, so they apply before any sum or window."""
        return (
            sa.select(*columns)
            .select_from(self.scene.rows)
            .where(*self._conditions)
            .group_by(*self.scene.group_by)
        )

    @cached_property
    def _conditions(self) -> list[Expression]:
        scene, plan = self.scene, self.plan
        conditions = [
            self.of_tenant(scene.tenant),
            within(scene, plan.scope),
            within(scene, plan.filter_scope),
        ]
        if scene.where is not None:
            conditions.append(scene.where)
        for name, value in plan.filters.items():
            conditions.append(scene.condition(name, value, plan.context))
        return [Enclosed(condition) for condition in conditions]

    def of_tenant(self, column: Expression | Declared | None) -> Expression:
        return of_tenant(self.scene, column, self.plan.viewer.tenant)

    def visible(self, field: Field, expression: Expression) -> Expression:
        """The expression, or null in rows where none of the roles that grant the field reaches."""
        return self.field_scopes.only_where([field.key], expression, kept_apart=[field.plain_key])

    def plain_flag(self, field: Field) -> Expression | None:
        """For a field that is unmasked in some rows only, text that is null in the others."""
        if field not in self.unmasked_fields or field.plain_key not in self.plan.field_scopes:
            return None
        value = (
            field.value
            if isinstance(field, Single) and not isinstance(field.value, Loaded)
            else None
        )
        return sa.case(
            (self.field_scopes.allow([field.plain_key], value), sa.literal_column("'1'"))
        )

    @cached_property
    def key_parts(self) -> list[Expression]:
        return [
            aggregates.with_terms_of(part, self.scene.group_by) for part in self.scene.key_parts
        ]

    def giving(self) -> AbstractContextManager[None]:
        """Statements that run inside the block get this export's `given` values and parameters."""
        parameters = {
            declared: declared.bound(self.plan.filters.get(name))
            for name, declared in self.scene.filters.items()
            if isinstance(declared, Parameter)
        }
        return giving(self.plan.context, parameters)

    def read(
        self, read: Callable[[sa.Connection], _Result], timeout: float | None = None
    ) -> _Result:
        """Call `read` on one state of the database. It may be called again, if a table is rewritten under it."""
        source = self.scene.source
        with self.giving(), source.query_slot():
            return source.read_one_state(read, timeout)

    def count(self, connection: sa.Connection, limit: int) -> int:
        """The number of rows, but no more than one past the limit: the rest need not be waited for."""
        rows = self.select(sa.literal_column("1")).limit(limit + 1).subquery()
        return connection.execute(sa.select(sa.func.count()).select_from(rows)).scalar_one()

    def entries(self, group: Group, *columns: Any) -> sa.Select[Any]:
        """A group's entries, joined to the rows in which it has values."""
        scope = self.plan.field_scopes.get(group.key, ALL)
        joined = self.select(*columns).join_from(self.scene.rows, group.rows, Enclosed(group.on))
        return joined.where(within(self.scene, scope))

    def measured(self, connection: sa.Connection, *narrower: Expression) -> "Query":
        """This query with its groups' slots counted, and so with its headers known."""
        slots = self._count_slots(connection, narrower)
        headers = tuple(
            column.header
            for field in self.fields
            for column in field.columns(slots.get(field.key, 1))
        )
        return Query(
            self.scene, self.plan.model_copy(update={"slots": slots, "resolved_headers": headers})
        )

    def _count_slots(
        self, connection: sa.Connection, narrower: tuple[Expression, ...]
    ) -> dict[str, int]:
        slots = {}
        for group in (field for field in self.fields if isinstance(field, Group)):
            highest = None
            if group.key not in self.plan.blank_fields:
                taken = self.entries(group, group.slot.label("slot")).where(*narrower).subquery()
                highest = connection.scalar(sa.select(sa.func.max(taken.c.slot)))
            slots[group.key] = max(1, int(highest or 1))
            if slots[group.key] > MAX_SLOTS:
                raise problems.TOO_MANY_SLOTS(field=group.label, limit=MAX_SLOTS)
        return slots

    def columns_of(self, field: Field) -> list[Column]:
        return field.columns(self.plan.slots.get(field.key, 1))

    @cached_property
    def columns(self) -> list[Column]:
        return [column for field in self.fields for column in self.columns_of(field)]

    def members_of(self, field: Field) -> list[Single]:
        """The field behind each of its columns."""
        if isinstance(field, Group):
            return list(field.fields) * self.plan.slots.get(field.key, 1)
        return [field] if isinstance(field, Single) else []

    def first_column_of(self, field: Field) -> int:
        return self._first_columns[field]

    @cached_property
    def _first_columns(self) -> dict[Field, int]:
        widths = (len(self.members_of(field)) for field in self.fields)
        return dict(zip(self.fields, accumulate(widths, initial=0), strict=False))

    def names_of(self, field: Field) -> list[str]:
        """The names of its columns in rows that have been read."""
        first = self.first_column_of(field)
        return [f"c{first + index}" for index in range(len(self.members_of(field)))]

    def flag_name(self, field: Field) -> str:
        return f"plain{self.fields.index(field)}"

    @cached_property
    def masked_fields(self) -> list[Field]:
        """Those that are masked in at least some rows."""
        return [
            field
            for field in self.filled_fields
            if field.masked
            and (field not in self.unmasked_fields or field.plain_key in self.plan.field_scopes)
        ]

    @cached_property
    def shape(self) -> RowShape:
        columns = []
        for field in self.fields:
            for column, member in zip(self.columns_of(field), self.members_of(field), strict=True):
                style = member.style(self.dialect) if field in self.filled_fields else None
                columns.append(ShownColumn(column, member.label, style))
        return RowShape(len(self.scene.key_parts), tuple(columns))
