"""Chunks: consecutive rows of a result, as CSV. The rows of every database get this one form.

It is what PostgreSQL's COPY gives. A null is an empty field, and an empty text is a pair of quotes.
"""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from exportgate.errors import ProblemError, failures, problems, shown


@dataclass(frozen=True)
class Chunk:
    lines: bytes
    row_count: int

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Chunk":
        lines = io.BytesIO()
        frame.write_csv(lines, include_header=False)
        return cls(lines.getvalue(), frame.height)

    def parse(self, names: Sequence[str], first_columns: int | None = None) -> pl.DataFrame:
        """Parse the lines into a frame of text columns.

        With `first_columns` it is faster: it skips the other columns, and the check for UTF-8.
        """
        # With a header first, Polars cannot mistake a value for a byte order mark, or for the start
        # of a compressed file.
        header = (",".join(names) + "\n").encode()
        schema = dict.fromkeys(names, pl.String)
        try:
            if first_columns:
                wanted = list(range(first_columns))
                frame = pl.read_csv(
                    header + self.lines, schema=schema, columns=wanted, encoding="utf8-lossy"
                )
            else:
                frame = pl.read_csv(header + self.lines, schema=schema)
        except pl.exceptions.ComputeError:
            # The cause is dropped, because its message repeats the text that is not UTF-8.
            raise self._not_utf8(header, names) from None
        if frame.height != self.row_count:
            raise failures.PART_DAMAGED()
        return frame.rechunk()  # All that follows is faster on whole columns.

    def _not_utf8(self, header: bytes, names: Sequence[str]) -> ProblemError:
        """The error that names the first row with invalid UTF-8 by its key, columns k0, k1, …"""
        try:
            self.lines.decode()
        except UnicodeDecodeError as error:
            before = self.lines[: error.start]
        else:
            return problems.DATA_UNFIT()
        # We parse up to the invalid byte, so that its row is the last one.
        valid_lines = header + before + b"?"
        if before.count(b'"') % 2:  # The text ends inside a quoted value.
            valid_lines += b'"'
        frame = pl.read_csv(valid_lines, schema=dict.fromkeys(names, pl.String))
        key = frame.select("^k[0-9]+$").row(-1)
        return failures.TEXT_NOT_UTF8(key=", ".join(map(shown, key)))


ChunkSink = Callable[[Chunk], None]


@dataclass(frozen=True)
class ChunkSize:
    """The most that a chunk holds. A single row with more bytes gets a chunk of its own."""

    rows: int
    bytes: int
    row_bytes: int
    """The most bytes in one row. A stream may truncate a larger row, if it stays over the limit."""


def cut(lines: Iterable[bytes], size: ChunkSize) -> Iterator[list[bytes]]:
    """Group a stream of rows into chunks.

    It counts row by row, since short rows say nothing about the next ones.
    """
    max_rows = size.rows
    max_bytes = size.bytes
    group: list[bytes] = []
    group_bytes = 0
    for line in lines:
        group_bytes += len(line)
        if (group_bytes > max_bytes or len(group) == max_rows) and group:
            yield group
            group = []
            group_bytes = len(line)
        group.append(line)
    if group:
        yield group


def bytes_of_rows(frame: pl.DataFrame) -> pl.Series:
    return frame.select(pl.sum_horizontal(pl.all().str.len_bytes())).to_series()


def cut_frame(row_bytes: pl.Series, max_bytes: int) -> Iterator[tuple[int, int]]:
    """Group rows of these sizes into pieces. Yields the start and length of each piece."""
    ends = row_bytes.cast(pl.Int64).cum_sum()
    start = 0
    while start < len(ends):
        before = ends[start - 1] if start else 0
        end = max(start + 1, ends.search_sorted(before + max_bytes, side="right"))
        yield start, end - start
        start = end


def csv_line(values: Iterable[str | None]) -> bytes:
    """One row in the form of a chunk's lines."""
    fields = ["" if value is None else '"' + value.replace('"', '""') + '"' for value in values]
    return (",".join(fields) + "\n").encode(errors="surrogateescape")
