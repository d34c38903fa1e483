"""Rows' keys: selecting them, and finding a few rows again by them.

Keys travel as text, in frames with the columns k0, k1, …
"""

from collections.abc import Sequence

import polars as pl

from exportgate.scenes.query.query import Query
from exportgate.scenes.scene import Scene
from exportgate.scenes.sql import Expression, Holds, holds, stored_type


def key_columns(query: Query) -> list[Expression]:
    parts = zip(query.key_parts, query.shape.key_names, strict=True)
    return [query.dialect.as_text(part).label(name) for part, name in parts]


def typed_keys(expression: Expression, values: pl.Series) -> pl.Series:
    """Convert keys from text to values for the database. One that it cannot take gives null."""
    if holds(expression) is Holds.INTEGER:
        is_unsigned = getattr(stored_type(expression), "unsigned", False)
        return values.cast(pl.UInt64 if is_unsigned else pl.Int64, strict=False)
    has_nul = values.str.contains("\0", literal=True)
    return pl.select(pl.when(~has_nul).then(values)).to_series()


def having_keys(query: Query, keys: pl.DataFrame) -> Expression:
    """Return a condition that holds for these keys. By collation, it may hold for others too."""
    parts = query.scene.key_parts
    columns = [typed_keys(part, values) for part, values in zip(parts, keys, strict=True)]
    if len(parts) > 1:
        return query.dialect.rows_among(parts, [values.to_list() for values in columns])
    return query.dialect.among(parts[0], columns[0].to_list())


def same_key(scene: Scene, found: Sequence[str], asked: Sequence[str]) -> bool:
    """Whether a row that `having_keys` found has exactly the key that was asked for.

    The database may have matched its text in another case.
    """
    parts = zip(scene.key_parts, found, asked, strict=True)
    return all(one == other for part, one, other in parts if holds(part) is Holds.TEXT)
