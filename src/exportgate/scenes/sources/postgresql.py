"""PostgreSQL as a source."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, CITEXT, JSONB

from exportgate.connection_pools import postgresql_engine
from exportgate.errors import ProblemError, problems
from exportgate.scenes.sources import postgresql_stream
from exportgate.scenes.sources.chunks import ChunkSink, ChunkSize
from exportgate.scenes.sources.dialect import Dialect, TablesChangedError, run_on_driver, type_code
from exportgate.scenes.sql import Expression, Holds, holds, is_exotic, stored_type, untyped
from exportgate.scenes.wall_clock import as_naive_bound

# SQLSTATE codes.
_QUERY_CANCELED = "57014"
_CONFLICT_WITH_RECOVERY = "40001"  # A read-only transaction gets this code for no other reason.
_DATA_ERRORS = ("21", "22")  # Two whole classes: cardinality violation, and data exception.

_TIMESTAMP_WITH_ZONE = 1184  # The type's OID.

# TRUNCATE and a rewriting ALTER TABLE ignore older snapshots, to which the table then looks empty.
# A view or a column that was replaced is read in its new form, but with the snapshot's old rows.
# The transaction holds a lock on each table that it has read, also through a view or in a loader.
# Plain queries see the catalogue as of the snapshot, while these functions see it as it is now.
# A catalogue row's xmax is the low half of the id of the transaction that replaced it.
_CHANGED_TABLES = """
SELECT present.identity,
       present.type IN ('table', 'view') AND has_table_privilege(held.relation, 'SELECT')
           AND has_schema_privilege(present.schema::regnamespace::oid, 'USAGE') AS lockable
