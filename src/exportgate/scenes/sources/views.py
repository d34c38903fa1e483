"""Which of a database's relations are views. A process asks once, as it starts."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cached_property

import sqlalchemy as sa


class Views:
    def __init__(self, reading: Callable[[], AbstractContextManager[sa.Connection]]) -> None:
        self._reading = reading
        self._names: dict[str | None, dict[str, str]] = {}

    def is_view(self, name: str, schema: str | None) -> bool:
        return name.lower() in self._names_in(schema)

    def named_in(self, sql: str, schema: str | None) -> list[tuple[str, str | None]]:
        """The views that the SQL may read, each as its name and schema."""
        text = re.sub('["`]', "", sql)
        mentioned = [name for name in self._schemas if _mentions(text, name)]
        views: list[tuple[str, str | None]] = []
        for view_schema in {schema, None, *mentioned}:
            names = self._names_in(view_schema)
            views += [(name, view_schema) for name in names if _mentions(text, name)]
        return views

    @cached_property
    def _schemas(self) -> list[str]:
        with self._reading() as connection:
            return sa.inspect(connection).get_schema_names()

    def definition(self, name: str, schema: str | None) -> str | None:
        """The view's SQL. None if the database does not show it to this account."""
        with (
            self._reading() as connection,
            suppress(sa.exc.OperationalError, sa.exc.ProgrammingError),
        ):
            exact_name = self._names_in(schema)[name.lower()]
            return sa.inspect(connection).get_view_definition(exact_name, schema)
        return None

    def _names_in(self, schema: str | None) -> dict[str, str]:
        """The names of a schema's views, by their lower case, since some databases ignore case."""
        if schema not in self._names:
            with self._reading() as connection:
                names = view_names(sa.inspect(connection), schema)
            self._names[schema] = {name.lower(): name for name in names}
        return self._names[schema]


def view_names(inspector: sa.Inspector, schema: str | None) -> list[str]:
    """With the materialized ones, which only PostgreSQL has."""
    names = list(inspector.get_view_names(schema))
    with suppress(NotImplementedError):
        names += inspector.get_materialized_view_names(schema)
    return names


def _mentions(sql: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE) is not None
