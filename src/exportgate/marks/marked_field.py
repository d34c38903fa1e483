"""Which field carries an export's marks. One with no identifying field, such as names and phones, gets a fallback."""

import polars as pl

from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Single, Text
from exportgate.scenes.query.query import Query
from exportgate.scenes.sources.chunks import Chunk

_SAMPLE_ROWS, _FEWEST_VALUES = 200, 5


def marked_field(query: Query, first_rows: Chunk) -> Single | None:
    """The first identifying field whose values the file shows as they are, or else the fallback."""
    for field in query.plain_fields:
        if isinstance(field, Single) and field.identifying:
            return field
    return _fallback_field(query, first_rows.parse(query.shape.names).head(_SAMPLE_ROWS))


def _fallback_field(query: Query, sample: pl.DataFrame) -> Single | None:
    """The unmasked text that differs most among the rows, if it does in at least half of them."""
    distinct = {
        field: sample[query.names_of(field)[0]].replace("", None).drop_nulls().n_unique()
        for field in query.plain_fields
        if isinstance(field, Text) and not isinstance(field.value, Loaded)
    }
    best = max(distinct, key=distinct.__getitem__, default=None)
    if best is None or distinct[best] < max(_FEWEST_VALUES, sample.height / 2):
        return None
    return best
