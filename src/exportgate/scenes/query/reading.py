"""Reading all rows of an export, once and in one transaction.

The statements run one after another on one connection: each group's entries, then the rows, then
the loaders. The output has every column of the file as the database's text, with masks applied.
"""

import csv
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace

import polars as pl

from exportgate.errors import failures
from exportgate.scenes.cells import name_key
from exportgate.scenes.fields import Group, Text
from exportgate.scenes.query import statements
from exportgate.scenes.query.groups import GroupMerge
from exportgate.scenes.query.loading import Loaders
from exportgate.scenes.query.query import Query
from exportgate.scenes.query.spool import Scratch, Spool
from exportgate.scenes.query.unique_keys import UniqueKeys
from exportgate.scenes.sources.chunks import Chunk, ChunkSink, ChunkSize, bytes_of_rows, cut_frame
from exportgate.scenes.sources.watched_read import WatchedRead

_ENTRY_CHUNK_ROWS = 20_000
_ENTRY_CHUNK_BYTES = 1 << 20
_KEY_BYTES = 1000


class RowReader:
    """One attempt at the read.

    `sink` gets the rows in the file's order, in chunks with the columns of `query.shape`.
    """

    def __init__(
        self, query: Query, read: WatchedRead, scratch: Scratch, size: ChunkSize, sink: ChunkSink
    ) -> None:
        self._query = query
        self._read = read
        self._scratch = scratch
        self._size = size
        self._sink = sink
        self._rows = statements.ordered_rows(query)
        self._names = self._rows.selected_columns.keys()
        groups = [field for field in query.filled_fields if isinstance(field, Group)]
        self._entries = {group: statements.ordered_entries(query, group) for group in groups}
        self._merges: list[GroupMerge] = []
        self._loaders = Loaders(query)
        self._keys = UniqueKeys(query, scratch)
        self._row_count = 0

    def take_snapshot(self) -> None:
        self._query.dialect.take_snapshot(
            self._read.connection, [*self._entries.values(), self._rows]
        )

    def read(self) -> None:
        with ExitStack() as stack:
            stack.enter_context(closing(self._keys))
            for group in self._entries:
                spool = Spool(self._scratch, memory_bytes=_ENTRY_CHUNK_BYTES)
                stack.enter_context(closing(spool))
                self._merges.append(self._read_entries(group, spool))
            if self._loaders:
                spool = Spool(self._scratch)
                stack.enter_context(closing(spool))
                self._read_then_load(spool)
            else:
                self._read.stream(self._rows, self._size, self._take)
            self._keys.require_unique(self._read.connection)
            for merge in self._merges:
                merge.require_all_used()

    def _read_entries(self, group: Group, spool: Spool) -> GroupMerge:
        def keep(chunk: Chunk) -> None:
            self._refuse_large_row(chunk)
            spool.put(chunk)

        statement = self._entries[group]
        size = replace(self._size, rows=_ENTRY_CHUNK_ROWS, bytes=_ENTRY_CHUNK_BYTES)
        self._read.stream(statement, size, keep)
        spool.end()
        names = statement.selected_columns.keys()
        return GroupMerge(self._query, group, (chunk.parse(names) for chunk in spool))

    def _read_then_load(self, spool: Spool) -> None:
        """Spool all rows first. Loaders need the connection, which is busy until the last row."""

        def keep(chunk: Chunk) -> None:
            self._check_limits(chunk)
            spool.put(chunk)

        self._read.stream(self._rows, self._size, keep)
        spool.end()
        for chunk in spool:
            self._complete(chunk)

    def _take(self, chunk: Chunk) -> None:
        self._check_limits(chunk)
        if self._merges or self._query.masked_fields:
            self._complete(chunk)
        else:
            # Nothing is added or hidden, so the database's bytes are passed on as they are.
            self._keys.add(chunk.parse(self._names, first_columns=self._query.shape.key_width))
            self._sink(chunk)

    def _check_limits(self, chunk: Chunk) -> None:
        self._refuse_large_row(chunk)
        self._row_count += chunk.row_count
        if self._row_count > self._query.plan.row_limit:
            raise failures.ROWS_GREW(limit=self._query.plan.row_limit)

    def _complete(self, chunk: Chunk) -> None:
        """Add group entries and loaded values, apply the masks, and pass the rows to the sink."""
        rows = chunk.parse(self._names)
        self._keys.add(rows.select(self._query.shape.key_names))
        frames: Iterable[pl.DataFrame] = [rows]
        for merge in self._merges:
            frames = merge.merge(frames)
        if self._loaders:
            frames = self._loaders.load(self._read.connection, frames)
        for frame in frames:
            self._read.note_progress()
            finished = masked(self._query, frame)
            for start, length in cut_frame(bytes_of_rows(finished), self._size.bytes):
                piece = Chunk.of(finished.slice(start, length))
                self._refuse_large_row(piece)
                self._sink(piece)

    def _refuse_large_row(self, chunk: Chunk) -> None:
        """Fail if a row is over the size limit. Such a row is always alone in its chunk."""
        if chunk.row_count == 1 and len(chunk.lines) > self._size.row_bytes:
            start = chunk.lines[:_KEY_BYTES].decode(errors="ignore")
            key = next(csv.reader([start]))[: self._query.shape.key_width]
            raise failures.ROW_TOO_LARGE(key=name_key(key), limit=self._size.row_bytes >> 20)


def masked(query: Query, rows: pl.DataFrame) -> pl.DataFrame:
    """Apply the masks, and keep only the columns of `query.shape`."""
    hidden = []
    for field in query.masked_fields:
        flag = query.flag_name(field)
        for name, member in zip(query.names_of(field), query.members_of(field), strict=True):
            if isinstance(member, Text) and member.mask is not None:
                plain = member.style(query.dialect).apply(rows[name], query.plan.timezone)
                values = member.mask.apply(plain)
                if flag in rows.columns:  # The field is unmasked in the rows that have the flag.
                    values = plain.zip_with(rows[flag].is_not_null(), values)
                hidden.append(values.alias(name))
    return rows.with_columns(hidden).select(query.shape.names)
