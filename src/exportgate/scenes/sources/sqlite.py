"""SQLite as a source."""

import json
import math
import sqlite3
import time as clock
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from exportgate.errors import ProblemError, SetupError, problems
from exportgate.scenes.sources import sqlite_stream
from exportgate.scenes.sources.chunks import ChunkSink, ChunkSize
from exportgate.scenes.sources.dialect import Dialect, in_both_spellings
from exportgate.scenes.sql import Expression, Holds, as_stored, holds, untyped

_STEPS_BETWEEN_TIME_CHECKS = 200_000
_SHORT_LIST = 20
_TIMEOUT = "exportgate_timeout"
_FAULTS_OF_DATA = (
    "Could not decode to UTF-8",
    "integer overflow",
    "malformed JSON",
)  # They have no codes.


class SQLite(Dialect):
    def create_engine(self, url: sa.URL) -> sa.Engine:
        path = Path(url.database or "").expanduser().resolve()
        if not path.is_file():
            raise SetupError(
                f"There is no SQLite file at {path}. An absolute path takes four slashes: sqlite:////…"
            )

        def connect() -> sqlite3.Connection:
            uri = f"{path.as_uri()}?mode=ro&immutable={url.query.get('immutable', 0)}"
            connection = sqlite3.connect(
                uri, timeout=self.timeout, isolation_level=None, check_same_thread=False, uri=True
            )
            connection.create_function("text_or_hex", 1, _text_or_hex, deterministic=True)
            return connection

        engine = sa.create_engine(
            url.set(drivername="sqlite", query={}),
            creator=connect,
            hide_parameters=True,
            max_overflow=-1,
        )

        @sa.event.listens_for(engine, "before_cursor_execute")
        def limit_time(connection: sa.Connection, cursor: sqlite3.Cursor, *rest: Any) -> None:
            deadline = clock.monotonic() + connection.info.get(_TIMEOUT, self.timeout)
            cursor.connection.set_progress_handler(
                lambda: clock.monotonic() > deadline, _STEPS_BETWEEN_TIME_CHECKS
            )

        return engine

    def begin(self, connection: sa.Connection, timeout: float, lock_first: Collection[str]) -> None:
        connection.info[_TIMEOUT] = timeout
        connection.exec_driver_sql("BEGIN")

    def fix_state(self, connection: sa.Connection, statements: Sequence[sa.Select[Any]]) -> None:
        connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()

    def stream(
        self, connection: sa.Connection, statement: sa.Select[Any], size: ChunkSize, sink: ChunkSink
    ) -> None:
        sqlite_stream.stream(connection, statement, size, sink)

    def cancel(self, engine: sa.Engine, driver_connection: Any) -> None:
        driver_connection.interrupt()

    def setup_warnings(self, connection: sa.Connection) -> Iterator[str]:
        if connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal":
            yield "its writers must wait while an export is read. If it has any, run PRAGMA journal_mode = WAL on it."

    def problem_of(self, error: BaseException | None) -> ProblemError | None:
        if str(error).startswith(_FAULTS_OF_DATA):
            return problems.DATA_UNFIT()
        return (
            self._timed_out()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT
            else None
        )

    def exact(self, text: Expression) -> Expression:
        return text.collate("BINARY")

    def time_fault(
        self, connection: sa.Connection, rows: sa.FromClause, time: Expression, filtered: bool
    ) -> str | None:
        """A time column may hold numbers or any text, among which a day filter would find nothing."""
        if not (filtered and isinstance(time, sa.Column)):
            return None
        if (
            connection.scalar(
                sa.select(self.is_dated(time)).where(sa.func.length(time) > 0).limit(1)
            )
            != 0
        ):
            return None
        return (
            "does not hold text such as 2024-02-01. "
            "Convert it in SQL, as in func.datetime(column, 'unixepoch', type_=DateTime)."
        )

    def knows_zone(self, time: Expression) -> bool:
        return False

    def number(self, column: Expression, value: int | str) -> Expression:
        return untyped(value if isinstance(value, int) else float(value))

    def integer_limit(self, type_: sa.types.TypeEngine[Any]) -> float:
        return 1 << 63

    def is_dated(self, time: Expression) -> Expression:
        return time.bool_op("GLOB")(untyped("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*"))

    def as_text(self, expression: Expression) -> Expression:
        """Any column may hold any type. pandas and others store ids and phones as floats, and a cast adds `.0`."""
        text, stored = super().as_text(expression), as_stored(expression)
        is_blob = sa.func.typeof(stored) == sa.literal_column("'blob'")
        if holds(expression) is Holds.TEXT:
            return super().as_text(sa.case((is_blob, sa.func.text_or_hex(stored)), else_=stored))
        if holds(expression) not in (Holds.DECIMAL, Holds.UNKNOWN):
            return text
        whole = sa.cast(stored, sa.Integer)
        return sa.case(
            (is_blob, sa.func.hex(stored)),
            (sa.func.typeof(stored) != "real", text),
            (whole == stored, super().as_text(whole)),
            else_=sa.func.quote(stored),
        )

    def number_as_text(self, expression: Expression) -> Expression:
        # CAST keeps only 15 digits of a float. `quote` keeps them all, but also quotes text and spells out null.
        quoted = sa.func.trim(sa.func.nullif(sa.func.quote(expression), "NULL"), "'")
        if not isinstance(expression, sa.ColumnClause):
            return quoted
        # Writing a float out takes longer than all else in a row, and most are a whole number of ten-thousandths.
        stored = as_stored(expression)
        whole = sa.cast(stored * 10_000 + sa.case((stored < 0, -0.5), else_=0.5), sa.Integer)
        return sa.case(
            (sa.func.typeof(stored) == "integer", super().as_text(stored)),
            (
                stored.between(-1e9, 1e9) & (whole.op("/")(10_000.0) == stored),
                whole.op("||")("e-4"),
            ),
            else_=quoted,
        )

    def among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        values = in_both_spellings(expression, values)
        if holds(expression) is Holds.DECIMAL:
            values = [number for value in values if math.isfinite(number := float(value))]
        if len(values) <= _SHORT_LIST:
            return expression.in_([untyped(value) for value in values])
        return expression.in_(sa.select(_each(values).c.value))

    def rows_among(
        self, expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]
    ) -> Expression:
        row = _each(list(zip(*columns, strict=True))).c.value
        # Without the casts, which give each part its column's affinity, only the first column of an index is used.
        parts = [
            sa.cast(
                sa.func.json_extract(row, f"$[{index}]"),
                sa.Integer if holds(part) is Holds.INTEGER else sa.Text,
            )
            for index, part in enumerate(expressions)
        ]
        return sa.tuple_(*expressions).in_(sa.select(*parts))

    def since(self, time: Expression, moment: datetime) -> Expression:
        return sa.and_(time >= _day(moment, -2), self._reached(time, moment))

    def before(self, time: Expression, moment: datetime) -> Expression:
        return sa.and_(time < _day(moment, +2), ~self._reached(time, moment))

    def _reached(self, time: Expression, moment: datetime) -> Expression:
        """Times are text here: with a space or a T, with or without a time of day, a fraction or an offset.

        No index serves this comparison, so its callers add a rough one by days.
        """
        has_offset = sa.func.substr(time, 11).bool_op("GLOB")("*[Z+-]*")
        text = sa.type_coerce(time, sa.Text)
        spelled_out = (
            sa.case(  # SQLite's own functions know no +08 or +0800, and give null for them.
                (text.bool_op("GLOB")("*[+-][0-9][0-9]"), text + ":00"),
                (text.bool_op("GLOB")("*[+-][0-9][0-9][0-9][0-9]"), _with_colon(text)),
                else_=text,
            )
        )
        # A shorter text sorts first, so the bound drops the zeros that a stored time may lack.
        local = (
            _plain(moment.astimezone(self.naive_timezone))
            .removesuffix(":00")
            .removesuffix(" 00:00")
        )
        return sa.case(
            (has_offset, sa.func.datetime(spelled_out) >= untyped(_plain(moment.astimezone(UTC)))),
            else_=sa.func.replace(time, "T", " ") >= untyped(local),
        )


def _text_or_hex(blob: bytes) -> str:
    """For a text column. Programs that write bytes there usually write UTF-8."""
    try:
        return blob.decode()
    except UnicodeDecodeError:
        return blob.hex().upper()


def _with_colon(time: Expression) -> Expression:
    return (
        sa.func.substr(time, 1, sa.func.length(time) - 2, type_=sa.Text)
        + ":"
        + sa.func.substr(time, -2, type_=sa.Text)
    )


def _each(values: Sequence[Any]) -> sa.TableValuedAlias:
    return sa.func.json_each(json.dumps(values, ensure_ascii=False)).table_valued("value")


def _plain(moment: datetime) -> str:
    return moment.replace(tzinfo=None).isoformat(" ", "seconds")


def _day(moment: datetime, offset: int) -> Expression:
    return untyped((moment.astimezone(UTC).date() + timedelta(offset)).isoformat())
