"""Values that Python code loads for many rows at once, where SQL alone would be awkward."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from exportgate.errors import failures
from exportgate.scenes.context import Context
from exportgate.scenes.sources import Dialect
from exportgate.scenes.sql import Expression, Holds, holds, take_models


@dataclass(frozen=True)
class Wanted:
    """What a loader is asked for: the values `names`, for these `ids`, through the export's read-only `connection`."""

    ids: Sequence[Any]
    names: frozenset[str]
    connection: sa.Connection
    context: Context
    dialect: Dialect
    of_tenant: Expression

    def among(self, column: Expression) -> Expression:
        """`column IN ids`, in the way that the database does best; and of the viewer's tenant, if the batch has one."""
        return self.dialect.among(column, self.ids) & self.of_tenant


@dataclass(frozen=True, eq=False)
class Batch:
    """Calls `load` for many rows at once, with their distinct values of `by`. It answers `{id: {name: value}}`.

    `batch["name"]` stands in a field in place of a column. An id or a name that the answer lacks gives a blank.
    """

    load: Callable[[Wanted], Mapping[Any, Mapping[str, Any]]]
    by: Expression
    tenant: Expression | None = None
    """The tenant's column in the table that `load` reads."""

    def __post_init__(self) -> None:
        take_models(self, "by", "tenant")

    def __getitem__(self, name: str) -> "Loaded":
        return Loaded(self, name)

    def ask(
        self, texts: list[str], wanted: Callable[[list[Any]], Wanted]
    ) -> dict[str, Mapping[str, Any]]:
        """The loader's answer for ids that the database spelled as these texts, by those texts."""
        readers: dict[Holds, Callable[[Any], Any]] = {
            Holds.INTEGER: int,
            Holds.UUID: lambda id_: str(UUID(str(id_))),
        }
        read = readers.get(holds(self.by), str)
        ids = {text: read(text) for text in texts}
        answer = self.load(asked := wanted(list(ids.values())))
        answer = {read(id_): row for id_, row in answer.items()}
        if read is str:
            # A database may take 'ab' and 'AB ' for one id. Missing that here would leave the cell blank.
            unasked = {id_.strip().casefold() for id_ in answer.keys() - ids.keys()}
            if any(text not in answer and text.strip().casefold() in unasked for text in texts):
                raise failures.BATCH_MISMATCH(names=", ".join(sorted(asked.names)))
        return {text: answer[id_] for text, id_ in ids.items() if id_ in answer}


@dataclass(frozen=True)
class Loaded:
    batch: Batch
    name: str
