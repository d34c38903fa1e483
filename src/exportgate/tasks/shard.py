"""A shard: fetch the rows of its keys, and render them into a part of the file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from exportgate.scenes.reading import Rows, read_rows
from exportgate.tasks.dispatch import Shard, frozen_keys
from exportgate.tasks.work import Work

# Markup is many times the size of the values, so rows are rendered a block at a time.
_BLOCK_CELLS = 60_000
_BLOCK_BYTES = 2 << 20


@dataclass(frozen=True)
class Part:
    key: str
    size: int
    row_count: int
    widths: list[int]


def render_shard(work: Work, shard: Shard) -> Part:
    key, row_count = f"{work.folder}/part", 0
    widths: list[int] = []
    keys = frozen_keys(work, shard)
    with work.storage.writing(key) as part:
        for rows in read_rows(work.query, keys):
            widths = widest([widths, work.format.widths(rows)])
            for block in _blocks(rows):
                work.check()
                work.format.render(block, shard.first_row + row_count).write_to(part)
                row_count += block.cells.height
        return Part(key, part.tell(), row_count, widths)


def widest(widths: Iterable[Sequence[int]]) -> list[int]:
    return [max(column) for column in zip_longest(*widths, fillvalue=0)]


def _blocks(rows: Rows) -> Iterator[Rows]:
    height, width = rows.cells.shape
    by_bytes = height * _BLOCK_BYTES // (int(rows.cells.estimated_size()) + 1)
    size = max(1, min(_BLOCK_CELLS // width, by_bytes))
    for start in range(0, height, size):
        yield Rows(rows.keys.slice(start, size), rows.cells.slice(start, size))
