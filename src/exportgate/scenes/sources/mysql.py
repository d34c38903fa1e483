"""MySQL and MariaDB as a source."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from exportgate.errors import ProblemError, problems
from exportgate.scenes.sources import mysql_engine, mysql_late_tables, mysql_stream
from exportgate.scenes.sources.chunks import ChunkSink, ChunkSize
from exportgate.scenes.sources.dialect import (
    Dialect,
    TablesChangedError,
    in_both_spellings,
    type_code,
)
from exportgate.scenes.sources.mysql_types import (
    as_double,
    as_number,
    can_hold,
    float_as_text,
    is_bytes,
    is_float,
    is_geometry,
    is_long_text,
    sorted_prefix,
)
from exportgate.scenes.sql import (
    Expression,
    Holds,
    Ordering,
    as_stored,
    holds,
    stored_type,
    untyped,
    untyped_list,
)
from exportgate.scenes.wall_clock import as_naive_bound

# The server's error numbers.
_TIMED_OUT = (1969, 3024)
_CHARSET_ERRORS = (1267, 1270, 1271, 3854, 3988)
_DATA_ERRORS = (1242, 1690)  # A subquery gave several rows; a number overflowed.
_TABLE_CHANGED = 1412

# The type codes of a result's columns.
_TIMESTAMP = 7
_GEOMETRY = 255


class MySQL(Dialect):
    def create_engine(self, url: sa.URL) -> sa.Engine:
        return mysql_engine.create(url, timeout=self.timeout, lock_seconds=self.lock_seconds)

    def begin(self, connection: sa.Connection, timeout: float, lock_first: Collection[str]) -> None:
        mysql_engine.set_statement_timeout(connection, timeout)
        connection.exec_driver_sql("START TRANSACTION READ ONLY")
        mysql_late_tables.lock(connection, lock_first)

    def take_snapshot(
        self, connection: sa.Connection, statements: Sequence[sa.Select[Any]]
    ) -> None:
        """Lock the statements' tables. The snapshot follows when the first row is read."""
        for statement in statements:
            connection.execute(statement.limit(0))
        mysql_late_tables.start_recording(connection, statements)

    def require_unchanged_tables(
        self, connection: sa.Connection, locked_first: Collection[str]
    ) -> None:
        changed = mysql_late_tables.possibly_changed(connection, locked_first)
        if changed:
            raise TablesChangedError(changed)

    def stream(
        self, connection: sa.Connection, statement: sa.Select[Any], size: ChunkSize, sink: ChunkSink
    ) -> None:
        mysql_stream.stream(connection, statement, size, sink)

    def cancel(self, engine: sa.Engine, driver_connection: Any) -> None:
        mysql_stream.cancel(engine, driver_connection)

    def setup_warnings(self, connection: sa.Connection) -> Iterator[str]:
        names = connection.exec_driver_sql(
            "SELECT table_name"
            " FROM information_schema.tables JOIN information_schema.engines USING (engine)"
            " WHERE table_schema = database() AND transactions = 'NO' ORDER BY 1"
        ).scalars()
        listed = ", ".join(names)
        if listed:
            yield (
                f"{listed} have no transactions. An export with groups or loaders reads them "
                "twice, and fails if they keep changing. Convert them to InnoDB."
            )

    def problem_of(self, error: BaseException | None) -> ProblemError | None:
        number = error.args[0] if error and error.args else None
        if number == _TABLE_CHANGED:
            return TablesChangedError()
        if number in _CHARSET_ERRORS:
            return problems.VALUE_UNFIT()
        if number in _DATA_ERRORS:
            return problems.DATA_UNFIT()
        if number in _TIMED_OUT:
            return self._timed_out()
        return None

    def knows_zone(self, time: Expression) -> bool:
        return isinstance(stored_type(time), sa.TIMESTAMP)

    def time_fault(
        self, connection: sa.Connection, rows: sa.FromClause, time: Expression, filtered: bool
    ) -> str | None:
        """A TIMESTAMP comes in UTC, a DATETIME as written. Mixing them up shifts every time."""
        if holds(time) is Holds.DATE or str(self.naive_timezone) == "UTC":
            return None
        is_instant = type_code(connection, sa.select(time).select_from(rows)) == _TIMESTAMP
        if is_instant == self.knows_zone(time):
            return None
        actual = "TIMESTAMP" if is_instant else "DATETIME"
        return (
            f"is a {actual} in the database. "
            f"Declare it so, as with type_coerce(column, sqlalchemy.{actual})."
        )

    def type_fault(self, connection: sa.Connection, column: Expression) -> str | None:
        if is_geometry(column) or type_code(connection, sa.select(column)) != _GEOMETRY:
            return None
        return (
            "is a geometry. Reflect its table with Source.tables, or show func.ST_AsText(column)."
        )

    def as_text(self, expression: Expression) -> Expression:
        type_ = stored_type(expression)
        if isinstance(type_, mysql.BIT):
            return super().as_text(as_number(expression))
        if is_bytes(expression):
            return sa.func.hex(expression)
        if is_geometry(expression):
            return super().as_text(sa.func.st_astext(as_stored(expression)))
        if is_float(expression):
            return float_as_text(expression)
        text = super().as_text(expression)
        if holds(expression) not in (Holds.DATE, Holds.TIME):
            return text
        if self.knows_zone(expression):
            text = sa.func.concat(text, "+00")
        # Old tables have all zeros for no date. Any other value is shown, even without a year.
        is_set = as_number(expression) != sa.literal_column("0")
        return sa.case((is_set, text))

    def contains(self, text: Expression, part: str) -> Expression:
        """Match by the column's collation, as LIKE does, or ignoring case.

        The collation may ignore accents. A binary one does not ignore case, so we need both.
        """
        ignoring_case = super().contains(text, part)
        if not can_hold(text, part):  # The server would refuse to compare them.
            return ignoring_case
        return sa.type_coerce(text, sa.Text).contains(part, autoescape=True) | ignoring_case

    def number_as_text(self, expression: Expression) -> Expression:
        padded = getattr(stored_type(expression), "zerofill", False)
        return self.as_text(as_number(expression) if padded else expression)

    def is_dated(self, time: Expression) -> Expression:
        """Old tables have 0000-00-00 where there is no date."""
        return sa.func.year(time) > sa.literal_column("0")

    def number(self, column: Expression, value: int | str) -> Expression:
        if is_float(column):
            return sa.literal_column(f"CAST({float(value)!r} AS FLOAT)")
        return untyped(Decimal(value))

    def among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        if holds(expression) is Holds.DECIMAL:
            return expression.in_([self.number(expression, value) for value in values])
        values = in_both_spellings(expression, values)
        values = self._without_offsets(expression, values)
        return as_stored(expression).in_(untyped_list(values))

    def rows_among(
        self, expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]
    ) -> Expression:
        columns = list(map(self._without_offsets, expressions, columns))
        if all(map(_is_ascii, columns)):
            return _rows_among(expressions, columns)
        # When it compares rows, the server converts no character set. It would miss other texts
        # without an error. So we match each column by itself, and then the rows by their bytes.
        loosely = []
        exact = []
        for part, values in zip(expressions, columns, strict=True):
            loosely.append(self.among(part, list(set(values))))
            exact.append(self.exact(part) if holds(part) is Holds.TEXT else part)
        return sa.and_(*loosely, _rows_among(exact, columns))

    def comparable(self, value: Expression) -> Expression:
        type_ = stored_type(value)
        if isinstance(type_, sa.Time):
            return sa.func.time_to_sec(value)
        if is_float(value):
            return as_double(value)
        if isinstance(type_, sa.Enum | mysql.SET | mysql.BIT):
            return as_number(value)
        return sorted_prefix(value)

    def tie_breakers(self, key: Sequence[Expression]) -> list[Expression]:
        # The values of a primary key differ under its collation, unless only a prefix is sorted.
        if all(part.primary_key and not is_long_text(part) for part in key):
            return []
        return [sa.func.md5(self.exact(part)) for part in key if holds(part) is Holds.TEXT]

    def exact(self, text: Expression) -> Expression:
        """The usual collations ignore case, accents and trailing spaces."""
        return sa.cast(sa.cast(text, sa.Text), sa.LargeBinary)

    def sorting(self, ordering: Ordering) -> list[Expression]:
        """MySQL has no NULLS FIRST or NULLS LAST, so we may sort by a test for null first."""
        value = as_stored(sorted_prefix(ordering.value))
        by_value = value.desc() if ordering.descending else value
        if ordering.nulls_last == ordering.descending:  # Nulls are smallest, so this is natural.
            return [by_value]
        by_null = value.is_(None) if ordering.nulls_last else value.is_not(None)
        return [by_null, by_value]

    def since(self, time: Expression, moment: datetime) -> Expression:
        return time >= self._bound(time, moment)

    def before(self, time: Expression, moment: datetime) -> Expression:
        return time < self._bound(time, moment)

    def _bound(self, time: Expression, moment: datetime) -> Expression:
        if not self.knows_zone(time):
            moment = as_naive_bound(moment, self.naive_timezone)
        return untyped(self._as_written(time, moment))

    def _as_written(self, time: Expression, moment: datetime) -> str:
        """The moment as the server writes it for this column, which is without an offset."""
        zone = UTC if self.knows_zone(time) else self.naive_timezone
        return moment.astimezone(zone).replace(tzinfo=None).isoformat(" ")

    def _without_offsets(self, expression: Expression, values: Sequence[Any]) -> Sequence[Any]:
        """For a time column, convert each time with an offset, such as `as_text` gives."""
        if holds(expression) is not Holds.TIME:
            return values
        texts = []
        for text in values:
            with suppress(TypeError, ValueError):  # Python has no date with a month of 0.
                moment = datetime.fromisoformat(text)
                if moment.tzinfo:
                    text = self._as_written(expression, moment)
            texts.append(text)
        return texts


def _is_ascii(values: Sequence[Any]) -> bool:
    return all(value.isascii() for value in values if isinstance(value, str))


def _rows_among(expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]) -> Expression:
    # PyMySQL writes a tuple of tuples as valid SQL, much faster than one parameter for each value.
    rows = tuple(zip(*columns, strict=True))
    return sa.tuple_(*expressions).bool_op("IN")(untyped(rows))
