"""Choosing the field whose values decide an export's watermark.

An export with no identifying field, such as one of names and phones, gets a fallback field.
"""

import polars as pl

from exportgate.marks.ledger import LedgerField
from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Group, Single, Text
from exportgate.scenes.query.query import Query
from exportgate.scenes.sources.chunks import Chunk

_SAMPLE_ROWS = 200
_MIN_DISTINCT_VALUES = 5


def marked_field(query: Query, first_rows: Chunk) -> Single | None:
    """The first identifying field whose values the file shows as they are, or else the fallback."""
    for field in query.plain_fields:
        if isinstance(field, Single) and field.identifying:
            return field
    sample = first_rows.parse(query.shape.names).head(_SAMPLE_ROWS)
    return _fallback_field(query, sample)


def ledger_fields(query: Query, marked_key: str | None) -> tuple[LedgerField, ...]:
    """The marked field, every identifying field, and every masked field that is exported plain."""
    covered = []
    for field in query.plain_fields:
        first = query.first_column_of(field)
        members = query.members_of(field)
        if isinstance(field, Group):
            for member in (one for one in field.fields if one.identifying):
                places = [first + place for place, one in enumerate(members) if one is member]
                covered.append(LedgerField(f"{field.key}.{member.key}", tuple(places)))
        elif field.masked or field.key == marked_key or any(one.identifying for one in members):
            covered.append(LedgerField(field.key, (first,)))
    return tuple(covered)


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
