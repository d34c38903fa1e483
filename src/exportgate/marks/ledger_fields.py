"""Choosing what an export's ledger covers, from the first rows that were read."""

import statistics
from dataclasses import replace

import polars as pl

from exportgate.marks.density import most_bits_of_an_id
from exportgate.marks.information import bits_of
from exportgate.marks.ledger import LedgerField
from exportgate.marks.predictable import is_predictable
from exportgate.marks.rows import normalised
from exportgate.scenes.fields import Field, Group, Single
from exportgate.scenes.query.query import Query
from exportgate.scenes.sources.chunks import Chunk

_COMPANION_SAMPLE_ROWS = 50
_MOST_COMPANIONS = 6
_LEAST_BITS_PER_ROW = 1
_TELLING_ID_BITS = 32


def ledger_fields(
    query: Query, marked_key: str | None, first_rows: Chunk
) -> tuple[LedgerField, ...]:
    """The marked field, every identifying field, and every masked field that is exported plain."""
    raw = first_rows.parse(query.shape.names)
    covered = []
    for field in query.plain_fields:
        first = query.first_column_of(field)
        members = query.members_of(field)
        if isinstance(field, Group):
            for member in (one for one in field.fields if one.identifying):
                places = [first + place for place, one in enumerate(members) if one is member]
                covered.append(LedgerField(f"{field.key}.{member.key}", tuple(places)))
        elif field.masked and field.key != marked_key:
            covered.append(LedgerField(field.key, (first,)))
        elif field.key == marked_key or any(one.identifying for one in members):
            cells = _rows_of_lowest_ids(query, field, raw)
            ids = normalised(cells.to_series(first)).drop_nulls().to_list()
            of_ids = LedgerField(field.key, (first,), most_id_bits=most_bits_of_an_id(ids))
            if field.key == marked_key and not _is_enough_alone(of_ids, ids):
                of_ids = _with_companions(query, of_ids, cells)
            covered.append(of_ids)
    return tuple(covered)


def _is_enough_alone(field: LedgerField, ids: list[str]) -> bool:
    if not ids or (field.most_id_bits is not None and field.most_id_bits < _TELLING_ID_BITS):
        return False
    return statistics.median(map(bits_of, set(ids))) >= _TELLING_ID_BITS


def _with_companions(query: Query, id_field: LedgerField, cells: pl.DataFrame) -> LedgerField:
    """For ids that any table may have, add the columns whose cells best tell that a row is ours.

    A guarded field is never one. Otherwise an inquiry could confirm a guess at its value.
    """
    (id_column,) = id_field.columns
    bits_per_row = {}
    for field in query.filled_fields:
        column = query.first_column_of(field)
        if isinstance(field, Single) and not field.guarded and column != id_column:
            bits = [min(one, _TELLING_ID_BITS) for one in _bits_in(cells.to_series(column))]
            bits_per_row[column] = sum(bits) / max(1, cells.height)
    useful = [column for column, bits in bits_per_row.items() if bits >= _LEAST_BITS_PER_ROW]
    ids = normalised(cells.to_series(id_column))
    predictable = {
        column
        for column in useful
        if is_predictable(zip(ids, normalised(cells.to_series(column)), strict=True))
    }
    useful.sort(key=lambda column: (column in predictable, -bits_per_row[column]))
    companions = tuple(useful[:_MOST_COMPANIONS])
    return replace(
        id_field,
        companions=companions,
        predictable=tuple(column for column in companions if column in predictable),
    )


def _rows_of_lowest_ids(query: Query, id_field: Field, raw: pl.DataFrame) -> pl.DataFrame:
    """Neighbouring ids show their gaps and what follows from them, whatever the export's order."""
    id_ = pl.col(query.names_of(id_field)[0])
    lowest = raw.bottom_k(_COMPANION_SAMPLE_ROWS, by=[id_.str.len_bytes(), id_])
    return query.shape.show(lowest, query.plan.timezone).cells


def _bits_in(column: pl.Series) -> list[float]:
    return [bits_of(value) for value in normalised(column).drop_nulls().unique()]
