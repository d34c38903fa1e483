"""What differs between databases.

Every value leaves the database as text. Nothing is then lost to a driver's conversions, no Python object is built
that the file does not need, and all ways of reading agree by construction.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import sqlalchemy as sa

from exportgate.errors import ProblemError, problems
from exportgate.scenes.sql import Expression, Holds, Ordering, holds, untyped

FrameSink = Callable[[pl.DataFrame], None]

FRAME_BYTES = 2 << 20
_LOCK_SECONDS = 15  # Longer than the wait for a turn, or the line would creep on behind a lock and never be refused.
_FEWEST_ROWS, _MOST_CELLS = 16, 12_000


class TooWideError(Exception):
    """The rows are more than one read may hold."""


class Dialect(ABC):
    nulls_are_largest = False

    def __init__(self, naive_timezone: ZoneInfo | None, timeout: float) -> None:
        self.naive_timezone = naive_timezone
        self.timeout = timeout
        # A table that is being altered is a passing fault, and not a query that is too slow.
        self.lock_seconds = min(_LOCK_SECONDS, math.ceil(timeout / 2))

    @abstractmethod
    def create_engine(self, url: sa.URL) -> sa.Engine: ...

    @abstractmethod
    def begin(self, connection: sa.Connection) -> None:
        """Start a transaction that cannot write, sees one state of the data, and has the statement timeout."""

    @abstractmethod
    def problem_of(self, error: BaseException | None) -> ProblemError | None:
        """What a driver's error means, if that is more than that the database could not be read."""

    def _timed_out(self) -> ProblemError:
        return problems.QUERY_TIMEOUT(seconds=self.timeout)

    @abstractmethod
    def knows_zone(self, time: Expression) -> bool:
        """Whether the database stores this time as an instant."""

    @abstractmethod
    def among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        """`expression IN values`, for any number of values."""

    @abstractmethod
    def rows_among(self, expressions: Sequence[Expression], columns: Sequence[Sequence[Any]]) -> Expression:
        """`(a, b) IN pairs`, the pairs being given column by column."""

    @abstractmethod
    def since(self, time: Expression, moment: datetime) -> Expression:
        """`time >= moment`, for an aware moment in whole seconds."""

    @abstractmethod
    def before(self, time: Expression, moment: datetime) -> Expression:
        """`time < moment`, for an aware moment in whole seconds."""

    def exact(self, text: Expression) -> Expression:
        """The text in a form that equals only the very same characters, whatever its collation."""
        return text

    def exactly_among(self, expression: Expression, values: Sequence[Any]) -> Expression:
        """As `among`, for ids: to a database `ann` and `ANN` may be one, and to the host two people."""
        loosely = self.among(expression, values)  # This is the part that an index serves.
        if holds(expression) is not Holds.TEXT or (exact := self.exact(expression)) is expression:
            return loosely
        return loosely & self.among(exact, values)

    def comparable(self, value: Expression) -> Expression:
        """The value in a form that sorts as it does, and compares in the same way with what the driver gave for it."""
        return value

    def tie_breakers(self, key: Sequence[Expression]) -> list[Expression]:
        """What to sort by after a key, if the database could take two keys for equal."""
        return []

    def sorting(self, ordering: Ordering) -> list[Expression]:
        """The terms of an ORDER BY for it."""
        term = ordering.value.desc() if ordering.descending else ordering.value
        if ordering.nulls_last == (self.nulls_are_largest != ordering.descending):
            return [term]
        return [term.nulls_last() if ordering.nulls_last else term.nulls_first()]

    def time_fault(
        self, connection: sa.Connection, rows: sa.FromClause, time: Expression, filtered: bool
    ) -> str | None:
        """Why this date or time would come out wrong as it is declared, if it would."""
        return None

    def number(self, column: Expression, value: int | str) -> Expression:
        """A whole or decimal number, to compare the column with."""
        return untyped(value)

    def is_dated(self, time: Expression) -> Expression:
        """Whether a date or time column truly holds one."""
        return time.is_not(None)

    def as_text(self, expression: Expression) -> Expression:
        return sa.cast(expression, sa.Text)

    def number_as_text(self, expression: Expression) -> Expression:
        """As `as_text`, with every digit of a float."""
        return self.as_text(expression)

    def read(self, connection: sa.Connection, statement: sa.Select[Any], sink: FrameSink) -> None:
        """Run a statement whose columns are all text, and hand its rows over in small frames."""
        with connection.execute(statement, execution_options={"stream_results": True}) as result:
            hand_over(result.fetchmany, statement.selected_columns.keys(), sink)

    def gather(self, connection: sa.Connection, statement: sa.Select[Any], sink: FrameSink, room: int) -> None:
        """As `read`, in any order, for rows that are likely to fit in `room` bytes. It may raise `TooWideError`."""
        self.read(connection, statement, sink)


def hand_over(fetch: Callable[[int], Sequence[Sequence[Any]]], names: Sequence[str], sink: FrameSink) -> None:
    size, most = _FEWEST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // len(names))
    while rows := fetch(size):
        frame = pl.DataFrame([pl.Series(name, [row[at] for row in rows], pl.String) for at, name in enumerate(names)])
        fitting = size * FRAME_BYTES // (int(frame.estimated_size()) + 1)
        size = max(1, min(fitting, 4 * size, most))
        sink(frame)


def in_both_spellings(expression: Expression, values: Sequence[Any]) -> Sequence[Any]:
    """Where a UUID is kept as text, SQLAlchemy writes it without dashes and most other programs with."""
    return [*values, *(value.replace("-", "") for value in values)] if holds(expression) is Holds.UUID else values
