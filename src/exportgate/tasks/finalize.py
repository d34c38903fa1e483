"""Finalize: join the parts into the file, under a random name, and hash it."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence

from exportgate.formats.blocks import Block, read_blocks
from exportgate.tasks.lifecycle import StoredFile
from exportgate.tasks.shard import Part, widest
from exportgate.tasks.work import Work


def finalize(work: Work, parts: Sequence[Part]) -> StoredFile:
    key = f"{work.task.folder}/{secrets.token_hex(16)}"
    row_count = sum(part.row_count for part in parts)
    with work.storage.writing(key) as file:
        work.format.join(_blocks(work, parts), row_count, widest(part.widths for part in parts), file)
        size = file.tell()
        file.seek(0)
        return StoredFile(key, size, hashlib.file_digest(file, "sha256").hexdigest(), row_count)


def _blocks(work: Work, parts: Sequence[Part]) -> Iterator[Block]:
    for part in parts:
        work.check()
        with work.storage.open(part.key) as file:
            yield from read_blocks(file, part.size)
