"""Dispatch: freeze which rows the export has, and in what order, as one file of keys a shard."""

import hashlib
from dataclasses import dataclass, replace

import polars as pl

from exportgate.errors import failures
from exportgate.marks.stand_in import stand_in_for
from exportgate.scenes.row_keys import list_keys
from exportgate.tasks.work import Work

# A worker's memory goes with a shard's cells, so a wide scene gets shorter shards.
_SHARD_CELLS = 400_000


@dataclass(frozen=True)
class Shard:
    keys: str
    keys_sha256: str
    first_row: int
    row_count: int
    stand_in: str | None = None
    """The field that bears the marks, where none is identifying."""


def dispatch(work: Work, shard_rows: int) -> list[Shard]:
    size = max(1, min(shard_rows, _SHARD_CELLS // len(work.query.columns)))
    limit = work.query.snapshot.row_limit
    shards: list[Shard] = []
    waiting = pl.DataFrame()

    def freeze(keys: pl.DataFrame) -> None:
        data = keys.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        shard = Shard(f"{work.folder}/{len(shards)}", hashlib.sha256(data).hexdigest(), len(shards) * size, keys.height)
        with work.storage.writing(shard.keys, durable=False) as file:
            file.write(data)
        shards.append(shard)

    def take(keys: pl.DataFrame) -> None:
        nonlocal waiting
        work.check()
        waiting = waiting.vstack(keys)
        if len(shards) * size + waiting.height > limit:
            raise failures.ROWS_GREW(limit=limit)
        while waiting.height >= size:
            freeze(waiting.head(size).rechunk())
            waiting = waiting.slice(size)

    list_keys(work.query, take)
    if waiting.height:
        freeze(waiting.rechunk())
    if shards and work.marker and work.marker.field is None:
        stand_in = stand_in_for(work.query, frozen_keys(work, shards[0]))
        return [replace(shard, stand_in=stand_in) for shard in shards]
    return shards


def frozen_keys(work: Work, shard: Shard) -> pl.DataFrame:
    with work.storage.open(shard.keys) as file:
        data = file.read()
    if hashlib.sha256(data).hexdigest() != shard.keys_sha256:
        raise failures.PART_DAMAGED()
    return pl.read_ipc_stream(data)
