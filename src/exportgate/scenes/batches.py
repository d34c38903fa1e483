"""Values that Python code loads for many rows at once, where SQL alone would be awkward."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from exportgate.scenes.context import Context
from exportgate.scenes.sources import Dialect
from exportgate.scenes.sql import Expression


@dataclass(frozen=True)
class Wanted:
    """What a loader is asked for: the values `names`, for these `ids`, through the shard's read-only `connection`."""

    ids: Sequence[Any]
    names: frozenset[str]
    connection: sa.Connection
    context: Context
    dialect: Dialect

    def among(self, column: Expression) -> Expression:
        """`column IN ids`, in the way that the database does best."""
        return self.dialect.among(column, self.ids)


@dataclass(frozen=True, eq=False)
class Batch:
    """Calls `load` once a shard with the distinct values of `by`. It answers `{id: {name: value}}`.

    `batch["name"]` stands in a field in place of a column. An id or a name that the answer lacks gives a blank.
    """

    load: Callable[[Wanted], Mapping[Any, Mapping[str, Any]]]
    by: Expression

    def __getitem__(self, name: str) -> "Loaded":
        return Loaded(self, name)


@dataclass(frozen=True)
class Loaded:
    batch: Batch
    name: str
