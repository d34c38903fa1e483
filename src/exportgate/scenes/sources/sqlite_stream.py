"""Streaming a result from SQLite.

The driver takes far longer over each value than SQLite does, so SQLite gives each row as one JSON
array of texts. Without its brackets that is a line of CSV, unless it has an escape.
"""

import json
import re
import secrets
import sqlite3
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from exportgate.errors import failures
from exportgate.scenes.sources.chunks import Chunk, ChunkSink, ChunkSize, csv_line, cut
from exportgate.scenes.sources.dialect import run_on_driver
from exportgate.scenes.sql import Enclosed, Expression, without_casts

_MAX_ARGUMENTS = 100  # SQLite limits the arguments of one function call.
_BACKSLASH = ord("\\")


def stream(
    connection: sa.Connection, statement: sa.Select[Any], size: ChunkSize, sink: ChunkSink
) -> None:
    # This random text stands for null, so that no stored value can be equal to it. JSON's own null
    # could not be told from the same letters inside a text.
    null = secrets.token_urlsafe(12)

    def read(cursor: sqlite3.Cursor, sql: str, parameters: Any) -> None:
        driver = cursor.connection
        driver.text_factory = bytes
        # The exact limit is checked later. This one keeps a far larger value out of memory.
        usual_limit = driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 3 * size.row_bytes)
        try:
            rows = cursor.execute(sql, parameters)
            for arrays in cut(map(itemgetter(0), rows), size):
                sink(_as_chunk(arrays, null))
        except sqlite3.DataError:
            raise failures.UNNAMED_ROW_TOO_LARGE(limit=size.row_bytes >> 20) from None
        finally:
            driver.text_factory = str
            driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, usual_limit)

    columns: Any = without_casts(statement, lambda _: True).selected_columns
    filled = [sa.func.ifnull(column.element, null) for column in columns]
    texts: list[Expression] = [sa.cast(value, sa.Text) for value in filled]
    if _mentions_json(connection, statement):
        # A JSON function marks its result as JSON, and json_array then does not quote it. A cast
        # keeps that mark. Appending an empty text drops it, but takes much longer.
        texts = [Enclosed(value.op("||")("")) for value in filled]
    run_on_driver(connection, statement.with_only_columns(_json_array(texts)), read)


def _mentions_json(connection: sa.Connection, statement: sa.Select[Any]) -> bool:
    """Whether the statement, or any view or generated column, may use a JSON function."""
    schema = connection.exec_driver_sql("SELECT group_concat(sql) FROM sqlite_master").scalar()
    sql = f"{statement.compile(connection)} {schema}"
    return re.search("json|->", sql, re.IGNORECASE) is not None


def _json_array(texts: Sequence[Expression]) -> Expression:
    """One JSON array of the texts. If they are too many for one call, arrays are joined as text."""
    first = sa.func.json_array(*texts[:_MAX_ARGUMENTS])
    if len(texts) <= _MAX_ARGUMENTS:
        return first
    rest = _json_array(texts[_MAX_ARGUMENTS:])
    return sa.func.rtrim(first, "]").op("||")(",").op("||")(sa.func.ltrim(rest, "["))


def _as_chunk(arrays: list[bytes], null: str) -> Chunk:
    lines = [_unescaped(array) if _BACKSLASH in array else array[1:-1] for array in arrays]
    lines.append(b"")  # So the last line ends with a line break too.
    quoted_null = f'"{null}"'.encode()
    return Chunk(b"\n".join(lines).replace(quoted_null, b""), len(arrays))


def _unescaped(array: bytes) -> bytes:
    """Turn a JSON array that has escapes into a line of CSV.

    Text that is not UTF-8 keeps its bytes, so that the later check for it can name the row.
    """
    values = json.loads(array.decode(errors="surrogateescape"))
    return csv_line(values).removesuffix(b"\n")
