"""Reading a Parquet file, whichever program wrote it: its metadata, and its values as text."""

from collections.abc import Iterator
from typing import BinaryIO

import polars as pl

from exportgate.i18n import Message
from exportgate.tracing.uploads.contents import Contents, RawCell, Row
from exportgate.tracing.uploads.limits import MAX_CELL_LENGTH, MAX_CELLS, MAX_COLUMNS, MAX_ROWS

_TIME_FORMAT = "%Y-%m-%d %H:%M:%S"  # As the ledger has a time.
_BUFFERED_ROWS = 50


def read_parquet(file: BinaryIO, contents: Contents) -> None:
    try:
        # Given the file, Polars would move its descriptor behind the back of Python's buffer.
        _read(file.read(), contents)
    except pl.exceptions.PanicException:  # It is no `Exception`, so no caller would catch it.
        raise ValueError("the file is damaged") from None


def _read(data: bytes, contents: Contents) -> None:
    contents.find_codes("\n".join(pl.read_parquet_metadata(data).values()))
    table = pl.scan_parquet(data)
    width = min(len(table.collect_schema()), MAX_COLUMNS)
    if not width:
        return
    max_rows = min(MAX_ROWS, MAX_CELLS // width)
    frame = table.select(pl.nth(range(width))).head(max_rows + 1).collect()
    if frame.height > max_rows:
        contents.note(Message("trace.rows_not_read"))
    contents.add_table(_rows(frame.head(max_rows)))


def _rows(frame: pl.DataFrame) -> Iterator[Row]:
    # Polars would take some names for patterns.
    frame.columns = [f"c{index}" for index in range(frame.width)]
    for part in frame.iter_slices(_BUFFERED_ROWS):
        columns = [_as_python(values) for values in part]
        for values in zip(*columns, strict=True):
            yield [RawCell(text) for value in values for text in _texts(value)]


def _as_python(values: pl.Series) -> list[object]:
    if values.dtype == pl.String:
        values = values.str.head(MAX_CELL_LENGTH)
    elif values.dtype == pl.Datetime:
        values = values.dt.strftime(_TIME_FORMAT)
    elif values.dtype.is_numeric() or values.dtype == pl.Date:
        values = values.cast(pl.String)
    return values.to_list()


def _texts(value: object) -> Iterator[str]:
    """One text for a plain value, and one for each value inside a list or a struct."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        for inner in value[:MAX_COLUMNS]:
            yield from _texts(inner)
    elif isinstance(value, bytes):  # Some programs do not declare their strings.
        yield value.decode(errors="replace")[:MAX_CELL_LENGTH]
    elif value is None or isinstance(value, bool):  # The ledger has a boolean by its label.
        yield ""
    else:
        yield str(value)
