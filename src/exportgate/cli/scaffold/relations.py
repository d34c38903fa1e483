"""Finding and reflecting the tables and views that `init` is asked for."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.errors import SetupError
from exportgate.scenes.sources import Source


@dataclass(frozen=True)
class Relation:
    """A table or a view, by name. It may not exist."""

    name: str
    schema: str | None

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name

    def is_called(self, typed: str) -> bool:
        return typed.lower() in (self.name.lower(), str(self).lower())


def find_relations(source: Source, names: Sequence[str], schema: str | None) -> list[Relation]:
    """Find each `name` or `schema.name`. With no names, find all that the schema has."""
    schemas = source.schema_names()
    if schema is not None:
        schema = match_case(schema, schemas)
        if schema not in schemas:
            raise SetupError(
                f"The source {source} has no schema named {schema}. It has {', '.join(schemas)}."
            )
    known = source.table_names(schema, with_views=True)
    if not names and not known:
        raise SetupError(
            f"The source {source} has no table or view in {schema or 'its default schema'}. "
            f"Give --schema with one of {', '.join(schemas)}."
        )
    found = []
    for typed in names or known:
        name = match_case(typed, known)
        prefix, _, rest = typed.partition(".")
        own_schema = match_case(prefix, schemas)
        if name not in known and rest and own_schema in schemas:
            in_own_schema = source.table_names(own_schema, with_views=True)
            found.append(Relation(match_case(rest, in_own_schema), own_schema))
        else:
            found.append(Relation(name, schema))
    return list(dict.fromkeys(found))


def match_case(name: str, known: Collection[str]) -> str:
    """Find the database's spelling of a name. An exact match wins."""
    if name in known:
        return name
    for candidate in known:
        if candidate.lower() == name.lower():
            return candidate
    return name


def reflect(source: Source, relation: Relation) -> sa.Table:
    try:
        # SQLAlchemy warns of each type that it does not know. Such a column is read as text.
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):
            (table,) = source.tables(relation.name, schema=relation.schema)
    except sa.exc.SQLAlchemyError as error:  # As for a view whose table was dropped.
        raise SetupError(f"Its columns cannot be listed: {error}") from None
    return table
