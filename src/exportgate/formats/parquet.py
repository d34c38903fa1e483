"""Apache Parquet, with a real type for each column.

Shards give their cells those types, and store them as Arrow. Finalize streams the blocks through
Polars' writer, which holds a few row groups at a time.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from io import BufferedIOBase
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from exportgate.errors import failures
from exportgate.formats.base import FileFormat, distinct_headers
from exportgate.formats.blocks import Block
from exportgate.formats.parquet_types import name_of, type_of, typed
from exportgate.scenes.cells import Rows, name_key

TRACE_KEY = "exportgate.trace_code"
"""The key of the trace code in the file's metadata."""

_GROUP_BYTES = 16 << 20
_CELL_BYTES = 16  # What a cell takes in memory, besides its text.
# The writer keeps a description of every row group until the file ends.
_MAX_GROUPS = 2_000


class Parquet(FileFormat):
    name = "parquet"
    label = "Parquet"
    media_type = "application/vnd.apache.parquet"
    file_layers = ("property",)
    is_typed = True
    block_cells = 400_000
    block_bytes = 6 << 20

    def render(self, rows: Rows, first_row: int) -> list[Block]:
        if rows.for_programs is None:
            raise RuntimeError("A typed format needs the cells for programs.")
        columns = []
        for texts, column in zip(rows.for_programs, self.spec.columns, strict=True):
            type_ = type_of(column, self.spec.timezone)
            values = typed(texts, type_)
            if values.null_count() > texts.null_count():
                key = rows.keys.filter(values.is_null() & texts.is_not_null()).row(0)
                raise failures.VALUE_OUT_OF_RANGE(
                    key=name_key(key), column=column.header, type=name_of(type_)
                )
            columns.append(values.alias(texts.name))
        arrow = pl.DataFrame(columns).write_ipc(None, compression="lz4")
        return [Block(first_row, rows.cells.height, arrow.getvalue())]

    def widths(self, rows: Rows) -> list[int]:
        """Just one: the bytes of an average row. It decides how many rows make a row group."""
        text_bytes = sum(rows.cells.select(pl.all().str.len_bytes().sum()).row(0))
        return [text_bytes // rows.cells.height + _CELL_BYTES * rows.cells.width]

    def join(
        self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase
    ) -> None:
        def frames(*_: object) -> Iterator[pl.DataFrame]:
            for block in blocks:
                frame = pl.read_ipc(block.data)
                frame.columns = list(self._schema)
                yield frame

        row_bytes = max(widths, default=1)  # An empty export has none.
        group_rows = max(_GROUP_BYTES // row_bytes, row_count // _MAX_GROUPS, 1)
        metadata = {TRACE_KEY: self.spec.marker.code} if self.spec.marker else None
        source = register_io_source(frames, schema=self._schema)
        file: Any = _Output(out)
        try:
            source.sink_parquet(file, row_group_size=group_rows, metadata=metadata)
        finally:
            if file.error:
                raise file.error from None

    @cached_property
    def _schema(self) -> dict[str, pl.DataType]:
        """It follows from the declaration alone, so no value and no shard can change it."""
        columns = self.spec.columns
        names = distinct_headers([column.header for column in columns])
        types = [type_of(column, self.spec.timezone) for column in columns]
        return dict(zip(names, types, strict=True))


class _Output(BufferedIOBase):
    """Keeps the error of a failed write. Polars replaces it, which would hide a full disk."""

    def __init__(self, file: BufferedIOBase) -> None:
        self._file = file
        self.error: Exception | None = None

    def write(self, data: Any) -> int:
        try:
            return self._file.write(data)
        except Exception as error:
            self.error = error
            raise
