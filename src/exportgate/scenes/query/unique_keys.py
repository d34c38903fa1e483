"""Checking that a read gives each key once.

This works in any row order, and without holding the keys in memory.
"""

from io import BufferedIOBase

import polars as pl
import sqlalchemy as sa

from exportgate.errors import ProblemError, failures, shown
from exportgate.scenes.cells import name_key
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.row_keys import key_columns, typed_keys
from exportgate.scenes.query.spool import Scratch
from exportgate.scenes.scene import Scene
from exportgate.storage.base import reporting

_HASHES_IN_MEMORY = 1_000_000
_BUCKETS = 16


def check_keys(scene: Scene, keys: pl.DataFrame) -> pl.Series:
    """Return the keys' 64-bit hashes. Fail if a key is unusable or occurs twice among these."""
    if not scene.group_by:  # In a report, rows with a null key are a group like any other.
        for part, values in zip(scene.key_parts, keys, strict=True):
            if typed_keys(part, values).has_nulls():
                raise failures.UNUSABLE_KEY(scene=shown(scene.name))
    hashes = keys.hash_rows()
    if hashes.n_unique() < len(hashes):
        repeated = keys.filter(keys.is_duplicated())
        if repeated.height:
            raise _duplicate(scene, repeated.row(0))
    return hashes


class UniqueKeys:
    """Collects the keys' hashes, to find a key that repeats in different chunks.

    Past a million, the hashes go to local files. Equal hashes go to the same file, so each file can
    be checked alone.
    """

    def __init__(self, query: Query, scratch: Scratch) -> None:
        self._query = query
        self._scratch = scratch
        self._hashes = pl.Series("hash", dtype=pl.UInt64)
        self._buckets: list[BufferedIOBase] = []

    def add(self, keys: pl.DataFrame) -> None:
        self._hashes.append(check_keys(self._query.scene, keys))
        if len(self._hashes) > _HASHES_IN_MEMORY:
            self._move_to_files()

    def require_unique(self, connection: sa.Connection) -> None:
        """Fail if a key repeats. Two different keys may have one hash, so the database decides."""
        if not self._has_repeated_hash():
            return
        query = self._query
        keys = query.select(*key_columns(query)).subquery()
        exact = [query.dialect.exact(column) for column in keys.c]
        repeated = sa.select(*map(sa.func.min, keys.c)).group_by(*exact).having(sa.func.count() > 1)
        key = connection.execute(repeated.limit(1)).first()
        if key is not None:
            raise _duplicate(query.scene, key)

    def close(self) -> None:
        with reporting(OSError):
            for bucket in self._buckets:
                bucket.close()

    def _has_repeated_hash(self) -> bool:
        if not self._buckets:
            return _repeats(self._hashes)
        self._move_to_files()
        for bucket in self._buckets:
            with reporting(OSError):
                bucket.seek(0)
                hashes = pl.read_csv(b"hash\n" + bucket.read(), schema={"hash": pl.UInt64})
            if _repeats(hashes.to_series()):
                return True
        return False

    def _move_to_files(self) -> None:
        self._buckets = self._buckets or [self._scratch() for _ in range(_BUCKETS)]
        hashes = self._hashes.rechunk()
        numbers = hashes % _BUCKETS
        for number, bucket in enumerate(self._buckets):
            lines = hashes.filter(numbers == number).to_frame().write_csv(include_header=False)
            with reporting(OSError):
                bucket.write(lines.encode())
        self._hashes = hashes.clear()


def _repeats(hashes: pl.Series) -> bool:
    """Whether a hash occurs twice. Sorting needs less memory than a hash table."""
    return hashes.sort().n_unique() < len(hashes)


def _duplicate(scene: Scene, key: tuple[object, ...] | sa.Row[tuple[object, ...]]) -> ProblemError:
    return failures.DUPLICATE_KEY(scene=shown(scene.name), key=name_key(key))
