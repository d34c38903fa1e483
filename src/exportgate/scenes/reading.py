"""Reading the rows of some frozen keys into the cells of a file."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.errors import failures
from exportgate.scenes.batches import Batch, Loaded, Wanted
from exportgate.scenes.fields import Field, Group, Kind, Single
from exportgate.scenes.query import Query
from exportgate.scenes.row_keys import duplicate, having_keys, key_columns, name_key, typed_keys

# What one read may hold. With a shard's limit on cells, this keeps a worker's memory flat however wide the values.
_MAX_BYTES = 12 << 20


@dataclass(frozen=True)
class Rows:
    """Rows in the file's order: their keys, and one text column of `cells` for each column of the file."""

    keys: pl.DataFrame
    cells: pl.DataFrame


class _TooWideError(Exception):
    pass


def read_rows(query: Query, keys: pl.DataFrame) -> Iterator[Rows]:
    """The rows that still match: all at once, unless their values are so long that they must come in pieces."""
    size, done = keys.height, 0
    while done < keys.height:
        piece = keys.slice(done, size)
        try:
            with query.reading() as connection:
                rows = _Reader(query, connection, piece).read()
        except _TooWideError:
            size = max(1, piece.height // 4)
            continue
        done += piece.height
        yield rows


class _Reader:
    def __init__(self, query: Query, connection: sa.Connection, keys: pl.DataFrame) -> None:
        self._query = query
        self._connection = connection
        self._keys = keys
        self._room = _MAX_BYTES if keys.height > 1 else float("inf")
        self._fields = [field for field in query.fields if field.key not in query.snapshot.blank_fields]
        self._inputs = {field: f"f{index}" for index, field in enumerate(self._fields)}

    def read(self) -> Rows:
        raw = self._fetch_rows()
        self._keys = raw.select(self._keys.columns)
        raw = raw.with_columns(self._load_batches(raw))
        cells: list[pl.Series] = []
        for field in self._query.fields:
            if field not in self._inputs:
                cells += [pl.Series([], dtype=pl.String).clear(raw.height)] * len(self._query.columns_of(field))
            elif isinstance(field, Group):
                cells += self._read_group(field, raw[self._inputs[field]])
            elif isinstance(field, Single):
                cells.append(self._show(field, raw[self._inputs[field]]))
        return Rows(self._keys, pl.DataFrame([column.alias(f"c{index}") for index, column in enumerate(cells)]))

    def _fetch(self, statement: sa.Select[Any]) -> pl.DataFrame:
        frames = [pl.DataFrame(schema=dict.fromkeys(statement.selected_columns.keys(), pl.String))]

        def keep(frame: pl.DataFrame) -> None:
            self._spend(frame.estimated_size())
            frames.append(frame)

        self._query.dialect.read(self._connection, statement, keep)
        return pl.concat(frames, rechunk=True)

    def _spend(self, size: float) -> None:
        self._room -= size
        if self._room < 0:
            raise _TooWideError

    def _fetch_rows(self) -> pl.DataFrame:
        """One row for each frozen key that still matches, in the keys' order. Rows that came since are dropped."""
        query, names = self._query, self._keys.columns
        inputs = [fetched(query, field).label(name) for field, name in self._inputs.items()]
        raw = self._fetch(query.select(*key_columns(query.scene), *inputs).where(having_keys(query, self._keys)))
        if raw.select(names).equals(self._keys):
            return raw
        raw = self._keys.join(raw, on=names, maintain_order="left")
        if (repeated := raw.select(names).is_duplicated()).any():
            raise duplicate(query.scene, raw.select(names).filter(repeated).row(0))
        return raw

    def _load_batches(self, raw: pl.DataFrame) -> Iterator[pl.Series]:
        """For each loaded field, its values in place of the ids that were fetched for it."""
        batches: dict[Batch, dict[str, str]] = {}
        for field, column in self._inputs.items():
            if isinstance(field, Single) and isinstance(field.value, Loaded):
                batches.setdefault(field.value.batch, {})[column] = field.value.name
        for batch, names in batches.items():
            texts = pl.concat([raw[column] for column in names]).drop_nulls().unique(maintain_order=True)
            if texts.is_empty():
                continue
            ids = typed_keys(batch.by, texts).drop_nulls().to_list()
            query = self._query
            wanted = Wanted(ids, frozenset(names.values()), self._connection, query.snapshot.context, query.dialect)
            answer = batch.load(wanted)
            answered = pl.Series([str(id_) for id_ in answer], dtype=pl.String)
            for column, name in names.items():
                values = pl.Series([_as_text(row.get(name)) for row in answer.values()], dtype=pl.String)
                loaded = _look_up(raw[column], answered, values)
                self._spend(loaded.estimated_size())
                yield loaded

    def _read_group(self, group: Group, parents: pl.Series) -> list[pl.Series]:
        query, slots = self._query, self._query.snapshot.slots[group.key]
        ids = typed_keys(group.of, parents).drop_nulls().unique().to_list()
        entries = self._fetch(entries_of(query, group).where(query.dialect.among(group.parent, ids)))
        slot = entries["slot"].cast(pl.Int64, strict=False).fill_null(0)
        misplaced = (slot < 1) | entries.select("parent", "slot").is_duplicated()
        for problem, wrong in ((failures.SLOT_INVALID, misplaced), (failures.SLOTS_GREW, slot > slots)):
            if (affected := parents.is_in(entries["parent"].filter(wrong).implode())).any():
                raise problem(key=name_key(self._keys.filter(affected).row(0)), field=group.label)
        cells = []
        for number in range(1, slots + 1):
            held = parents.to_frame("parent").join(
                entries.filter(slot == number), "parent", "left", maintain_order="left"
            )
            cells += [self._show(field, held[f"f{index}"]) for index, field in enumerate(group.fields)]
        return cells

    def _show(self, field: Single, raw: pl.Series) -> pl.Series:
        if field.kind is not Kind.TEXT:  # In SQLite, imported rows have empty text where they have no number.
            raw = raw.replace("", None)
        shown = field.show(raw, self._query.dialect.naive_timezone, self._query.snapshot.timezone)
        if shown.null_count() > raw.null_count():
            key = self._keys.filter(shown.is_null() & raw.is_not_null()).row(0)
            raise failures.UNREADABLE_VALUE(key=name_key(key), field=field.label, expected=field.expected)
        return shown


def fetched(query: Query, field: Field) -> sa.ColumnElement[Any]:
    """What the main statement selects for a field: its value, or the id by which a second statement finds that."""
    match field:
        case Group():
            return query.dialect.as_text(query.visible(field, field.of))
        case Single(value=Loaded(batch)):
            return query.dialect.as_text(query.visible(field, batch.by))
        case Single(value=sa.ColumnElement() as value):
            return field.fetched(query.visible(field, value), query.dialect)
    raise TypeError(f"The field {field.key} has no value to fetch.")


def entries_of(query: Query, group: Group) -> sa.Select[Any]:
    as_text = query.dialect.as_text
    values = [
        field.fetched(field.value, query.dialect).label(f"f{index}")
        for index, field in enumerate(group.fields)
        if not isinstance(field.value, Loaded)
    ]
    return query.entries(group, as_text(group.parent).label("parent"), as_text(group.slot).label("slot"), *values)


def _look_up(ids: pl.Series, known: pl.Series, values: pl.Series) -> pl.Series:
    if known.is_empty():
        return ids.clear(len(ids))
    return ids.replace_strict(known, values, default=None, return_dtype=pl.String)


def _as_text(value: object) -> str | None:
    """A loaded value as a database would have spelled it."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, Enum):
        return _as_text(value.value)
    return str(value).lower() if isinstance(value, bool) else str(value)
