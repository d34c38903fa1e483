"""A field to bear the marks of an export that has no identifying one, such as a list of names and phones."""

import polars as pl

from exportgate.scenes.batches import Loaded
from exportgate.scenes.fields import Text
from exportgate.scenes.query import Query
from exportgate.scenes.reading import fetched
from exportgate.scenes.row_keys import having_keys

_SAMPLE_ROWS, _FEWEST_VALUES = 200, 5


def stand_in_for(query: Query, keys: pl.DataFrame) -> str | None:
    """The key of the unmasked text that differs most among the first of these rows, if it does in at least half."""
    texts = [one for one in query.plain_fields if isinstance(one, Text) and not isinstance(one.value, Loaded)]
    if not texts or keys.height < _FEWEST_VALUES:
        return None
    keys = keys.head(_SAMPLE_ROWS)
    sample = query.select(*(fetched(query, field).label(None) for field in texts)).where(having_keys(query, keys))
    with query.reading() as connection:
        rows = connection.execute(sample.limit(_SAMPLE_ROWS)).all()
    distinct = {field.key: len({row[at] for row in rows} - {None, ""}) for at, field in enumerate(texts)}
    best = max(distinct, key=distinct.__getitem__)
    return best if distinct[best] >= max(_FEWEST_VALUES, len(rows) / 2) else None
