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
from exportgate.scenes.wall_clock import as_naive_bound

_STEPS_BETWEEN_TIME_CHECKS = 200_000
_SHORT_LIST = 20
_TIMEOUT = "exportgate_timeout"
# The starts of error messages. These errors have no codes of their own.
_DATA_ERRORS = ("Could not decode to UTF-8", "integer overflow", "malformed JSON")


class SQLite(Dialect):
    def create_engine(self, url: sa.URL) -> sa.Engine:
        path = Path(url.database or "").expanduser().resolve()
        if not path.is_file():
            raise SetupError(
                f"There is no SQLite file at {path}. "
                "An absolute path takes four slashes: sqlite:////…"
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
            # SQLite has no statement timeout. It stops when this handler returns true.
            deadline = clock.monotonic() + connection.info.get(_TIMEOUT, self.timeout)
            cursor.connection.set_progress_handler(
                lambda: clock.monotonic() > deadline, _STEPS_BETWEEN_TIME_CHECKS
            )

        return engine

    def begin(self, connection: sa.Connection, timeout: float, lock_first: Collection[str]) -> None:
        connection.info[_TIMEOUT] = timeout
        connection.exec_driver_sql("BEGIN")

    def take_snapshot(
        self, connection: sa.Connection, statements: Sequence[sa.Select[Any]]
    ) -> None:
        connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()

    def stream(
        self, connection: sa.Connection, statement: sa.Select[Any], size: ChunkSize, sink: ChunkSink
    ) -> None:
        sqlite_stream.stream(connection, statement, size, sink)

    def cancel(self, engine: sa.Engine, driver_connection: Any) -> None:
        driver_connection.interrupt()

    def setup_warnings(self, connection: sa.Connection) -> Iterator[str]:
        if connection.exec_driver_sql("PRAGMA journal_mode").scalar() != "wal":
            yield (
                "its writers must wait while an export is read. "
                "If it has any, run PRAGMA journal_mode = WAL on it."
            )

    def problem_of(self, error: BaseException | None) -> ProblemError | None:
        if str(error).startswith(_DATA_ERRORS):
            return problems.DATA_UNFIT()
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_INTERRUPT:
            return self._timed_out()
        return None

    def exact(self, text: Expression) -> Expression:
        return text.collate("BINARY")

    def time_fault(
        self, connection: sa.Connection, rows: sa.FromClause, time: Expression, filtered: bool
    ) -> str | None:
        """A time column may hold numbers or any text. A day filter would then find nothing."""
        if not (filtered and isinstance(time, sa.Column)):
            return None
        first_is_dated = sa.select(self.is_dated(time)).where(sa.func.length(time) > 0).limit(1)
        if connection.scalar(first_is_dated) != 0:  # None if the column has no values.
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
        """Look at each value's own type, since any column may hold any type.

        pandas and others store ids and phone numbers as floats, and a cast would add `.0` to them.
        """
        text = super().as_text(expression)
        stored = as_stored(expression)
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
        # CAST keeps only 15 digits of a float. `quote` keeps them all. But it also puts quotes
        # around a text and writes null as NULL, which we undo.
        quoted = sa.func.trim(sa.func.nullif(sa.func.quote(expression), "NULL"), "'")
        if not isinstance(expression, sa.ColumnClause):
            return quoted
        # Writing a float as text takes longer than all else in a row. Most floats are a whole
        # number of ten-thousandths, so we write that integer with an exponent.
        stored = as_stored(expression)
        rounding = sa.case((stored < 0, -0.5), else_=0.5)
        scaled = sa.cast(stored * 10_000 + rounding, sa.Integer)
        is_exact = stored.between(-1e9, 1e9) & (scaled.op("/")(10_000.0) == stored)
        return sa.case(
            (sa.func.typeof(stored) == "integer", super().as_text(stored)),
            (is_exact, scaled.op("||")("e-4")),
            else_=quoted,
        )

    def among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        values = in_both_spellings(expression, values)
        if holds(expression) is Holds.DECIMAL:
            values = [number for number in map(float, values) if math.isfinite(number)]
        if len(values) <= _SHORT_LIST:
            return expression.in_([untyped(value) for value in values])
        # SQLite limits the number of parameters, so a long list goes as one JSON text.
        return expression.in_(sa.select(_json_table(values).c.value))

    def rows_among(
        self, expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]
    ) -> Expression:
        row = _json_table(list(zip(*columns, strict=True))).c.value
        # The casts give each part its column's affinity. Without them, SQLite uses only the first
        # column of an index.
        parts: list[Expression] = []
        for index, expression in enumerate(expressions):
            type_: Any = sa.Integer if holds(expression) is Holds.INTEGER else sa.Text
            parts.append(sa.cast(sa.func.json_extract(row, f"$[{index}]"), type_))
        return sa.tuple_(*expressions).in_(sa.select(*parts))

    def since(self, time: Expression, moment: datetime) -> Expression:
        return sa.and_(time >= _day(moment, -2), self._is_at_or_after(time, moment))

    def before(self, time: Expression, moment: datetime) -> Expression:
        return sa.and_(time < _day(moment, +2), ~self._is_at_or_after(time, moment))

    def exactly_since(self, time: Expression, moment: datetime) -> Expression:
        is_after = _to_the_microsecond(time) >= self._exact_bound(time, moment)
        return sa.and_(time >= _day(moment, -2), is_after)

    def exactly_before(self, time: Expression, moment: datetime) -> Expression:
        is_before = _to_the_microsecond(time) < self._exact_bound(time, moment)
        return sa.and_(time < _day(moment, +2), is_before)

    def _exact_bound(self, time: Expression, moment: datetime) -> Expression:
        """The moment in the form that `_to_the_microsecond` gives for this row's time."""
        in_utc = _naive_text(moment.astimezone(UTC), "microseconds")
        local = _naive_text(as_naive_bound(moment, self.naive_timezone), "microseconds")
        return sa.case((_has_offset(time), untyped(in_utc)), else_=untyped(local))

    def _is_at_or_after(self, time: Expression, moment: datetime) -> Expression:
        """`time >= moment`, for a time that is stored as text.

        The text may have a space or a T. It may lack the time of day, the fraction or the offset.
        No index serves this comparison, so its callers add a rough one by days.
        """
        has_offset = _has_offset(time)
        stored_in_utc = sa.func.datetime(_with_full_offset(time))
        utc_bound = _naive_text(moment.astimezone(UTC))

        stored_local = sa.func.replace(time, "T", " ")
        local_bound = _naive_text(as_naive_bound(moment, self.naive_timezone))
        # A shorter text sorts first, so the bound drops the zeros that a stored time may lack.
        local_bound = local_bound.removesuffix(":00").removesuffix(" 00:00")

        return sa.case(
            (has_offset, stored_in_utc >= untyped(utc_bound)),
            else_=stored_local >= untyped(local_bound),
        )


