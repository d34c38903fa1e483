"""What differs between databases.

Every value leaves the database as text. So nothing is lost in a driver's conversions, we build no
Python objects that the file does not need, and all ways of reading give the same result.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from exportgate.errors import ProblemError, problems
from exportgate.scenes.sources.chunks import ChunkSink, ChunkSize
from exportgate.scenes.sql import Expression, Holds, Ordering, holds, untyped

# Must exceed the limiter's 10 s timeout. Otherwise requests queued behind a table lock never get
# a 503.
_LOCK_SECONDS = 15
_RUN_WITH = "exportgate_run_with"

RunStatement = Callable[[Any, str, Any], None]
"""Takes the driver's cursor, the SQL and its parameters."""


class TablesChangedError(ProblemError):
    """A table was rewritten or replaced during the transaction, so the read may lack its rows."""

    def __init__(self, lockable: Collection[str] = ()) -> None:
        problem = problems.SOURCE_CHANGING()
        super().__init__(problem.problem, problem.detail)
        self.lockable = lockable
        """The tables that the next try can lock before it takes its snapshot."""


class Dialect(ABC):
    """How to read one kind of database, and how to write SQL for it."""

    nulls_are_largest = False

    def __init__(self, naive_timezone: ZoneInfo | None, timeout: float) -> None:
        self.naive_timezone = naive_timezone
        self.timeout = timeout
        # The lock timeout comes first, so that a table that is being altered gives a retryable
        # error and is not reported as a slow query.
        self.lock_seconds = min(_LOCK_SECONDS, math.ceil(timeout / 2))

    @abstractmethod
    def create_engine(self, url: sa.URL) -> sa.Engine: ...

    @abstractmethod
    def begin(self, connection: sa.Connection, timeout: float, lock_first: Collection[str]) -> None:
        """Start a transaction that cannot write, and that sees one state of the data.

        `timeout` is for each statement. The tables in `lock_first` are locked before the snapshot.
        """

    @abstractmethod
    def take_snapshot(
        self, connection: sa.Connection, statements: Sequence[sa.Select[Any]]
    ) -> None:
        """Take the transaction's snapshot now. It is about to run these statements."""

    def require_unchanged_tables(  # noqa: B027
        self, connection: sa.Connection, locked_first: Collection[str]
    ) -> None:
        """Raise `TablesChangedError` if a table changed and the database did not report it.

        Call it after the transaction's last read.
        """

    @abstractmethod
    def stream(
        self, connection: sa.Connection, statement: sa.Select[Any], size: ChunkSize, sink: ChunkSink
    ) -> None:
        """Run a statement whose columns are all text, and hand its rows over as they come.

        The connection is busy until this returns. If `sink` raises, the statement is cancelled.
        """

    @abstractmethod
    def cancel(self, engine: sa.Engine, driver_connection: Any) -> None:
        """Stop the connection's running statement, if any. Another thread may call this."""

    @abstractmethod
    def setup_warnings(self, connection: sa.Connection) -> Iterator[str]:
        """The database's settings that cause trouble with long reads, each with its fix."""

    @abstractmethod
    def problem_of(self, error: BaseException | None) -> ProblemError | None:
        """The problem that a driver's error means. None if the source is just unavailable."""

    def _timed_out(self) -> ProblemError:
        return problems.QUERY_TIMEOUT(seconds=self.timeout)

    @abstractmethod
    def knows_zone(self, time: Expression) -> bool:
        """Whether the database stores this time as an instant."""

    @abstractmethod
    def among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        """`expression IN values`, for any number of values."""

    @abstractmethod
    def rows_among(
        self, expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]
    ) -> Expression:
        """`(a, b) IN pairs`. `columns` has all values for `a`, then all values for `b`."""

    @abstractmethod
    def since(self, time: Expression, moment: datetime) -> Expression:
        """`time >= moment`, for an aware moment in whole seconds."""

    @abstractmethod
    def before(self, time: Expression, moment: datetime) -> Expression:
        """`time < moment`, for an aware moment in whole seconds."""

    def exactly_since(self, time: Expression, moment: datetime) -> Expression:
        """`since`, to the microsecond. Stored digests have the SQL of `since`, so that stays."""
        return self.since(time, moment)

    def exactly_before(self, time: Expression, moment: datetime) -> Expression:
        """`before`, to the microsecond."""
        return self.before(time, moment)

    def exact(self, text: Expression) -> Expression:
        """The text in a form that equals only the same characters, whatever its collation."""
        return text

    def exactly_among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        """Like `among`, for ids, which must match exactly.

        A database may treat `ann` and `ANN` as equal, while to the host they are two people.
        """
        loosely = self.among(expression, values)  # This is the part that an index serves.
        if holds(expression) is not Holds.TEXT:
            return loosely
        exact = self.exact(expression)
        if exact is expression:
            return loosely
        return loosely & self.among(exact, values)

    def contains(self, text: Expression, part: str) -> Expression:
        """Whether the text contains `part`, ignoring case."""
        return sa.cast(text, sa.Text).icontains(part, autoescape=True)

    def same_key(self, one: Expression, other: Expression) -> Expression:
        if holds(one) is not Holds.TEXT:
            return one == other
        return (one == other) & (self.exact(one) == self.exact(other))

    def comparable(self, value: Expression) -> Expression:
        """A form of the value that sorts in the same order, and can be compared in that order.

        That also holds when it is compared with what the driver returned for it.
        """
        return value

    def sortable(self, value: Expression) -> Expression:
        """The value, or its text if the database cannot sort its type."""
        return value

    def tie_breakers(self, key: Sequence[Expression]) -> list[Expression]:
        """What to sort by after a key, if the database may treat two keys as equal."""
        return []

    def order_by(self, orderings: Sequence[Ordering]) -> list[Expression]:
        return [term for ordering in orderings for term in self.sorting(ordering)]

    def sorting(self, ordering: Ordering) -> list[Expression]:
        """The terms of an ORDER BY for one ordering."""
        term = ordering.value.desc() if ordering.descending else ordering.value
        nulls_last_by_default = self.nulls_are_largest != ordering.descending
        if ordering.nulls_last == nulls_last_by_default:
            return [term]
        if ordering.nulls_last:
            return [term.nulls_last()]
        return [term.nulls_first()]

    def day_fault(self, connection: sa.Connection, statement: sa.Select[Any]) -> str | None:
        """Why the statement's one column cannot be shown as a day, if the database says so."""
        return None

    def type_fault(self, connection: sa.Connection, column: Expression) -> str | None:
        """Why a column that is declared without a type cannot be shown, if it cannot."""
        return None

    def time_fault(
        self, connection: sa.Connection, rows: sa.FromClause, time: Expression, filtered: bool
    ) -> str | None:
        """Why this date or time would come out wrong as it is declared, if it would."""
        return None

    def number(self, column: Expression, value: int | str) -> Expression:
        """A whole or decimal number, to compare the column with."""
        return untyped(value)

    def integer_limit(self, type_: sa.types.TypeEngine[Any]) -> float:
        """The size from which the database refuses an integer that is bound with this type."""
        return math.inf

    def is_dated(self, time: Expression) -> Expression:
        """Whether a date or time column holds a real date."""
        return time.is_not(None)

    def as_text(self, expression: Expression) -> Expression:
        return sa.cast(expression, sa.Text)

    def number_as_text(self, expression: Expression) -> Expression:
        """Like `as_text`, with every digit of a float."""
        return self.as_text(expression)


