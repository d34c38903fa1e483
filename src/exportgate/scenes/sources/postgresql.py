"""PostgreSQL as a source, read through COPY."""

import select
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, CITEXT

from exportgate.errors import ProblemError, problems
from exportgate.pools import postgresql_engine
from exportgate.scenes.sources.dialect import FRAME_BYTES, Dialect, FrameSink
from exportgate.scenes.sql import Expression, Holds, holds, is_exotic, stored_type, untyped, without_casts

_COPY_OPTION = "exportgate_copy"
_QUERY_CANCELED = "57014"
_FAULTS_OF_DATA = ("21", "22")


class PostgreSQL(Dialect):
    nulls_are_largest = True

    def __init__(self, naive_timezone: ZoneInfo | None, timeout: float, copy: bool) -> None:
        super().__init__(naive_timezone, timeout)
        self._copy = copy

    def create_engine(self, url: sa.URL) -> sa.Engine:
        # A prepared statement would be planned without sight of its shard's keys.
        engine = postgresql_engine(url, prepare_threshold=None)
        sa.event.listen(engine, "do_execute", _execute_as_copy)
        return engine

    def begin(self, connection: sa.Connection) -> None:
        # All of it ends with the transaction, so it is safe behind a pooler. Compiling a shard's plan to machine
        # code takes longer than running it, and with the page cost of a spinning disk each shard would read whole
        # joined tables where a few look-ups do.
        connection.exec_driver_sql(
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;"
            f"SET LOCAL statement_timeout = {max(1, round(self.timeout * 1000))};"
            f"SET LOCAL lock_timeout = '{self.lock_seconds}s';"
            "SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL extra_float_digits = 1;"
            "SET LOCAL jit = off; SET LOCAL random_page_cost = 1.1"
        )

    def problem_of(self, error: BaseException | None) -> ProblemError | None:
        sqlstate = getattr(error, "sqlstate", None) or ""
        if sqlstate.startswith(_FAULTS_OF_DATA):
            return problems.DATA_UNFIT()
        return self._timed_out() if sqlstate == _QUERY_CANCELED else None

    def exact(self, text: Expression) -> Expression:
        type_ = stored_type(text)
        loose = isinstance(type_, CITEXT) or getattr(type_, "collation", None)
        return sa.cast(text, sa.Text).collate("C") if loose else text

    def knows_zone(self, time: Expression) -> bool:
        return bool(getattr(stored_type(time), "timezone", False))

    def as_text(self, expression: Expression) -> Expression:
        # `concat` spells any type as psql shows it. A cast does not always: it gives an address a netmask.
        return sa.func.nullif(sa.func.concat(expression), "") if is_exotic(expression) else super().as_text(expression)

    def among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        if holds(expression) is not Holds.INTEGER:
            return expression == sa.any_(untyped([str(value) for value in values]))
        # Only an array of the column's own type is searched by hash; but a value too large for it would be an error.
        limit = 1 << (15 if isinstance(stored_type(expression), sa.SmallInteger) else 31)
        fits = max(map(abs, values), default=0) < limit
        array = untyped("{" + ",".join(map(str, values)) + "}")
        return expression == sa.any_(array if fits else sa.cast(array, ARRAY(sa.BigInteger)))

    def rows_among(self, expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]) -> Expression:
        arrays = [
            sa.func.unnest(sa.cast(untyped([str(value) for value in values]), ARRAY(_element_type(expression))))
            for expression, values in zip(expressions, columns, strict=True)
        ]
        return sa.tuple_(*expressions).in_(sa.select(*arrays))

    def since(self, time: Expression, moment: datetime) -> Expression:
        return time >= self._bound(moment)

    def before(self, time: Expression, moment: datetime) -> Expression:
        return time < self._bound(moment)

    def _bound(self, moment: datetime) -> Expression:
        # Beside a naive column PostgreSQL drops the offset, and beside an aware one it uses it. Both are right.
        return untyped(moment.astimezone(self.naive_timezone or UTC).isoformat(" "))

    def read(self, connection: sa.Connection, statement: sa.Select[Any], sink: FrameSink) -> None:
        if not self._copy:
            super().read(connection, statement, sink)
            return
        schema = dict.fromkeys(statement.selected_columns.keys(), pl.String)
        # Behind a header, no value can be mistaken for a byte order mark or for the start of a compressed file.
        header = (",".join(schema) + "\n").encode()

        def parse(batches: Iterable[bytearray]) -> None:
            pending = bytearray(header)
            for lines in batches:
                pending += lines
                if len(pending) > FRAME_BYTES:
                    sink(pl.read_csv(bytes(pending), schema=schema))
                    del pending[len(header) :]
            if len(pending) > len(header):
                sink(pl.read_csv(bytes(pending), schema=schema))

        statement = without_casts(statement, _copied_as_cast)
        connection.execute(statement, execution_options={_COPY_OPTION: parse}).close()


def _copied_as_cast(value: Expression) -> bool:
    """COPY spells numbers and times just as a cast does. Only a column is sure to be of its declared type."""
    return isinstance(value, sa.Column) and holds(value) in (Holds.INTEGER, Holds.DECIMAL, Holds.DATE, Holds.TIME)


def _execute_as_copy(cursor: Any, statement: str, parameters: Any, context: Any) -> bool:
    """Take over from SQLAlchemy at the last moment, so that it still compiles, binds and reports errors."""
    parse: Callable[[Iterable[bytearray]], None] | None = context.execution_options.get(_COPY_OPTION)
    if parse is None:
        return False
    # COPY takes no parameters, so psycopg writes them into the text. It does that only if there are some, and
    # writes a float as a decimal, with which arithmetic would come out differently than through a cursor.
    if not parameters:
        statement %= ()
    for name in (name for name, value in parameters.items() if isinstance(value, float)):
        statement = statement.replace(f"%({name})s", f"CAST(%({name})s AS float8)")
    with cursor.copy(f"COPY ({statement}) TO STDOUT (FORMAT csv)", parameters):
        parse(_copied(cursor.connection.pgconn))
    return True


def _copied(libpq: Any) -> Iterator[bytearray]:
    """Whole lines, as many as have arrived. Asking psycopg for each line costs more than all else that a key needs."""
    from psycopg import errors, pq

    poller, next_line = select.poll(), libpq.get_copy_data
    poller.register(libpq.socket, select.POLLIN)
    while True:
        lines = bytearray()
        while (got := next_line(1))[0] > 0:
            lines += got[1]
        yield lines
        if got[0] < 0:
            break
        poller.poll()
        libpq.consume_input()
    results = []
    while True:  # An error after some rows shows only here.
        while libpq.is_busy():
            poller.poll()
            libpq.consume_input()
        if (result := libpq.get_result()) is None:
            break
        results.append(result)
    for result in (result for result in results if result.status != pq.ExecStatus.COMMAND_OK):
        raise errors.error_from_result(result)


def _element_type(expression: Expression) -> Any:
    type_ = stored_type(expression)
    if holds(expression) is Holds.INTEGER:
        return sa.BigInteger
    return sa.Text if holds(expression) is Holds.TEXT and not isinstance(type_, sa.Enum) else type_
