"""Reading the rows of some frozen keys into the cells of a file."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.errors import failures
from exportgate.scenes.batches import Batch, Loaded, Wanted
from exportgate.scenes.fields import Boolean, Field, Group, Kind, Single, Text
from exportgate.scenes.links import Links, LinkState, link_lines
from exportgate.scenes.query import Query
from exportgate.scenes.row_keys import duplicate, having_keys, key_columns, name_key
from exportgate.scenes.sources import TooWideError

# What one read may hold. With a shard's limit on cells, this keeps a worker's memory flat however wide the values.
_MAX_BYTES = 12 << 20


@dataclass(frozen=True)
class Rows:
    """Rows in the file's order: their keys, and one text column of `cells` for each column of the file."""

    keys: pl.DataFrame
    cells: pl.DataFrame
    marks: pl.Series | None = None
    """Each row's mark bits."""

    def slice(self, start: int, length: int) -> "Rows":
        marks = None if self.marks is None else self.marks.slice(start, length)
        return Rows(self.keys.slice(start, length), self.cells.slice(start, length), marks)


def read_rows(query: Query, keys: pl.DataFrame) -> Iterator[Rows]:
    """The rows that still match: all at once, unless their values are so long that they must come in pieces."""
    size, done = keys.height, 0
    while done < keys.height:
        piece = keys.slice(done, size)
        try:
            with query.reading() as connection:
                rows = _Reader(query, connection, piece).read()
        except TooWideError:
            size = max(1, piece.height // 4)
            continue
        done += piece.height
        yield rows


class _Reader:
    def __init__(self, query: Query, connection: sa.Connection, keys: pl.DataFrame) -> None:
        self._query = query
        self._connection = connection
        self._keys = keys
        self._room = _MAX_BYTES if keys.height > 1 else sys.maxsize
        filled = query.filled_fields
        flags = {field: query.plain_flag(field) for field in filled}
        self._flags = {f"plain{filled.index(field)}": flag for field, flag in flags.items() if flag is not None}
        self._groups = [field for field in filled if isinstance(field, Group)]
        self._inputs = {field: f"f{index}" for index, field in enumerate(filled) if isinstance(field, Single)}

    def read(self) -> Rows:
        raw = self._fetch_rows()
        self._keys = raw.select(self._keys.columns)
        raw = raw.with_columns(self._load_batches(raw))
        cells: list[pl.Series] = []
        for field in self._query.fields:
            if isinstance(field, Single) and field in self._inputs:
                cells.append(self._show(field, raw[self._inputs[field]], self._plain(field, raw)))
            elif isinstance(field, Group) and field in self._groups and raw.height:
                cells += self._read_group(field, self._plain(field, raw))
            else:
                cells += [pl.Series([], dtype=pl.String).clear(raw.height)] * len(self._query.columns_of(field))
        return Rows(self._keys, pl.DataFrame([column.alias(f"c{index}") for index, column in enumerate(cells)]))

    def _fetch(self, statement: sa.Select[Any]) -> pl.DataFrame:
        frames = [pl.DataFrame(schema=dict.fromkeys(statement.selected_columns.keys(), pl.String))]

        def keep(frame: pl.DataFrame) -> None:
            self._spend(frame.estimated_size())
            frames.append(frame)

        self._query.dialect.gather(self._connection, statement, keep, self._room)
        return pl.concat(frames, rechunk=True)

    def _spend(self, size: float) -> None:
        self._room -= int(size)
        if self._room < 0:
            raise TooWideError

    def _fetch_rows(self) -> pl.DataFrame:
        """One row for each frozen key that still matches, in the keys' order. Rows that came since are dropped."""
        query, names = self._query, self._keys.columns
        inputs = [fetched(query, field).label(name) for field, name in self._inputs.items()]
        inputs += [flag.label(name) for name, flag in self._flags.items()]
        raw = self._fetch(query.select(*key_columns(query.scene), *inputs).where(having_keys(query, self._keys)))
        if raw.select(names).equals(self._keys):
            return raw
        raw = self._keys.join(raw, on=names, maintain_order="left")
        if (repeated := raw.select(names).is_duplicated()).any():
            raise duplicate(query.scene, raw.select(names).filter(repeated).row(0))
        return raw

    def _load_batches(self, raw: pl.DataFrame) -> Iterator[pl.Series]:
        """For each loaded field, its values in place of the ids that were fetched for it."""
        query = self._query
        batches: dict[Batch, dict[Single, str]] = {}
        for field in self._inputs:
            if isinstance(field.value, Loaded):
                batches.setdefault(field.value.batch, {})[field] = field.value.name
        for batch, names in batches.items():
            texts = pl.concat([raw[self._inputs[field]] for field in names]).drop_nulls().unique(maintain_order=True)
            if texts.is_empty():
                continue
            about: dict[str, Any] = {
                "connection": self._connection,
                "context": query.snapshot.context,
                "dialect": query.dialect,
            }
            wanted = partial(Wanted, names=frozenset(names.values()), of_tenant=query.of_tenant(batch.tenant), **about)
            answer = batch.ask(texts.to_list(), wanted)
            for field, name in names.items():
                column = raw[self._inputs[field]]
                values = [answer[id_].get(name) if id_ in answer else None for id_ in column.to_list()]
                cells = self._link_cells(field, values) if isinstance(field, Links) else map(_as_text, values)
                loaded = pl.Series(column.name, list(cells), pl.String)
                self._spend(loaded.estimated_size())
                yield loaded

    def _link_cells(self, field: Links, cells: list[Any]) -> Iterator[str | None]:
        snapshot = self._query.snapshot
        for index, links in enumerate(cells):
            if not snapshot.on_screen and any(link.state == LinkState.PENDING for link in links or ()):
                raise failures.ATTACHMENTS_PENDING(key=name_key(self._keys.row(index)), field=field.label)
            yield link_lines(links, snapshot.link_base, snapshot.language) if links else None

    def _read_group(self, group: Group, plain: pl.Series | bool) -> list[pl.Series]:
        query, names, slots = self._query, self._keys.columns, self._query.snapshot.slots[group.key]
        entries = self._fetch(entries_of(query, group).where(having_keys(query, self._keys)))
        entries = entries.join(self._keys, names, "semi")
        slot = entries["slot"].cast(pl.Int64, strict=False).fill_null(0)
        misplaced = (slot < 1) | entries.select(*names, "slot").is_duplicated()
        for problem, wrong in ((failures.SLOT_INVALID, misplaced), (failures.SLOTS_GREW, slot > slots)):
            if wrong.any():
                raise problem(key=name_key(entries.filter(wrong).select(names).row(0)), field=group.label)
        cells = []
        for number in range(1, slots + 1):
            held = self._keys.join(entries.filter(slot == number), names, "left", maintain_order="left")
            cells += [self._show(field, held[f"f{index}"], plain) for index, field in enumerate(group.fields)]
        return cells

    def _plain(self, field: Field, raw: pl.DataFrame) -> pl.Series | bool:
        """In which rows the field's masks are left off."""
        flag = f"plain{self._query.filled_fields.index(field)}"
        return raw[flag].is_not_null() if flag in self._flags else field in self._query.unmasked_fields

    def _show(self, field: Single, raw: pl.Series, plain: pl.Series | bool) -> pl.Series:
        # In SQLite, imported rows have empty text where they have no value.
        if (field.kind is not Kind.TEXT or isinstance(field, Boolean)) and (raw == "").any():
            raw = raw.replace("", None)
        shown = field.show(raw, self._query.dialect.naive_timezone, self._query.snapshot.timezone)
        if shown.null_count() > raw.null_count():
            key = self._keys.filter(shown.is_null() & raw.is_not_null()).row(0)
            raise failures.UNREADABLE_VALUE(key=name_key(key), field=field.label, expected=field.expected)
        if not isinstance(field, Text) or field.mask is None or plain is True:
            return shown
        masked = field.mask.apply(shown)
        return shown.zip_with(plain, masked) if isinstance(plain, pl.Series) else masked


def fetched(query: Query, field: Single) -> sa.ColumnElement[Any]:
    """What is selected for a field: its value, or the id by which a batch loads that."""
    if isinstance(field.value, Loaded):
        return query.dialect.as_text(query.visible(field, field.value.batch.by))
    return field.fetched(query.visible(field, field.value), query.dialect)


def entries_of(query: Query, group: Group) -> sa.Select[Any]:
    values = [
        field.fetched(field.value, query.dialect).label(f"f{index}")
        for index, field in enumerate(group.fields)
        if not isinstance(field.value, Loaded)
    ]
    return query.entries(group, *key_columns(query.scene), query.dialect.as_text(group.slot).label("slot"), *values)


def _as_text(value: object) -> str | None:
    """A loaded value as a database would have spelled it."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, Enum):
        return _as_text(value.value)
    return str(value).lower() if isinstance(value, bool) else str(value)
