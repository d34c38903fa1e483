"""A shard: format and mark the rows of one batch, and render them into a part of the file."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from exportgate.formats import FileFormat
from exportgate.pipeline.batches import lock_block
from exportgate.pipeline.work import Work
from exportgate.scenes.cells import Rows
from exportgate.scenes.sources.chunks import Chunk, bytes_of_rows, cut_frame

# The strength of the marks is estimated from the shards that begin in the first tenth of each stretch of rows.
_SAMPLE_ROWS = 200
_STRETCH_ROWS = 250_000


@dataclass(frozen=True)
class Part:
    key: str
    size: int
    first_row: int
    row_count: int
    widths: list[int]
    fingerprints: int
    """So many of them follow the part's `size` bytes of blocks."""
    fingerprints_sha256: str
    mark_bits: float | None
    """For each row, if this shard was sampled."""


def rows_of(work: Work, batch: Chunk) -> Rows:
    shape = work.layout.shape
    return shape.show(batch.parse(shape.names), work.plan.timezone)


def render_shard(work: Work, rows: Rows, first_row: int) -> Part:
    ledger = b""
    mark_bits = None
    if work.marker:
        marks, ledger = work.marker.mark(rows.cells)
        rows = replace(rows, marks=marks)
        if first_row % _STRETCH_ROWS < _STRETCH_ROWS // 10:
            sample = rows.slice(0, _SAMPLE_ROWS)
            mark_bits = work.format.mark_bits(sample) / sample.cells.height
    key = f"{work.folder}/part"
    with work.storage.writing(key, durable=False) as part:
        for start, length in _blocks(rows, work.format):
            work.check()
            for block in work.format.render(rows.slice(start, length), first_row + start):
                lock_block(work, block).write_to(part)
        size = part.tell()
        part.write(ledger)
    return Part(
        key=key,
        size=size,
        first_row=first_row,
        row_count=rows.cells.height,
        widths=work.format.widths(rows),
        fingerprints=len(ledger) // 8,
        fingerprints_sha256=hashlib.sha256(ledger).hexdigest(),
        mark_bits=mark_bits,
    )


def widest(widths: Iterable[Sequence[int]]) -> list[int]:
    return [max(column) for column in zip_longest(*widths, fillvalue=0)]


def _blocks(rows: Rows, format_: FileFormat) -> Iterator[tuple[int, int]]:
    """The start and length of each run of rows that is rendered at once."""
    # Counting a row as at least this large also limits a block's cells.
    least = format_.block_bytes * rows.cells.width // format_.block_cells
    return cut_frame(bytes_of_rows(rows.cells).clip(lower_bound=least), format_.block_bytes)
