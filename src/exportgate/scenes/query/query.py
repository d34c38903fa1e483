"""The one query for a scene's rows.

Every statement on those rows, for anyone, starts from `Query.select`.
"""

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
    """A scene together with a plan: which rows and columns one export or list has."""

    def __init__(self, scene: Scene, plan: ExportPlan) -> None:
        self.scene = scene
        self.plan = plan
        self.dialect = scene.source.dialect
        self.field_scopes = FieldScopes(scene, plan.field_scopes)
        self.fields = [scene.catalogue[key] for key in plan.resolved_fields]
        # Those that are read. The others are blank columns for this viewer.
        self.filled_fields = [field for field in self.fields if field.key not in plan.blank_fields]
        # Those that have a mask, but whose `.full` key is granted in at least some rows.
        self.unmasked_fields = [
            field
            for field in self.filled_fields
            if field.masked and field.plain_key in plan.resolved_fields
        ]
        # Those whose values the viewer gets as they are, in at least some rows.
        self.plain_fields = [
            one for one in self.filled_fields if not one.masked or one in self.unmasked_fields
        ]

    @cached_property
    def fields_for_order(self) -> list[Field]:
        """The fields that may decide the order: `plain_fields`, as if none had been omitted."""
        fields = list(self.plain_fields)
        for key in self.plan.omitted_fields:
            field = self.scene.catalogue[key]
            if key == field.plain_key and field.key not in self.plan.blank_fields:
                fields.append(field)
        # Of two fields that show one column, the first counts. So keep the scene's order.
        return [field for field in self.scene.fields if field in fields]

    def select(self, *columns: Any) -> sa.Select[Any]:
        """Select these columns from the rows that the plan allows.

        Scope, tenant and filters are all in the WHERE, so they apply before any sum or window.
        """
        return (
            sa.select(*columns)
            .select_from(self._rows)
            .where(*self._conditions)
            .group_by(*self.scene.group_by)
        )

    @cached_property
    def host_places(self) -> sa.Subquery | None:
        """The rows that the host has picked, and their order. None if it has left none out."""
        host_rows = self.plan.host_rows
        if host_rows is None or host_rows.is_whole_table:
            return None
        return host_rows.places()

    @cached_property
    def _rows(self) -> sa.FromClause:
        if self.host_places is None:
            return self.scene.rows
        (key,) = self.scene.key_parts
        return self.scene.rows.join(self.host_places, self.host_places.c.key == key)

    @cached_property
    def _conditions(self) -> list[Expression]:
        scene = self.scene
        plan = self.plan
        conditions = [
            self.of_tenant(scene.tenant),
            within(scene, plan.scope),
            within(scene, plan.filter_scope),
        ]
        if scene.host_rows and plan.host_rows is None:
            conditions.append(sa.false())
        if scene.where is not None:
            conditions.append(scene.where)
        for name, value in plan.filters.items():
            conditions.append(scene.condition(name, value, plan.context))
        return [Enclosed(condition) for condition in conditions]

    def of_tenant(self, column: Expression | Declared | None) -> Expression:
        return of_tenant(self.scene, column, self.plan.viewer.tenant)

    def visible(self, field: Field, expression: Expression) -> Expression:
        """Return the expression, or null in rows outside the scope of every role with the field."""
        return self.field_scopes.only_where([field.key], expression, kept_apart=[field.plain_key])

    def plain_flag(self, field: Field) -> Expression | None:
        """Return SQL that is '1' in rows where the field is unmasked, and null in the others.

        It is None unless the field is unmasked in only some rows.
        """
        if field not in self.unmasked_fields or field.plain_key not in self.plan.field_scopes:
            return None
        value = None
        if isinstance(field, Single) and not isinstance(field.value, Loaded):
            value = field.value
        is_unmasked = self.field_scopes.allow([field.plain_key], value)
        return sa.case((is_unmasked, sa.literal_column("'1'")))

    @cached_property
    def key_parts(self) -> list[Expression]:
        group_by = self.scene.group_by
        return [aggregates.with_terms_of(part, group_by) for part in self.scene.key_parts]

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
        """Call `read` on one state of the database.

        It may be called again if a table is rewritten during the read.
        """
        source = self.scene.source
        with self.giving(), source.query_slot():
            return source.read_one_state(read, timeout)

    def count(self, connection: sa.Connection, limit: int) -> int:
        """Count the rows, but stop at one past the limit, so as not to wait for the rest."""
        rows = self.select(sa.literal_column("1")).limit(limit + 1).subquery()
        return connection.execute(sa.select(sa.func.count()).select_from(rows)).scalar_one()

    def entries(self, group: Group, *columns: Any) -> sa.Select[Any]:
        """Select a group's entries, joined to the rows in which the group is granted."""
        scope = self.plan.field_scopes.get(group.key, ALL)
        joined = self.select(*columns).join_from(self.scene.rows, group.rows, Enclosed(group.on))
        return joined.where(within(self.scene, scope))

    def measured(self, connection: sa.Connection, *narrower: Expression) -> "Query":
        """Return this query with its groups' slots counted, and so with its headers known.

        Only the rows that also meet the `narrower` conditions are counted.
        """
        groups = [field for field in self.fields if isinstance(field, Group)]
        slots = {group.key: self._count_slots(connection, group, narrower) for group in groups}
        headers: list[str] = []
        for field in self.fields:
            columns = field.columns(slots.get(field.key, 1), self.plan.language)
            headers += [column.header for column in columns]
        plan = self.plan.model_copy(update={"slots": slots, "resolved_headers": tuple(headers)})
        return Query(self.scene, plan)

    def _count_slots(
        self, connection: sa.Connection, group: Group, narrower: tuple[Expression, ...]
    ) -> int:
        if group.key in self.plan.blank_fields:
            return 1
        taken = self.entries(group, group.slot.label("slot")).where(*narrower).subquery()
        highest = connection.scalar(sa.select(sa.func.max(taken.c.slot)))
        count = max(1, int(highest or 1))
        if count > MAX_SLOTS:
            raise problems.TOO_MANY_SLOTS(field=group.label, limit=MAX_SLOTS)
        return count

    def columns_of(self, field: Field) -> list[Column]:
        return field.columns(self.plan.slots.get(field.key, 1), self.plan.language)

    @cached_property
    def columns(self) -> list[Column]:
        return [column for field in self.fields for column in self.columns_of(field)]

    def members_of(self, field: Field) -> list[Single]:
        """Return the single field behind each of this field's columns."""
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
        """Return the names of the field's columns in rows that have been read."""
        first = self.first_column_of(field)
        return [f"c{first + index}" for index in range(len(self.members_of(field)))]

    def flag_name(self, field: Field) -> str:
        return f"plain{self.fields.index(field)}"

    @cached_property
    def masked_fields(self) -> list[Field]:
        """The fields that are masked in at least some rows."""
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
