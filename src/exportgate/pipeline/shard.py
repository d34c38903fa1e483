"""A shard: format and mark the rows of one batch, and render them into a part of the file."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from exportgate.formats import FileFormat
from exportgate.marks.ledger import FINGERPRINT_BYTES
from exportgate.pipeline.batches import encrypt_block
from exportgate.pipeline.work import Work
from exportgate.scenes.cells import Rows
from exportgate.scenes.sources.chunks import Chunk, bytes_of_rows, cut_frame

# The strength of the watermarks is estimated from a sample. A shard is sampled if it begins in the
# first tenth of a period. Then its first rows are measured.
_SAMPLE_PERIOD_ROWS = 250_000
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Part:
    """Describes what a shard stored: its rendered blocks, then its entries for the ledger."""

    key: str
    size: int
    first_row: int
    row_count: int
    widths: list[int]
    fingerprints: int
    """How many ledger entries follow the `size` bytes of blocks."""
    fingerprints_sha256: str
    mark_bits: float | None
    """The bits of watermark in an average row. None if this shard was not sampled."""


def rows_of(work: Work, batch: Chunk) -> Rows:
    """Parse a batch, and turn its values into the texts that the file shows."""
    shape = work.layout.shape
    raw = batch.parse(shape.names)
    rows = shape.show(raw, work.plan.timezone)
    if work.format.is_typed:
        return shape.with_cells_for_programs(rows, raw)
    return rows


def render_shard(work: Work, rows: Rows, first_row: int) -> Part:
    ledger = b""
    mark_bits = None
    if work.marker:
        marks, ledger = work.marker.mark(rows.cells)
        rows = replace(rows, marks=marks)
        mark_bits = _sample_mark_bits(work.format, rows, first_row)
    key = f"{work.folder}/part"
    with work.storage.writing(key, durable=False) as part:
        for start, length in _block_ranges(rows, work.format):
            work.check()
            for block in work.format.render(rows.slice(start, length), first_row + start):
                encrypt_block(work, block).write_to(part)
        size = part.tell()
        part.write(ledger)
    return Part(
        key=key,
        size=size,
        first_row=first_row,
        row_count=rows.cells.height,
        widths=work.format.widths(rows),
        fingerprints=len(ledger) // FINGERPRINT_BYTES,
        fingerprints_sha256=hashlib.sha256(ledger).hexdigest(),
        mark_bits=mark_bits,
    )


def widest(widths: Iterable[Sequence[int]]) -> list[int]:
    """The largest width of each column, over all parts."""
    return [max(column) for column in zip_longest(*widths, fillvalue=0)]


def _sample_mark_bits(format_: FileFormat, rows: Rows, first_row: int) -> float | None:
    if first_row % _SAMPLE_PERIOD_ROWS >= _SAMPLE_PERIOD_ROWS // 10:
        return None
    sample = rows.slice(0, _SAMPLE_ROWS)
    return format_.mark_bits(sample) / sample.cells.height


def _block_ranges(rows: Rows, format_: FileFormat) -> Iterator[tuple[int, int]]:
    """The start and length of each run of rows that is rendered at once."""
    # Counting a row as at least this large also limits a block's cells.
    min_row_bytes = format_.block_bytes * rows.cells.width // format_.block_cells
    row_bytes = bytes_of_rows(rows.cells).clip(lower_bound=min_row_bytes)
    return cut_frame(row_bytes, format_.block_bytes)
