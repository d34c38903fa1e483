"""Choosing the field whose values decide an export's watermark.

An export with no identifying field, such as one of names and phones, gets a fallback field.
"""

import statistics

import polars as pl

from exportgate.marks.information import bits_of
from exportgate.marks.ledger import LedgerField
from exportgate.marks.rows import normalised
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Group, Single, Text
from exportgate.scenes.query.query import Query
from exportgate.scenes.sources.chunks import Chunk

_SAMPLE_ROWS = 200
_MIN_DISTINCT_VALUES = 5
_COMPANION_SAMPLE_ROWS = 50
_MOST_COMPANIONS = 6
_LEAST_BITS_PER_ROW = 1
_TELLING_ID_BITS = 32


def marked_field(query: Query, first_rows: Chunk) -> Single | None:
    """The first identifying field whose values the file shows as they are, or else the fallback."""
    for field in query.plain_fields:
        if isinstance(field, Single) and field.identifying:
            return field
    sample = first_rows.parse(query.shape.names).head(_SAMPLE_ROWS)
    return _fallback_field(query, sample)


def ledger_fields(
    query: Query, marked_key: str | None, first_rows: Chunk
) -> tuple[LedgerField, ...]:
    """The marked field, every identifying field, and every masked field that is exported plain."""
    covered = []
    for field in query.plain_fields:
        first = query.first_column_of(field)
        members = query.members_of(field)
        if isinstance(field, Group):
            for member in (one for one in field.fields if one.identifying):
                places = [first + place for place, one in enumerate(members) if one is member]
                covered.append(LedgerField(f"{field.key}.{member.key}", tuple(places)))
        elif field.key == marked_key:
            covered.append(LedgerField(field.key, (first,), _companions(query, first, first_rows)))
        elif field.masked or any(one.identifying for one in members):
            covered.append(LedgerField(field.key, (first,)))
    return tuple(covered)


def _companions(query: Query, id_column: int, first_rows: Chunk) -> tuple[int, ...]:
    """For ids that any table may have, the columns whose cells best tell that a row is ours.

    A guarded field is never one. Otherwise an inquiry could confirm a guess at its value.
    """
    raw = first_rows.parse(query.shape.names).head(_COMPANION_SAMPLE_ROWS)
    cells = query.shape.show(raw, query.plan.timezone).cells
    id_bits = _bits_in(cells.to_series(id_column))
    if id_bits and statistics.median(id_bits) >= _TELLING_ID_BITS:
        return ()
    bits_per_row = {}
    for field in query.filled_fields:
        column = query.first_column_of(field)
        if isinstance(field, Single) and not field.guarded and column != id_column:
            bits = [min(one, _TELLING_ID_BITS) for one in _bits_in(cells.to_series(column))]
            bits_per_row[column] = sum(bits) / max(1, cells.height)
    useful = [column for column, bits in bits_per_row.items() if bits >= _LEAST_BITS_PER_ROW]
    return tuple(sorted(useful, key=lambda column: -bits_per_row[column])[:_MOST_COMPANIONS])


def _bits_in(column: pl.Series) -> list[float]:
    return [bits_of(value) for value in normalised(column).drop_nulls().unique()]


def _fallback_field(query: Query, sample: pl.DataFrame) -> Single | None:
    """The unmasked text field with the most distinct values, if at least half the rows differ."""
    distinct: dict[Text, int] = {}
    for field in query.plain_fields:
        if isinstance(field, Text) and not isinstance(field.value, Loaded):
            values = sample[query.names_of(field)[0]]
            distinct[field] = values.replace("", None).drop_nulls().n_unique()
    best = max(distinct, key=distinct.__getitem__, default=None)
    if best is None or distinct[best] < max(_MIN_DISTINCT_VALUES, sample.height / 2):
        return None
    return best
