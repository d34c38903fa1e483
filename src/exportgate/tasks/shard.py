"""A shard: fetch the rows of its keys, and render them into a part of the file."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from exportgate.formats import FileFormat
from exportgate.scenes.reading import Rows, read_rows
from exportgate.tasks.dispatch import Shard, frozen_keys
from exportgate.tasks.work import Work

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Part:
    key: str
    size: int
    row_count: int
    widths: list[int]
    fingerprints: int
    """So many of them follow the part's `size` bytes of blocks."""
    fingerprints_sha256: str
    mark_bits: float


def render_shard(work: Work, shard: Shard) -> Part:
    key, row_count, mark_bits = f"{work.folder}/part", 0, 0.0
    widths: list[int] = []
    keys, ledger = frozen_keys(work, shard), bytearray()
    with work.storage.writing(key, durable=False) as part:
        for rows in read_rows(work.query, keys):
            widths = widest([widths, work.format.widths(rows)])
            if work.marker and rows.cells.height:
                marks, fingerprints = work.marker.mark(rows.cells)
                rows, ledger = replace(rows, marks=marks), ledger + fingerprints
                sample = rows.slice(0, _SAMPLE_ROWS)
                mark_bits += work.format.mark_bits(sample) / sample.cells.height * rows.cells.height
            for block in _blocks(rows, work.format):
                work.check()
                work.format.render(block, shard.first_row + row_count).write_to(part)
                row_count += block.cells.height
        size = part.tell()
        part.write(ledger)
    return Part(key, size, row_count, widths, len(ledger) // 8, hashlib.sha256(ledger).hexdigest(), mark_bits)


def widest(widths: Iterable[Sequence[int]]) -> list[int]:
    return [max(column) for column in zip_longest(*widths, fillvalue=0)]


def _blocks(rows: Rows, format_: FileFormat) -> Iterator[Rows]:
    height, width = rows.cells.shape
    by_bytes = height * format_.block_bytes // (int(rows.cells.estimated_size()) + 1)
    size = max(1, min(format_.block_cells // width, by_bytes))
    for start in range(0, height, size):
        yield rows.slice(start, size)