def _text_or_hex(blob: bytes) -> str:
    """Show a blob in a text column. Programs that write bytes there usually write UTF-8."""
    try:
        return blob.decode()
    except UnicodeDecodeError:
        return blob.hex().upper()


def _has_offset(time: Expression) -> Expression:
    return sa.func.substr(time, 11).bool_op("GLOB")("*[Z+-]*")


def _to_the_microsecond(time: Expression) -> Expression:
    """Write a stored time as 2024-02-01 10:00:00.000000, and in UTC if it has an offset.

    SQLite's functions round to milliseconds, so they get the time without its fraction.
    """
    has_fraction = sa.func.substr(time, 20, 1) == "."
    after_point = sa.func.substr(time, 21)
    offset = sa.func.ltrim(after_point, "0123456789", type_=sa.Text)
    digit_count = sa.func.length(after_point) - sa.func.length(offset)
    digits = sa.case((has_fraction, sa.func.substr(after_point, 1, digit_count)), else_="")
    fraction = sa.func.substr(digits.concat("000000"), 1, 6)

    up_to_seconds = sa.func.substr(time, 1, 19, type_=sa.Text)
    whole = sa.case((has_fraction, up_to_seconds + offset), else_=sa.type_coerce(time, sa.Text))
    readable = sa.case((_has_offset(time), _with_full_offset(whole)), else_=whole)
    return sa.func.datetime(readable, type_=sa.Text).concat(".").concat(fraction)


def _with_full_offset(time: Expression) -> Expression:
    """Rewrite +08 and +0800 as +08:00. SQLite's functions give null for the shorter forms."""
    text = sa.type_coerce(time, sa.Text)
    up_to_minutes = sa.func.substr(text, 1, sa.func.length(text) - 2, type_=sa.Text)
    minutes = sa.func.substr(text, -2, type_=sa.Text)
    return sa.case(
        (text.bool_op("GLOB")("*[+-][0-9][0-9]"), text + ":00"),
        (text.bool_op("GLOB")("*[+-][0-9][0-9][0-9][0-9]"), up_to_minutes + ":" + minutes),
        else_=text,
    )


def _json_table(values: Sequence[Any]) -> sa.TableValuedAlias:
    return sa.func.json_each(json.dumps(values, ensure_ascii=False)).table_valued("value")


def _naive_text(moment: datetime, precision: str = "seconds") -> str:
    return moment.replace(tzinfo=None).isoformat(" ", precision)


def _day(moment: datetime, offset: int) -> Expression:
    """The UTC date that is `offset` days from the moment, as text."""
    day = moment.astimezone(UTC).date() + timedelta(days=offset)
    return untyped(day.isoformat())
