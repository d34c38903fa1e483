"""The marks of one export. They depend on its key, its id and its values alone, so a retry gives the same."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from exportgate.keys import Key
from exportgate.marks.rows import (
    Hasher,
    as_words,
    fingerprints,
    mark_words,
    marking_secret,
    normalised,
)
from exportgate.marks.trace_code import trace_code
from exportgate.scenes.query.plan import ExportPlan


@dataclass(frozen=True)
class MarkedField:
    """The field whose values decide the rows' marks, and its place in the file."""

    key: str
    column: int


@dataclass(frozen=True)
class Marker:
    key: Key
    task_id: str
    plan: ExportPlan
    field: MarkedField | None

    @cached_property
    def code(self) -> str:
        return trace_code(self.key, self.task_id)

    @property
    def caption(self) -> str:
        plan = self.plan
        when = plan.as_of.astimezone(plan.timezone)
        return f"{plan.viewer.name[:40]} ({plan.viewer.id[:40]}) {when:%Y-%m-%d %H:%M}"

    def mark(self, cells: pl.DataFrame) -> tuple[pl.Series | None, bytes]:
        """The rows' mark bits, null where a row has no identifying value; and the rows' entries in the ledger."""
        if self.field is None:
            return None, b""
        values = normalised(cells.to_series(self.field.column))
        hasher = Hasher(self.key, self.plan.viewer.tenant, self.plan.scene, self.field.key)
        hashes = hasher.hashes(values.drop_nulls().cast(pl.Binary).to_list())
        words = as_words(mark_words(marking_secret(self.key), self.task_id, hashes))
        if values.has_nulls():
            words = words.clear(len(values)).scatter(values.is_not_null().arg_true(), words)
        return words, fingerprints(hashes)
