"""What differs between databases.

Every value leaves the database as text. Nothing is then lost to a driver's conversions, no Python object is built
that the file does not need, and all ways of reading agree by construction.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl
import sqlalchemy as sa

from exportgate.scenes.sql import Expression, untyped

FrameSink = Callable[[pl.DataFrame], None]

FRAME_BYTES = 1 << 20
_FEWEST_ROWS, _MOST_ROWS = 16, 1000


class Dialect(ABC):
    nulls_are_largest = False

    def __init__(self, naive_timezone: ZoneInfo | None, timeout: float) -> None:
        self.naive_timezone = naive_timezone
        self.timeout = timeout

    @abstractmethod
    def create_engine(self, url: sa.URL) -> sa.Engine: ...

    @abstractmethod
    def begin(self, connection: sa.Connection) -> None:
        """Start a transaction that cannot write, sees one state of the data, and has the statement timeout."""

    @abstractmethod
    def timed_out(self, error: BaseException | None) -> bool: ...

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

    def number(self, value: int | str) -> Expression:
        """A whole or decimal number, to compare a column with."""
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
        names, size = statement.selected_columns.keys(), _FEWEST_ROWS
        with connection.execute(statement, execution_options={"stream_results": True}) as result:
            while rows := result.fetchmany(size):
                columns = zip(names, zip(*rows, strict=True), strict=True)
                frame = pl.DataFrame([pl.Series(name, values, pl.String) for name, values in columns])
                fitting = size * FRAME_BYTES // (int(frame.estimated_size()) + 1)
                size = max(1, min(fitting, 4 * size, _MOST_ROWS))
                sink(frame)
