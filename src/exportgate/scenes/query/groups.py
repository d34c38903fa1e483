"""Putting a group's entries beside their rows, one set of columns for each slot."""

from collections.abc import Iterable, Iterator

import polars as pl

from exportgate.errors import failures
from exportgate.scenes.cells import name_key
from exportgate.scenes.fields import Group
from exportgate.scenes.query.query import Query

_PIECE_BYTES = 2 << 20


def with_entries(
    query: Query, group: Group, rows: pl.DataFrame, entries: pl.DataFrame
) -> pl.DataFrame:
    """Add the group's columns to the rows. Every entry must belong to one of the rows."""
    key_names = query.shape.key_names
    slot_count = query.plan.slots[group.key]
    slot = entries["slot"].cast(pl.Int64, strict=False).fill_null(0)

    def first_key(selected: pl.Series) -> str:
        return name_key(entries.filter(selected).select(key_names).row(0))

    is_invalid = (slot < 1) | entries.select(*key_names, "slot").is_duplicated()
    if is_invalid.any():
        raise failures.SLOT_INVALID(key=first_key(is_invalid), field=group.label)
    is_past_last = slot > slot_count
    if is_past_last.any():
        raise failures.SLOTS_GREW(key=first_key(is_past_last), field=group.label)

    keys = rows.select(key_names)
    names = iter(query.names_of(group))
    columns = []
    for number in range(1, slot_count + 1):
        in_slot = entries.filter(slot == number)
        by_row = keys.join(in_slot, on=key_names, how="left", maintain_order="left")
        for index in range(len(group.fields)):
            columns.append(by_row[f"f{index}"].alias(next(names)))
    return rows.with_columns(columns)


class GroupMerge:
    """Merges a stream of entries into a stream of rows. Both must come in the same order."""

    def __init__(self, query: Query, group: Group, entries: Iterable[pl.DataFrame]) -> None:
        self._query = query
        self._group = group
        self._key_names = query.shape.key_names
        self._max_row_bytes = query.scene.source.max_row_bytes
        self._stream = iter(entries)
        value_names = [f"f{index}" for index in range(len(group.fields))]
        names = [*self._key_names, "slot", *value_names]
        # Entries that have been taken from the stream, but not yet merged into their rows.
        self._waiting = pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def merge(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield the same rows with their entries, in smaller pieces where the entries are large."""
        for frame in frames:
            rows = frame
            while rows.height:
                piece = rows.head(self._count_complete_rows(rows))
                keys = piece.select(self._key_names)
                own = self._waiting.join(keys, on=self._key_names, how="semi")
                self._waiting = self._waiting.join(
                    keys, on=self._key_names, how="anti", maintain_order="left"
                )
                yield with_entries(self._query, self._group, piece, own)
                rows = rows.slice(piece.height)

    def require_all_used(self) -> None:
        """Fail if an entry is left after the last row. It would be missing from some row."""
        if self._waiting.height or next(self._stream, None) is not None:
            raise failures.ORDER_UNSTABLE(field=self._group.label)

    def _count_complete_rows(self, rows: pl.DataFrame) -> int:
        """Take more entries, and return how many of the first rows are sure to have all theirs."""
        places = rows.select(self._key_names).with_row_index("place")
        while True:
            if self._waiting.height:
                last = self._waiting.tail(1).join(places, self._key_names)
                if last.is_empty():  # It belongs to a later row.
                    return rows.height
                # The row at `place` may have more entries to come. Those before it are complete.
                place: int = last["place"][0]
                size = self._waiting.estimated_size()
                if place > 0 and size > _PIECE_BYTES:
                    return place
                if place == 0 and size > self._max_row_bytes:
                    key = name_key(last.select(self._key_names).row(0))
                    raise failures.ROW_TOO_LARGE(key=key, limit=self._max_row_bytes >> 20)
            more = next(self._stream, None)
            if more is None:
                return rows.height
            self._waiting = self._waiting.vstack(more)
