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
    """Every entry must belong to one of the rows."""
    key_names = query.shape.key_names
    slot_count = query.plan.slots[group.key]
    slot = entries["slot"].cast(pl.Int64, strict=False).fill_null(0)
    misplaced = (slot < 1) | entries.select(*key_names, "slot").is_duplicated()
    for problem, is_wrong in (
        (failures.SLOT_INVALID, misplaced),
        (failures.SLOTS_GREW, slot > slot_count),
    ):
        if is_wrong.any():
            raise problem(
                key=name_key(entries.filter(is_wrong).select(key_names).row(0)), field=group.label
            )
    keys = rows.select(key_names)
    names = iter(query.names_of(group))
    columns = []
    for number in range(1, slot_count + 1):
        in_slot = keys.join(
            entries.filter(slot == number), key_names, "left", maintain_order="left"
        )
        columns += [in_slot[f"f{index}"].alias(next(names)) for index in range(len(group.fields))]
    return rows.with_columns(columns)


class GroupMerge:
    """Merges a stream of entries into a stream of rows. Both must come in the same order."""

    def __init__(self, query: Query, group: Group, entries: Iterable[pl.DataFrame]) -> None:
        self._query = query
        self._group = group
        self._key_names = query.shape.key_names
        self._row_bytes = query.scene.source.max_row_bytes
        self._coming = iter(entries)
        names = [*self._key_names, "slot", *(f"f{index}" for index in range(len(group.fields)))]
        self._waiting = pl.DataFrame(schema=dict.fromkeys(names, pl.String))

    def merge(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Gives the same rows, in smaller pieces where their entries are large."""
        for frame in frames:
            rows = frame
            while rows.height:
                piece = rows.head(self._count_complete_rows(rows))
                keys = piece.select(self._key_names)
                own = self._waiting.join(keys, self._key_names, "semi")
                self._waiting = self._waiting.join(
                    keys, self._key_names, "anti", maintain_order="left"
                )
                yield with_entries(self._query, self._group, piece, own)
                rows = rows.slice(piece.height)

    def require_all_used(self) -> None:
        """Call it after the last row. An entry that is left over is missing from some row."""
        if self._waiting.height or next(self._coming, None) is not None:
            raise failures.ORDER_UNSTABLE(field=self._group.label)

    def _count_complete_rows(self, rows: pl.DataFrame) -> int:
        """Takes more entries, and gives how many of the first rows are then sure to have all of theirs."""
        places = rows.select(self._key_names).with_row_index("place")
        while True:
            if self._waiting.height:
                last = self._waiting.tail(1).join(places, self._key_names)
                if last.is_empty():  # It belongs to a later row.
                    return rows.height
                place: int = last["place"][0]
                size = self._waiting.estimated_size()
                if place > 0 and size > _PIECE_BYTES:
                    return place
                if place == 0 and size > self._row_bytes:
                    key = name_key(last.select(self._key_names).row(0))
                    raise failures.ROW_TOO_LARGE(key=key, limit=self._row_bytes >> 20)
            more = next(self._coming, None)
            if more is None:
                return rows.height
            self._waiting = self._waiting.vstack(more)
