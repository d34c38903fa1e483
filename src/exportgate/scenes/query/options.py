"""The SQL for a filter's named options."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from exportgate.errors import ProblemError
from exportgate.scenes import filter_values
from exportgate.scenes.filters import EXACTLY, Among
from exportgate.scenes.names import Names
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.scope_sql import within
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Enclosed, Expression, Holds, holds
from exportgate.scope import ALL, Scope


@dataclass(frozen=True)
class NamedFilter:
    """A filter that has `names`. Its statements select each option's id and name, as text."""

    key: str
    declared: Among
    names: Names

    def matching(self, query: Query, search: str, scope: Scope = ALL) -> sa.Select[Any]:
        """Select the options with this text in their name, or with this id."""
        statement = self._options(query, scope)
        name = self.names.name
        if not search:
            return statement.order_by(name, self.names.id)
        matches = query.dialect.contains(name, search)
        as_id = self.read_ids([search])
        if as_id:
            has_id = query.dialect.among(self.names.id, as_id)
            matches = matches | has_id
            statement = statement.order_by(sa.case((has_id, 0), else_=1))
        # The shortest first. Otherwise no search could reach a name that is part of many others.
        return statement.where(matches).order_by(sa.func.length(name), name, self.names.id)

    def having_ids(self, query: Query, ids: Sequence[Any], scope: Scope) -> sa.Select[Any]:
        has_id = query.dialect.among(self.names.id, ids) if ids else sa.false()
        return self._options(query, scope).where(has_id).order_by(self.names.name, self.names.id)

    def read_ids(self, values: Sequence[object]) -> list[Any]:
        """Return the clean form of each value. One that cannot be an id is left out."""
        reader = filter_values.reader_for(self.names.id)
        ids = []
        for value in values:
            with suppress(ProblemError):
                ids.append(reader(self.key, value))
        return ids

    def ids_in(self, value: Any) -> list[Any]:
        """List the ids in the filter's clean value."""
        if isinstance(value, dict):
            return list(value[EXACTLY])
        return list(value) if self.declared.many else [value]

    def _options(self, query: Query, scope: Scope) -> sa.Select[Any]:
        """Only ids that the query's rows have, so the scope and the tenant hold for names too."""
        names = self.names
        dialect = query.dialect
        used = self._used_ids(query, scope)
        conditions = [names.name.is_not(None), self._of_tenant(query)]
        if names.where is not None:
            conditions.append(Enclosed(names.where))
        id_text = dialect.as_text(names.id).label("option_id")
        name_text = dialect.as_text(names.name).label("option_name")
        in_use = sa.select(id_text, name_text).join(used, dialect.same_key(names.id, used.c.id))
        return in_use.where(*conditions)

    def _used_ids(self, query: Query, scope: Scope) -> sa.Subquery:
        ungrouped = query.select(self.declared.column.label("id")).group_by(None)
        rows = ungrouped.where(within(query.scene, scope)).subquery()
        ids = sa.select(rows.c.id).group_by(rows.c.id)
        if holds(rows.c.id) is Holds.TEXT:  # A collation may merge two ids.
            ids = ids.group_by(query.dialect.exact(rows.c.id))
        return ids.subquery()

    def _of_tenant(self, query: Query) -> Expression:
        column = self.names.tenant
        if isinstance(column, sa.ColumnElement) and query.plan.viewer.tenant is None:
            return sa.false()
        return query.of_tenant(column)


def named_filters(scene: Scene) -> dict[str, NamedFilter]:
    return {
        key: NamedFilter(key, declared, declared.names)
        for key, declared in scene.filters.items()
        if isinstance(declared, Among) and declared.names is not None
    }
