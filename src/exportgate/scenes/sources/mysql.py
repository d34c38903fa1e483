"""MySQL and MariaDB as a source."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from exportgate.connection_pools import KEPT
from exportgate.errors import ProblemError, needing_extra, problems
from exportgate.scenes.sources import mysql_late_tables, mysql_stream
from exportgate.scenes.sources.chunks import ChunkSink, ChunkSize
from exportgate.scenes.sources.dialect import Dialect, TablesChangedError, in_both_spellings
from exportgate.scenes.sources.mysql_types import (
    as_double,
    as_number,
    can_hold,
    float_as_text,
    is_bytes,
    is_float,
    is_geometry,
    reflect_geometry,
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

_TIMED_OUT = (1969, 3024)
_UNFIT_FOR_CHARSET = (1267, 1270, 1271, 3854, 3988)
_TIMESTAMP = 7
_GEOMETRY = 255
_SORTED_CHARACTERS = 255
_TABLE_CHANGED = 1412
_TIMEOUT = "exportgate_timeout"
_FAULTS_OF_DATA = (1242, 1690)  # A subquery gave several rows; a number overflowed.
_NO_LIMIT = (1 << 32) - 1


class MySQL(Dialect):
    def create_engine(self, url: sa.URL) -> sa.Engine:
        silence = self.timeout + 5  # A server that is alive has ended the statement itself by then.
        giving_up = {"connect_timeout": 10, "read_timeout": silence, "write_timeout": silence}
        with needing_extra("mysql", "MySQL"):
            engine = sa.create_engine(
                url.set(drivername="mysql+pymysql"),
                connect_args={"charset": "utf8mb4", "collation": "utf8mb4_bin", **giving_up},
                isolation_level="REPEATABLE READ",
                hide_parameters=True,
                pool_pre_ping=True,
                **KEPT,
            )

        @sa.event.listens_for(engine, "connect")
        def prepare(connection: Any, _: Any) -> None:
            # The server's own limits would cut rows and GROUP_CONCAT without an error.
            with connection.cursor() as cursor:
                cursor.execute(
                    f"SET collation_connection = utf8mb4_bin, time_zone = '+00:00', net_write_timeout = 600,"
                    f" lock_wait_timeout = {self.lock_seconds},"
                    f" sql_select_limit = {_NO_LIMIT}, group_concat_max_len = {_NO_LIMIT}"
                )
                cursor.execute("SET SESSION TRANSACTION READ ONLY")

        reflect_geometry(engine)
        mysql_late_tables.watch(engine)
        return engine

    def begin(self, connection: sa.Connection, timeout: float, lock_first: Collection[str]) -> None:
        if connection.info.get(_TIMEOUT) != timeout:
            if getattr(connection.dialect, "is_mariadb", False):
                connection.exec_driver_sql(f"SET max_statement_time = {timeout:f}")
            else:
                connection.exec_driver_sql(
                    f"SET max_execution_time = {max(1, round(timeout * 1000))}"
                )
            connection.info[_TIMEOUT] = timeout
        connection.exec_driver_sql("START TRANSACTION READ ONLY")
        mysql_late_tables.lock(connection, lock_first)

    def fix_state(self, connection: sa.Connection, statements: Sequence[sa.Select[Any]]) -> None:
        """The first row that is read takes the snapshot. This takes the tables' locks before that."""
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
            "SELECT table_name FROM information_schema.tables JOIN information_schema.engines USING (engine)"
            " WHERE table_schema = database() AND transactions = 'NO' ORDER BY 1"
        ).scalars()
        if listed := ", ".join(names):
            yield (
                f"{listed} have no transactions. An export with groups or loaders reads them twice, and fails if they "
                "keep changing. Convert them to InnoDB."
            )

    def problem_of(self, error: BaseException | None) -> ProblemError | None:
        number = error.args[0] if error and error.args else None
        if number == _TABLE_CHANGED:
            return TablesChangedError()
        if number in _UNFIT_FOR_CHARSET:
            return problems.VALUE_UNFIT()
        if number in _FAULTS_OF_DATA:
            return problems.DATA_UNFIT()
        return self._timed_out() if number in _TIMED_OUT else None

    def knows_zone(self, time: Expression) -> bool:
        return isinstance(stored_type(time), sa.TIMESTAMP)

    def time_fault(
        self, connection: sa.Connection, rows: sa.FromClause, time: Expression, filtered: bool
    ) -> str | None:
        """A TIMESTAMP comes in UTC and a DATETIME as it was written, so taking one for the other shifts every time."""
        if holds(time) is Holds.DATE or str(self.naive_timezone) == "UTC":
            return None
        with connection.execute(sa.select(time).select_from(rows).limit(0)) as result:
            is_instant = result.cursor.description[0][1] == _TIMESTAMP
        if is_instant == self.knows_zone(time):
            return None
        truly = "TIMESTAMP" if is_instant else "DATETIME"
        return f"is a {truly} in the database. Declare it so, as with type_coerce(column, sqlalchemy.{truly})."

    def type_fault(self, connection: sa.Connection, column: Expression) -> str | None:
        if is_geometry(column):
            return None
        with connection.execute(sa.select(column).limit(0)) as result:
            if result.cursor.description[0][1] != _GEOMETRY:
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
        # Old tables have all zeros where there is no date. Any other value, even without a year, is shown.
        is_set = as_number(expression) != sa.literal_column("0")
        return sa.case(
            (is_set, sa.func.concat(text, "+00") if self.knows_zone(expression) else text)
        )

    def contains(self, text: Expression, part: str) -> Expression:
        """By the column's collation, as LIKE does, which may ignore accents. A binary one does not ignore case."""
        in_either_case = super().contains(text, part)
        if not can_hold(text, part):  # The server would refuse to compare them.
            return in_either_case
        return sa.type_coerce(text, sa.Text).contains(part, autoescape=True) | in_either_case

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
        return as_stored(expression).in_(untyped_list(in_both_spellings(expression, values)))

    def rows_among(
        self, expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]
    ) -> Expression:
        if not all(
            value.isascii() for values in columns for value in values if isinstance(value, str)
        ):
            # In a comparison of rows the server converts no character set, and would miss these without an error.
            loosely = (
                self.among(part, list(set(values)))
                for part, values in zip(expressions, columns, strict=True)
            )
            exact = [
                self.exact(part) if holds(part) is Holds.TEXT else part for part in expressions
            ]
            return sa.and_(*loosely, _rows_among(exact, columns))
        return _rows_among(expressions, columns)

    def comparable(self, value: Expression) -> Expression:
        type_ = stored_type(value)
        if isinstance(type_, sa.Time):
            return sa.func.time_to_sec(value)
        if is_float(value):
            return as_double(value)
        return (
            as_number(value)
            if isinstance(type_, sa.Enum | mysql.SET | mysql.BIT)
            else _sorted_part(value)
        )

    def tie_breakers(self, key: Sequence[Expression]) -> list[Expression]:
        if all(
            part.primary_key and not _is_long(part) for part in key
        ):  # Then the collation keeps them apart.
            return []
        return [sa.func.md5(self.exact(part)) for part in key if holds(part) is Holds.TEXT]

    def exact(self, text: Expression) -> Expression:
        """The usual collations ignore case, accents and trailing spaces."""
        return sa.cast(sa.cast(text, sa.Text), sa.LargeBinary)

    def sorting(self, ordering: Ordering) -> list[Expression]:
        """There is no NULLS LAST here."""
        value = as_stored(_sorted_part(ordering.value))
        nulls = value.is_(None) if ordering.nulls_last else value.is_not(None)
        by_value = value.desc() if ordering.descending else value
        return [by_value] if ordering.nulls_last == ordering.descending else [nulls, by_value]

    def since(self, time: Expression, moment: datetime) -> Expression:
        return time >= self._bound(time, moment)

    def before(self, time: Expression, moment: datetime) -> Expression:
        return time < self._bound(time, moment)

    def _bound(self, time: Expression, moment: datetime) -> Expression:
        zone = UTC if self.knows_zone(time) else self.naive_timezone
        return untyped(moment.astimezone(zone).replace(tzinfo=None).isoformat(" "))


def _is_long(value: Expression) -> bool:
    type_ = stored_type(value)
    if not isinstance(type_, sa.String) or isinstance(type_, sa.Enum | mysql.SET):
        return False
    return type_.length is None or type_.length > _SORTED_CHARACTERS


def _sorted_part(value: Expression) -> Expression:
    """The server sorts by only the start of a text, but compares all of it. Pages need both to agree."""
    return (
        sa.func.left(value, sa.literal_column(str(_SORTED_CHARACTERS)))
        if _is_long(value)
        else value
    )


def _rows_among(expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]) -> Expression:
    # PyMySQL writes a tuple of tuples as SQL has it, and much faster than one parameter for each value.
    return sa.tuple_(*expressions).bool_op("IN")(untyped(tuple(zip(*columns, strict=True))))
