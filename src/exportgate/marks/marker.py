"""The watermarks of one export.

They depend only on its key, its id and its values, so a retry gives the same watermarks.
"""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from exportgate.keys import Key
from exportgate.marks.heights import height_levels
from exportgate.marks.ledger import FieldFingerprints, LedgerField
from exportgate.marks.rows import (
    Hasher,
    as_words,
    fingerprints,
    mark_words,
    marking_secret,
    normalised,
    whole_rows,
)
from exportgate.marks.trace_code import trace_code
from exportgate.scenes.query.plan import ExportPlan

WHOLE_ROW = "(whole row)"
"""In place of a field's key, for watermarks that rest on all of a row's values."""


@dataclass(frozen=True)
class MarkedField:
    """The field whose values decide the rows' watermarks, and its column in the file."""

    key: str
    column: int


@dataclass(frozen=True)
class Marker:
    key: Key
    task_id: str
    plan: ExportPlan
    field: MarkedField | None
    ledger_fields: tuple[LedgerField, ...]
    """The marked field is among them."""

    @cached_property
    def code(self) -> str:
        return trace_code(self.key, self.task_id)

    @cached_property
    def height_levels(self) -> bytes:
        return height_levels(self.key, self.task_id)

    @property
    def caption(self) -> str:
        """The text of the visible watermark: who exported the file, and when."""
        plan = self.plan
        when = plan.as_of.astimezone(plan.timezone)
        return f"{plan.viewer.name[:40]} ({plan.viewer.id[:40]}) {when:%Y-%m-%d %H:%M}"

    def mark(self, cells: pl.DataFrame) -> tuple[pl.Series | None, bytes]:
        """Return the rows' watermark bits, and the rows' entries in the ledger.

        The bits are null for a row that has no identifying value.
        """
        if self.field is None:
            return None, self._other_fingerprints(cells)
        values = normalised(cells.to_series(self.field.column))
        words, hashes = self._words(values, self.field.key)
        return words, fingerprints(hashes) + self._other_fingerprints(cells)

    def for_every_row(self, cells: pl.DataFrame, marks: pl.Series | None) -> pl.Series:
        """`marks`, with bits from the whole row where it has no identifying value."""
        if marks is None:
            return self._words(whole_rows(cells), WHOLE_ROW)[0]
        if not marks.has_nulls():
            return marks
        words, _ = self._words(whole_rows(cells.filter(marks.is_null())), WHOLE_ROW)
        return marks.clone().scatter(marks.is_null().arg_true(), words)

    def _words(self, values: pl.Series, field_key: str) -> tuple[pl.Series, bytes]:
        """The watermark bits of each normalised value, and the hashes of those not null."""
        hasher = Hasher(self.key, self.plan.viewer.tenant, self.plan.scene, field_key)
        hashes = hasher.hashes(values.drop_nulls().cast(pl.Binary).to_list())
        words = as_words(mark_words(marking_secret(self.key), self.task_id, hashes))
        if values.has_nulls():
            # Only the rows with a value were hashed. Put each word back at its own row.
            rows_with_value = values.is_not_null().arg_true()
            words = words.clear(len(values)).scatter(rows_with_value, words)
        return words, hashes

    def _other_fingerprints(self, cells: pl.DataFrame) -> bytes:
        """All but the exact ones of the marked field, which come from the hashes of its marks."""
        runs = []
        for field in self.ledger_fields:
            of_field = FieldFingerprints(
                self.key, self.plan.viewer.tenant, self.plan.scene, field.key
            )
            for column in field.columns:
                values = cells.to_series(column)
                if self.field is None or column != self.field.column:
                    runs.append(of_field.exact(values))
                runs.append(of_field.loose(values))
                if field.companions:
                    runs.append(of_field.pairs(values, cells, field))
        return b"".join(runs)
