"""Choosing the field whose values decide an export's watermark.

An export with no identifying field, such as one of names and phones, gets a fallback field.
"""

import polars as pl

from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Single, Text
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