def run_on_driver(connection: sa.Connection, statement: sa.Select[Any], run: RunStatement) -> None:
    """Let `run` execute the statement on the driver's cursor.

    SQLAlchemy still compiles it, binds its values and wraps its errors.
    """
    connection.execute(statement, execution_options={_RUN_WITH: run}).close()


def is_run_on_driver(context: Any) -> bool:
    return _RUN_WITH in context.execution_options


def allow_running_on_driver(engine: sa.Engine) -> None:
    """Install the hook that `run_on_driver` needs."""

    @sa.event.listens_for(engine, "do_execute")
    def execute(cursor: Any, statement: str, parameters: Any, context: Any) -> bool:
        run = context.execution_options.get(_RUN_WITH)
        if run is None:
            return False
        run(cursor, statement, parameters)
        return True  # SQLAlchemy then does not execute it again.


def type_code(connection: sa.Connection, statement: sa.Select[Any]) -> Any:
    """The driver's code for the type of the statement's first column. No row is read."""
    with connection.execute(statement.limit(0)) as result:
        return result.cursor.description[0][1]


def in_both_spellings(expression: Expression, values: Sequence[Any]) -> Sequence[Any]:
    """For a UUID column, add each value without its dashes.

    Where a UUID is stored as text, SQLAlchemy leaves the dashes out and most programs keep them.
    """
    if holds(expression) is not Holds.UUID:
        return values
    without_dashes = [value.replace("-", "") for value in values]
    return [*values, *without_dashes]
