"""Streaming a result from MySQL or MariaDB.

The driver takes far longer over each value than the server does, so the server joins each row's
values. The bytes that separate them, and that stand for null, never occur in UTF-8.
"""

from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import sqlalchemy as sa

from exportgate.errors import failures, problems
from exportgate.scenes.sources.chunks import Chunk, ChunkSink, ChunkSize, cut
from exportgate.scenes.sources.dialect import run_on_driver
from exportgate.scenes.sql import Expression, stored_type, without_casts

_SEPARATOR = b"\xff"
_NULL = b"\xfe"
_ROW_END = b"\xfd"

_LARGER_THAN_PACKET = 1301  # The number of the server's warning.


def stream(
    connection: sa.Connection, statement: sa.Select[Any], size: ChunkSize, sink: ChunkSink
) -> None:
    from pymysql.cursors import SSCursor

    columns = without_casts(statement, _is_number_column).selected_columns
    null = _literal(_NULL)
    values = [sa.func.ifnull(sa.cast(column, sa.LargeBinary), null) for column in columns]
    joined = sa.func.concat_ws(_literal(_SEPARATOR), *values)

    def read(cursor: Any, sql: str, parameters: Any) -> None:
        rows = SSCursor(cursor.connection)
        try:
            rows.execute(sql, parameters)
            for lines in cut(_joined_rows(rows), size):
                sink(_as_chunk(lines, len(values), size.row_bytes))
        except BaseException:
            _abort(connection.engine, cursor.connection, rows)
            raise
        # The server makes a value null when it is longer than max_allowed_packet, and only warns.
        warnings = cursor.connection.show_warnings() if rows.warning_count else ()
        if any(code == _LARGER_THAN_PACKET for _, code, _ in warnings):
            raise failures.ROW_EXCEEDS_PACKET()

    # What lies past the limit is never needed, because such a row fails the export.
    truncated = sa.func.left(joined, size.row_bytes + 1)
    run_on_driver(connection, statement.with_only_columns(truncated), read)


def _abort(engine: sa.Engine, driver_connection: Any, rows: Any) -> None:
    """End a stream that has not been read to its end."""
    # Closing the cursor reads all remaining rows, unless the server stops sending them.
    with suppress(Exception):
        cancel(engine, driver_connection)
    with suppress(Exception):
        rows.close()
    # If the connection is lost, PyMySQL would read again when the result is garbage-collected, and
    # print a traceback.
    if rows._result is not None:  # noqa: SLF001
        rows._result.unbuffered_active = False  # noqa: SLF001


def cancel(engine: sa.Engine, driver_connection: Any) -> None:
    # From a pool of its own, since all connections of the engine's pool may be in use.
    with closing(engine.pool.recreate().connect()) as other:
        other.detach()
        other.cursor().execute(f"KILL QUERY {driver_connection.thread_id():d}")


def _literal(byte: bytes) -> Expression:
    return sa.literal_column(f"_binary x'{byte.hex()}'")


def _is_number_column(value: Expression) -> bool:
    """Such a column needs no cast to text: joining the values gives the same digits."""
    return isinstance(value, sa.Column) and isinstance(stored_type(value), sa.Integer | sa.DECIMAL)


def _joined_rows(cursor: Any) -> Iterator[bytes]:
    for (line,) in iter(cursor.read_next, None):
        if line is None:
            raise failures.ROW_EXCEEDS_PACKET()
        yield line
    cursor.fetchone()  # It sets `warning_count`.


def _as_chunk(rows: list[bytes], width: int, row_bytes: int) -> Chunk:
    """Turn joined rows into CSV. Each pass works on the whole chunk, for speed."""
    joined = _ROW_END.join(rows)
    is_truncated = len(rows) == 1 and len(joined) > row_bytes
    # Any other count means that a value has the separator in it, and so is not UTF-8.
    if joined.count(_SEPARATOR) != len(rows) * (width - 1) and not is_truncated:
        raise problems.DATA_UNFIT()
    fields = joined.replace(b'"', b'""').replace(_SEPARATOR, b'","').replace(_ROW_END, b'"\n"')
    lines = b'"%s"\n' % fields
    quoted_null = b'"%s"' % _NULL
    return Chunk(lines.replace(quoted_null, b""), len(rows))
