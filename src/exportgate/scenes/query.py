"""The one road to the rows. Every statement on a scene's rows, for anyone, starts from `Query.select`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import sqlalchemy as sa

from exportgate.errors import ProblemError, problems, shown
from exportgate.scenes import aggregates, typed
from exportgate.scenes.batches import Loaded
from exportgate.scenes.cells import Column, RowShape, ShownColumn
from exportgate.scenes.context import giving
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.hand_written import Parameter
from exportgate.scenes.reveals import fields_sharing_a_column, reads_only_the_key
from exportgate.scenes.scene import Declared, Related, Scene
from exportgate.scenes.snapshot import Snapshot
from exportgate.scenes.sql import Enclosed, Expression, Ordering, holds, joined_in, stored_code, stored_type
from exportgate.scope import ALL, And, Everything, In, Or, Scope, ScopeValue

_Result = TypeVar("_Result")

_ONE: Expression = sa.literal_column("1")
_ZERO: Expression = sa.literal_column("0")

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
        """Scope, tenant and filters are all in the WHERE, so they apply before any sum or window."""
        return sa.select(*columns).select_from(self.scene.rows).where(*self._conditions).group_by(*self.scene.group_by)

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
        return self._only_where([field.key], expression, kept_apart=[field.plain_key])

    def plain_flag(self, field: Field) -> Expression | None:
        """For a field that is unmasked in some rows only, text that is null in the others."""
        if field not in self.unmasked_fields or field.plain_key not in self.snapshot.field_scopes:
            return None
        is_plain = self._granted(field.plain_key)
        if isinstance(field, Single) and not isinstance(field.value, Loaded) and aggregates.has_raw_window(field.value):
            is_plain = _in_every_row(is_plain)
        return sa.case((is_plain, sa.literal_column("'1'")))

    def _only_where(self, keys: Sequence[str], expression: Expression, kept_apart: Sequence[str] = ()) -> Expression:
        """The expression where all these keys are granted. No value from another row goes into it.

        Windows are also partitioned by whether the keys in `kept_apart` are granted.
        """
        scoped = self.snapshot.field_scopes
        conditions = [self._granted(key) for key in keys if key in scoped]
        flags = [_as_flag(self._granted(key)) for key in dict.fromkeys([*keys, *kept_apart]) if key in scoped]
        if flags:
            expression = aggregates.partitioned(expression, flags)
        expression = aggregates.with_terms_of(expression, self.scene.group_by)
        if not conditions:
            return expression
        is_granted = sa.and_(*conditions)
        if aggregates.has_raw_window(expression):  # We cannot partition it, so it is all rows or none.
            is_granted = _in_every_row(is_granted)
        return sa.case((is_granted, expression))

    def _granted(self, key: str) -> Expression:
        """Whether the row is in the key's scope. A report's row is, if all the rows that it sums are."""
        within = self._within(self.snapshot.field_scopes[key])
        return sa.func.min(_as_flag(within)) == _ONE if self.scene.group_by else within

    @cached_property
    def key_parts(self) -> list[Expression]:
        return [aggregates.with_terms_of(part, self.scene.group_by) for part in self.scene.key_parts]

    @cached_property
    def orderings(self) -> list[Ordering]:
        """The request's order, then the scene's. The key comes last, which makes any order total."""
        by_key = [*self.key_parts, *self.dialect.tie_breakers(self.key_parts)]
        return [*self._requested_order(), *self._declared_order(), *map(self._ordering, by_key)]

    @property
    def order(self) -> list[Expression]:
        return self.dialect.order_by(self.orderings)

    def _ordering(self, term: Expression) -> Ordering:
        return Ordering.of(term, self.dialect.nulls_are_largest)

    def _requested_order(self) -> Iterator[Ordering]:
        for term in self.snapshot.order:
            field: Any = self.scene.catalogue[term.removeprefix("-")]
            value = self.dialect.sortable(field.value)
            yield self._where_plain([field], self._ordering(value.desc() if term.startswith("-") else value))

    def _declared_order(self) -> Iterator[Ordering]:
        """A row's place tells about its value, so a term on a guarded field needs that field in plain."""
        for ordering in map(self._ordering, self.scene.order):
            showing = self.scene.field_showing(ordering.value)
            if reads_only_the_key(self.scene, ordering.value):
                fields: list[Field] = []
            elif showing:
                fields = [showing]
            else:
                fields = fields_sharing_a_column(self.scene, ordering.value)
            if all(field in self.plain_fields for field in fields if field.guarded):
                yield self._where_plain(fields, ordering)

    def _where_plain(self, fields: Sequence[Field], ordering: Ordering) -> Ordering:
        """Rows in which the account does not get the plain values sort as if they had none."""
        keys = [field.plain_key for field in fields if field.plain_key in self.snapshot.field_scopes]
        value = self.dialect.comparable(ordering.value) if keys else ordering.value
        return replace(ordering, value=self._only_where(keys, value))

    def giving(self) -> AbstractContextManager[None]:
        """Statements that run inside the block get this export's `given` values and parameters."""
        parameters = {
            declared: declared.bound(self.snapshot.filters.get(name))
            for name, declared in self.scene.filters.items()
            if isinstance(declared, Parameter)
        }
        return giving(self.snapshot.context, parameters)

    def read(self, read: Callable[[sa.Connection], _Result], timeout: float | None = None) -> _Result:
        """Call `read` on one state of the database. It may be called again, if a table is rewritten under it."""
        source = self.scene.source
        with self.giving(), source.turn():
            return source.read_one_state(read, timeout)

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

    def members_of(self, field: Field) -> list[Single]:
        """The field behind each of its columns."""
        if isinstance(field, Group):
            return list(field.fields) * self.snapshot.slots.get(field.key, 1)
        return [field] if isinstance(field, Single) else []

    def first_column_of(self, field: Field) -> int:
        return sum(len(self.members_of(earlier)) for earlier in self.fields[: self.fields.index(field)])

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
            if field.masked and (field not in self.unmasked_fields or field.plain_key in self.snapshot.field_scopes)
        ]

    @cached_property
    def shape(self) -> RowShape:
        columns = []
        for field in self.fields:
            for column, member in zip(self.columns_of(field), self.members_of(field), strict=True):
                style = member.style(self.dialect) if field in self.filled_fields else None
                columns.append(ShownColumn(column, member.label, style))
        return RowShape(len(self.scene.key_parts), tuple(columns))


def _as_flag(condition: Expression) -> Expression:
    return sa.case((condition, _ONE), else_=_ZERO)


def _in_every_row(condition: Expression) -> Expression:
    return sa.func.min(_as_flag(condition)).over() == _ONE


def _as_stored(dimension: str, column: Expression, value: ScopeValue) -> typed.Clean:
    """Hosts give ids as numbers or as text. Text is not trimmed, since that could make it someone else's id."""
    reader, type_ = typed.READERS[holds(column)], stored_type(column)
    if isinstance(type_, sa.Enum) and type_.enum_class and value not in type_.enums:  # A member's value, for its name.
        return next((str(stored_code(one, column)) for one in type_.enum_class if one.value == value), str(value))
    return str(value) if reader is typed.text else reader(dimension, value)
