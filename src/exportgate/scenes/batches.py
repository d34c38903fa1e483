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

_ID_READERS: dict[Holds, Callable[[Any], Any]] = {
    Holds.INTEGER: int,
    Holds.UUID: lambda id_: str(UUID(str(id_))),
}


@dataclass(frozen=True)
class Wanted:
    """What a loader is asked for: the values `names` for these `ids`.

    `connection` is the export's own, and is read-only.
    """

    ids: Sequence[Any]
    names: frozenset[str]
    connection: sa.Connection
    context: Context
    dialect: Dialect
    of_tenant: Expression

    def among(self, column: Expression) -> Expression:
        """Return `column IN ids`, in the form that the database runs best.

        If the batch has a tenant column, the condition also limits the rows to the viewer's tenant.
        """
        return self.dialect.among(column, self.ids) & self.of_tenant


@dataclass(frozen=True, eq=False)
class Batch:
    """Calls `load` for many rows at once, with their distinct values of `by`.

    `load` returns `{id: {name: value}}`. An id or a name that the answer lacks gives a blank.
    `batch["name"]` stands in a field in place of a column.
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
        """Call the loader for ids given as the database's text. The answer is by that text."""
        read_id = _ID_READERS.get(holds(self.by), str)
        ids = {text: read_id(text) for text in texts}
        request = wanted(list(ids.values()))
        answer = {read_id(id_): row for id_, row in self.load(request).items()}
        if read_id is str:
            # A database may treat 'ab' and 'AB ' as one id. If the loader answers under the other
            # spelling, the cell would silently stay blank.
            unasked = {id_.strip().casefold() for id_ in answer.keys() - ids.keys()}
            unanswered = [text for text in texts if text not in answer]
            if any(text.strip().casefold() in unasked for text in unanswered):
                raise failures.BATCH_MISMATCH(names=", ".join(sorted(request.names)))
        return {text: answer[id_] for text, id_ in ids.items() if id_ in answer}


@dataclass(frozen=True)
class Loaded:
    """One named value of a batch, which a field shows in place of a column."""

    batch: Batch
    name: str
