"""Calling a scene's batch loaders, and putting their values in place of the ids that were read."""

from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any

import polars as pl
import sqlalchemy as sa

from exportgate.errors import failures
from exportgate.scenes.batches import Batch, Loaded, Wanted
from exportgate.scenes.cells import name_key
from exportgate.scenes.fields import Single
from exportgate.scenes.links import Links, LinkState, link_lines
from exportgate.scenes.query.query import Query
from exportgate.scenes.sources.chunks import cut_frame

_FIRST_CALL_ROWS = 100
_GROWTH = 16
_CALL_BYTES = 8 << 20

_Texts = dict[str, str | None]
"""A field's values, by id."""


class Loaders:
    """Calls a query's loaders, for a changing number of rows at a time.

    The size of an answer shows only afterwards. So calls start small, and grow while the answers
    stay small.
    """

    def __init__(self, query: Query) -> None:
        self._query = query
        self._call_rows = _FIRST_CALL_ROWS
        # For each batch, its fields and the name that each has in the loader's answer.
        self._batches: dict[Batch, dict[Single, str]] = {}
        for field in query.filled_fields:
            if isinstance(field, Single) and isinstance(field.value, Loaded):
                self._batches.setdefault(field.value.batch, {})[field] = field.value.name

    def __bool__(self) -> bool:
        return bool(self._batches)

    def load(
        self, connection: sa.Connection, frames: Iterable[pl.DataFrame]
    ) -> Iterator[pl.DataFrame]:
        for frame in frames:
            start = 0
            while start < frame.height:
                rows = frame.slice(start, self._call_rows)
                yield from self._load_rows(connection, rows)
                start += rows.height

    def _load_rows(self, connection: sa.Connection, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        loaded: dict[str, _Texts] = {}
        for batch, names in self._batches.items():
            loaded |= self._ask(connection, batch, names, rows)
        answer_bytes = sum(len(text or "") for texts in loaded.values() for text in texts.values())
        fitting_rows = rows.height * _CALL_BYTES // (answer_bytes + 1)
        self._call_rows = max(1, min(fitting_rows, self._call_rows * _GROWTH))
        yield from _with_values(rows, loaded)

    def _ask(
        self, connection: sa.Connection, batch: Batch, names: dict[Single, str], rows: pl.DataFrame
    ) -> dict[str, _Texts]:
        """Return the values of the batch's fields, by the name of their column."""
        query = self._query
        columns = {field: query.names_of(field)[0] for field in names}
        # Each field's column holds the id, or null in rows where the field is not granted.
        all_ids = pl.concat([rows[name] for name in columns.values()])
        ids = all_ids.drop_nulls().unique(maintain_order=True)

        def wanted(typed_ids: list[Any]) -> Wanted:
            return Wanted(
                ids=typed_ids,
                names=frozenset(names.values()),
                connection=connection,
                context=query.plan.context,
                dialect=query.dialect,
                of_tenant=query.of_tenant(batch.tenant),
            )

        answer = batch.ask(ids.to_list(), wanted) if len(ids) else {}
        loaded = {}
        for field, name in names.items():
            own_ids = rows[columns[field]].unique(maintain_order=True).to_list()
            values = {id_: answer[id_].get(name) for id_ in own_ids if id_ in answer}
            if isinstance(field, Links):
                loaded[columns[field]] = self._link_texts(field, values, rows)
            else:
                loaded[columns[field]] = {id_: _as_text(value) for id_, value in values.items()}
        return loaded

    def _link_texts(self, field: Links, links_by_id: dict[str, Any], rows: pl.DataFrame) -> _Texts:
        query = self._query
        plan = query.plan
        texts: _Texts = {}
        for id_, links in links_by_id.items():
            if not plan.on_screen and any(link.state == LinkState.PENDING for link in links or ()):
                id_column = pl.col(query.names_of(field)[0])
                key = rows.filter(id_column == id_).select(query.shape.key_names).row(0)
                raise failures.ATTACHMENTS_PENDING(key=name_key(key), field=field.label)
            texts[id_] = link_lines(links, plan.link_base, plan.language) if links else None
        return texts


def _with_values(rows: pl.DataFrame, loaded: dict[str, _Texts]) -> Iterator[pl.DataFrame]:
    """Yield the rows with the loaded values in place of their ids.

    Many rows may share one long value. So the rows are cut before the values are copied into them.
    """
    cells = {name: list(map(texts.get, rows[name].to_list())) for name, texts in loaded.items()}
    cell_sizes = {name: [len(text or "") for text in texts] for name, texts in cells.items()}
    row_sizes = pl.DataFrame(cell_sizes).sum_horizontal()
    for start, length in cut_frame(row_sizes, _CALL_BYTES // 4):
        end = start + length
        columns = [pl.Series(name, texts[start:end], pl.String) for name, texts in cells.items()]
        yield rows.slice(start, length).with_columns(columns)


def _as_text(value: object) -> str | None:
    """Return a loaded value as a database would have written it."""
    if value is None or type(value) is str:
        return value
    if isinstance(value, Enum):
        return _as_text(value.value)
    if isinstance(value, bool):
        return str(value).lower()
    return str(value)
