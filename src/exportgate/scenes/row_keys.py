"""Rows' keys: listing them in order, and finding the rows again by them.

Keys travel as text, in frames with the columns k0, k1, …
"""

from collections.abc import Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.errors import ProblemError, failures, shown
from exportgate.scenes.query import Query
from exportgate.scenes.scene import Scene
from exportgate.scenes.sources import FrameSink
from exportgate.scenes.sql import Expression, Holds, as_stored, holds, stored_type, untyped

# Up to this many times as many numbers as keys, reading the whole range is faster than looking each key up.
_DENSE = 3


def key_names(scene: Scene) -> list[str]:
    return [f"k{index}" for index in range(len(scene.key_parts))]


def key_columns(scene: Scene) -> list[Expression]:
    as_text = scene.source.dialect.as_text
    return [as_text(part).label(name) for part, name in zip(scene.key_parts, key_names(scene), strict=True)]


def name_key(key: Sequence[Any]) -> str:
    return ", ".join(shown(part) for part in key)


def duplicate(scene: Scene, key: Sequence[Any]) -> ProblemError:
    return failures.DUPLICATE_KEY(scene=shown(scene.name), key=name_key(key))


def list_keys(query: Query, sink: FrameSink) -> None:
    """Hand over the key of every row, in the file's order, having made sure that each is there once."""
    scene = query.scene
    last = pl.DataFrame(schema=dict.fromkeys(key_names(scene), pl.String))

    def check(keys: pl.DataFrame) -> None:
        nonlocal last
        for part, values in zip(scene.key_parts, keys, strict=True):
            if typed_keys(part, values).has_nulls():
                raise failures.UNUSABLE_KEY(scene=shown(scene.name))
        run = pl.concat([last, keys])
        if not (repeats := run.filter(pl.all_horizontal(pl.all() == pl.all().shift()))).is_empty():
            raise duplicate(scene, repeats.row(0))
        last = keys.tail(1)
        sink(keys)

    with query.reading() as connection:
        if scene.order:  # Then equal keys need not be neighbours.
            exact = [query.dialect.exact(part) for part in scene.key_parts if holds(part) is Holds.TEXT]
            repeated = query.select(*key_columns(scene)).group_by(*scene.key_parts, *exact).having(sa.func.count() > 1)
            if (key := connection.execute(repeated.limit(1)).first()) is not None:
                raise duplicate(scene, key)
        query.dialect.read(connection, query.select(*key_columns(scene)).order_by(*query.order), check)


def typed_keys(expression: Expression, values: pl.Series) -> pl.Series:
    """Keys as they are given back to the database; null for one that cannot be."""
    if holds(expression) is Holds.INTEGER:
        return values.cast(pl.UInt64 if getattr(stored_type(expression), "unsigned", False) else pl.Int64, strict=False)
    return pl.select(pl.when(~values.str.contains("\0", literal=True)).then(values)).to_series()


def having_keys(query: Query, keys: pl.DataFrame) -> Expression:
    """A condition that holds for at least these keys."""
    parts = query.scene.key_parts
    columns = [typed_keys(part, values) for part, values in zip(parts, keys, strict=True)]
    if len(parts) > 1:
        return query.dialect.rows_among(parts, [values.to_list() for values in columns])
    if holds(parts[0]) is Holds.INTEGER:
        low, high = columns[0].sort().gather([0, -1])
        if high - low < _DENSE * keys.height:
            return as_stored(parts[0]).between(untyped(low), untyped(high))
    return query.dialect.among(parts[0], columns[0].to_list())


def same_key(scene: Scene, found: Sequence[str], asked: Sequence[str]) -> bool:
    """Of a row that `having_keys` found. A database may have matched its text in another case."""
    parts = zip(scene.key_parts, found, asked, strict=True)
    return all(one == other for part, one, other in parts if holds(part) is Holds.TEXT)
