"""Streaming a result from PostgreSQL: through COPY, or row by row if a proxy does not pass COPY."""

import select
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from typing import Any

import sqlalchemy as sa

from exportgate.scenes.sources.chunks import Chunk, ChunkSink, ChunkSize, csv_line, cut
from exportgate.scenes.sql import Expression, Holds, as_stored, holds, stored_type

_GATHER_SECONDS = 0.002
_SHORT_TYPES = (Holds.INTEGER, Holds.DECIMAL, Holds.DATE, Holds.TIME)

# A value of more than a few kilobytes is in its table's TOAST file. For most tables that is empty.
_HAS_EMPTY_TOAST = sa.text(
    "SELECT pg_relation_size(reltoastrelid) = 0 FROM pg_class"
    " WHERE relkind = 'r' AND NOT relhassubclass"
    " AND oid = to_regclass(concat_ws('.', quote_ident(:schema), quote_ident(:name)))"
)


def prepared(
    connection: sa.Connection, statement: sa.Select[Any], row_bytes: int, *, for_copy: bool
) -> sa.Select[Any]:
    """Drop the casts that COPY does not need, and truncate huge values on the server.

    A truncated value is still over the limit for a row. It fails the export and is never written.
    """

    @cache
    def has_only_short_values(table: Any) -> bool:
        while isinstance(table, sa.Alias):
            table = table.element
        if not isinstance(table, sa.Table):
            return False
        parameters = {"name": table.name, "schema": table.schema}
        return bool(connection.scalar(_HAS_EMPTY_TOAST, parameters))

    def prepare(column: sa.Label[Any]) -> Expression:
        text = column.element
        value = text.clause if isinstance(text, sa.Cast) else text
        truncated = sa.func.left(text, row_bytes + 1)
        # Only a column is sure to be of its declared type.
        if not isinstance(value, sa.Column):
            return truncated
        if holds(value) in _SHORT_TYPES:
            return as_stored(value) if for_copy else text
        if getattr(stored_type(value), "length", None) or has_only_short_values(value.table):
            return text
        # For a stored text, asking for its length in bytes costs much less than truncating it.
        return sa.case((sa.func.octet_length(text) > row_bytes, truncated), else_=text)

    columns: Any = statement.selected_columns
    prepared_columns = [prepare(column).label(column.key) for column in columns]
    return statement.with_only_columns(*prepared_columns)


def through_copy(
    cursor: Any, statement: str, parameters: Any, size: ChunkSize, sink: ChunkSink
) -> None:
    # COPY takes no parameters, so psycopg writes them into the text. If there are none, it leaves
    # the text alone, and we must turn each %% back into % ourselves.
    if not parameters:
        statement %= ()
    # psycopg writes a float as a decimal, with which arithmetic would give other results.
    for name, value in parameters.items():
        if isinstance(value, float):
            statement = statement.replace(f"%({name})s", f"CAST(%({name})s AS float8)")
    with cursor.copy(f"COPY ({statement}) TO STDOUT (FORMAT csv)", parameters):
        for chunk in _copied_chunks(cursor.connection.pgconn, size):
            sink(chunk)


def _copied_chunks(libpq: Any, size: ChunkSize) -> Iterator[Chunk]:
    """Read the lines of a COPY, and group them into chunks.

    This asks libpq itself for each line. Going through psycopg would take longer than all the rest
    of the read. The loop runs for every row, so it groups them itself and does not use `cut`.
    """
    poller = select.poll()
    poller.register(libpq.socket, select.POLLIN)

    def wait_for_input() -> None:
        # The server sends 8 kB at a time. Waking up for each piece costs both sides more than the
        # rows do, so we let some pieces gather.
        if not poller.poll(0):
            time.sleep(_GATHER_SECONDS)
            poller.poll()
        libpq.consume_input()

    next_line = libpq.get_copy_data
    max_rows = size.rows
    max_bytes = size.bytes
    lines = bytearray()
    row_count = 0
    room = max_bytes
    while True:
        length, line = next_line(1)  # 1 means that it does not block.
        if length > 0:
            room -= length
            if (room < 0 or row_count == max_rows) and row_count:
                yield Chunk(bytes(lines), row_count)
                lines.clear()
                row_count = 0
                room = max_bytes - length
            lines += line
            row_count += 1
        elif length == 0:  # No whole line has arrived yet.
            wait_for_input()
        else:  # The COPY has ended.
            break

    _require_success(libpq, wait_for_input)
    if row_count:
        yield Chunk(bytes(lines), row_count)


def _require_success(libpq: Any, wait_for_input: Callable[[], None]) -> None:
    """Raise the error of a COPY that has ended. An error after some rows shows only here."""
    from psycopg import errors, pq

    # We take all results before we raise, since libpq is busy until then.
    results = []
    while True:
        while libpq.is_busy():
            wait_for_input()
        result = libpq.get_result()
        if result is None:
            break
        results.append(result)
    for result in results:
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise errors.error_from_result(result)


def row_by_row(
    cursor: Any, statement: str, parameters: Any, size: ChunkSize, sink: ChunkSink
) -> None:
    with closing(cursor.stream(statement, parameters)) as rows:
        for lines in cut(map(csv_line, rows), size):
            sink(Chunk(b"".join(lines), len(lines)))