FROM (
    SELECT DISTINCT relation FROM pg_locks WHERE pid = pg_backend_pid() AND relation >= 16384
) AS held
CROSS JOIN LATERAL pg_identify_object('pg_class'::regclass, held.relation, 0) AS present
LEFT JOIN pg_class AS seen ON seen.oid = held.relation
WHERE present.type IN ('table', 'view', 'materialized view') AND (
    seen.oid IS NULL
    OR seen.relfilenode <> coalesce(pg_relation_filenode(seen.oid), 0)
    OR present.identity <> seen.relnamespace::regnamespace || '.' || quote_ident(seen.relname)
    OR seen.relispartition <> coalesce(pg_partition_root(seen.oid) <> seen.oid, false)
    OR seen.relkind = 'p' AND EXISTS (
        SELECT FROM pg_inherits WHERE inhparent = seen.oid AND pg_partition_root(inhrelid) IS NULL
    )
    OR EXISTS (
        SELECT FROM (
            SELECT xmax::text::bigint AS low
            FROM pg_attribute WHERE attrelid = seen.oid AND xmax <> 0
            UNION ALL
            SELECT xmax::text::bigint
            FROM pg_rewrite WHERE ev_class = seen.oid AND xmax <> 0
        ) AS replaced,
        txid_snapshot_xmin(txid_current_snapshot()) AS oldest_running,
        LATERAL (SELECT (low - oldest_running) & 4294967295 AS later_by) AS distance
        WHERE CASE WHEN later_by < 1073741824
            THEN txid_status(oldest_running + later_by) = 'committed' END
    )
)
"""


class PostgreSQL(Dialect):
    nulls_are_largest = True

    def __init__(self, naive_timezone: ZoneInfo | None, timeout: float, copy: bool) -> None:
        super().__init__(naive_timezone, timeout)
        self._copy = copy

    def create_engine(self, url: sa.URL) -> sa.Engine:
        # A prepared statement would be planned without the values of its scope and filters.
        return postgresql_engine(url, prepare_threshold=None)

    def begin(self, connection: sa.Connection, timeout: float, lock_first: Collection[str]) -> None:
        silence_ms = _milliseconds(self.timeout + 5)
        # All these settings end with the transaction, so they are safe behind a pooler.
        statements = [
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
            f"SET LOCAL statement_timeout = {_milliseconds(timeout)}",
            f"SET LOCAL lock_timeout = '{self.lock_seconds}s'",
            # These two free the locks of a reader that has been paused or cut off.
            f"SET LOCAL idle_in_transaction_session_timeout = {silence_ms}",
            f"SET LOCAL tcp_user_timeout = {silence_ms}",
            # These three decide how values are written as text.
            "SET LOCAL TimeZone = 'UTC'",
            "SET LOCAL DateStyle = 'ISO'",
            "SET LOCAL extra_float_digits = 1",
            # JIT compilation takes longer than it saves.
            "SET LOCAL jit = off",
            # The default page cost is that of a spinning disk.
            "SET LOCAL random_page_cost = 1.1",
        ]
        # LOCK TABLE is the only way to wait without taking a snapshot. The server quoted the names.
        statements += [f"LOCK TABLE {name} IN ACCESS SHARE MODE" for name in sorted(lock_first)]
        connection.exec_driver_sql(";".join(statements), execution_options={"no_parameters": True})

    def take_snapshot(
        self, connection: sa.Connection, statements: Sequence[sa.Select[Any]]
    ) -> None:
        connection.exec_driver_sql("SELECT 1")

    def require_unchanged_tables(
        self, connection: sa.Connection, locked_first: Collection[str]
    ) -> None:
        changed = connection.exec_driver_sql(_CHANGED_TABLES).all()
        if changed:
            raise TablesChangedError([table.identity for table in changed if table.lockable])

    def stream(
        self, connection: sa.Connection, statement: sa.Select[Any], size: ChunkSize, sink: ChunkSink
    ) -> None:
        read = postgresql_stream.through_copy if self._copy else postgresql_stream.row_by_row
        statement = postgresql_stream.prepared(
            connection, statement, size.row_bytes, for_copy=self._copy
        )
        run_on_driver(connection, statement, partial(read, size=size, sink=sink))

    def cancel(self, engine: sa.Engine, driver_connection: Any) -> None:
        driver_connection.cancel_safe(timeout=5)

    def setup_warnings(self, connection: sa.Connection) -> Iterator[str]:
        check = "SELECT pg_is_in_recovery() AND current_setting('hot_standby_feedback') = 'off'"
        if connection.exec_driver_sql(check).scalar():
            yield "it is a standby that may cancel long reads. Set hot_standby_feedback = on there."

    def problem_of(self, error: BaseException | None) -> ProblemError | None:
        sqlstate = getattr(error, "sqlstate", None) or ""
        if sqlstate.startswith(_DATA_ERRORS):
            return problems.DATA_UNFIT()
        if sqlstate == _CONFLICT_WITH_RECOVERY:
            return problems.REPLICA_CONFLICT()
        if sqlstate == _QUERY_CANCELED:
            return self._timed_out()
        return None

    def day_fault(self, connection: sa.Connection, statement: sa.Select[Any]) -> str | None:
        if type_code(connection, statement) != _TIMESTAMP_WITH_ZONE:
            return None
        return (
            "is a time, whose day depends on the zone. "
            "Convert it first, as with func.timezone(zone, column)."
        )

    def sortable(self, value: Expression) -> Expression:
        type_ = stored_type(value)
        is_json = isinstance(type_, sa.JSON) and not isinstance(type_, JSONB)
        # SQLAlchemy has no type for columns such as xml or point.
        is_unknown = isinstance(value, sa.Column) and isinstance(type_, sa.types.NullType)
        return self.as_text(value) if is_json or is_unknown else value

    def exact(self, text: Expression) -> Expression:
        type_ = stored_type(text)
        if isinstance(type_, CITEXT) or getattr(type_, "collation", None):
            return sa.cast(text, sa.Text).collate("C")
        return text

    def integer_limit(self, type_: sa.types.TypeEngine[Any]) -> float:
        for kind, bits in ((sa.SmallInteger, 15), (sa.BigInteger, 63), (sa.Integer, 31)):
            if isinstance(type_, kind):
                return 1 << bits
        return super().integer_limit(type_)

    def knows_zone(self, time: Expression) -> bool:
        return bool(getattr(stored_type(time), "timezone", False))

    def as_text(self, expression: Expression) -> Expression:
        if not is_exotic(expression):
            return super().as_text(expression)
        # `concat` writes any type as psql shows it. A cast may not: it gives an address a netmask.
        return sa.func.nullif(sa.func.concat(expression), "")

    def among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        if holds(expression) is not Holds.INTEGER:
            return expression == sa.any_(untyped([str(value) for value in values]))
        # Only an array of the column's own type is searched by hash. But a value that is too large
        # for that type would be an error, so then we use BIGINT.
        bits = 15 if isinstance(stored_type(expression), sa.SmallInteger) else 31
        largest = max(map(abs, values), default=0)
        array = untyped("{" + ",".join(map(str, values)) + "}")
        if largest >= 1 << bits:
            array = sa.cast(array, ARRAY(sa.BigInteger))
        return expression == sa.any_(array)

    def rows_among(
        self, expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]
    ) -> Expression:
        unnested = []
        for expression, values in zip(expressions, columns, strict=True):
            texts = untyped([str(value) for value in values])
            array = sa.cast(texts, ARRAY(_element_type(expression)))
            unnested.append(sa.func.unnest(array))
        return sa.tuple_(*expressions).in_(sa.select(*unnested))

    def since(self, time: Expression, moment: datetime) -> Expression:
        return time >= self._bound(time, moment)

    def before(self, time: Expression, moment: datetime) -> Expression:
        return time < self._bound(time, moment)

    def _bound(self, time: Expression, moment: datetime) -> Expression:
        if not self.knows_zone(time):
            moment = as_naive_bound(moment, self.naive_timezone)
        # PostgreSQL drops the offset for a naive column, and uses it for an aware one.
        # Both are right.
        return untyped(moment.astimezone(self.naive_timezone or UTC).isoformat(" "))


def _milliseconds(seconds: float) -> int:
    """At least 1, because 0 would mean no limit."""
    return min(max(1, round(seconds * 1000)), (1 << 31) - 1)


def _element_type(expression: Expression) -> Any:
    type_ = stored_type(expression)
    if holds(expression) is Holds.INTEGER:
        return sa.BigInteger
    if holds(expression) is Holds.TEXT and not isinstance(type_, sa.Enum):
        return sa.Text
    if isinstance(type_, sa.DateTime):  # With the column's precision, the cast would round.
        return sa.DateTime(type_.timezone)
    return type_
