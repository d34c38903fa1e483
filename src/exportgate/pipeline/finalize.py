"""Finalize: join the parts into the file, encrypt it if it is to be, and hash it. It is stored under a random name."""

import hashlib
import os
import secrets
import statistics
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from io import BufferedIOBase
from typing import Any

from exportgate.errors import failures
from exportgate.formats.blocks import Block, read_blocks
from exportgate.formats.encryption import encrypt
from exportgate.pipeline.batches import unlock_block
from exportgate.pipeline.shard import Part, widest
from exportgate.pipeline.work import Work
from exportgate.tasks.lifecycle import StoredFile


def finalize(work: Work, parts: Sequence[Part], row_count: int, password: str | None) -> StoredFile:
    """`row_count` is the reader's count."""
    _require_whole(parts, row_count)
    key, name = f"{work.task.folder}/{secrets.token_hex(16)}", work.task.file_name
    with work.storage.writing(key) as file, work.storage.scratch() as scratch:
        plain = scratch if password else file
        joining = partial(
            work.format.join, _blocks(work, parts), row_count, widest(part.widths for part in parts)
        )
        size, sha256 = _written(joining, plain, work.format.seeks)
        content_sha256 = sha256
        if password:
            name = encrypt(work.format, plain, size, name, password, file)
            size, sha256 = _measure(file)
    return StoredFile(
        key=key,
        name=name,
        size=size,
        sha256=sha256,
        content_sha256=content_sha256,
        row_count=row_count,
        marks=_marks(work, parts),
    )


def _require_whole(parts: Sequence[Part], row_count: int) -> None:
    next_row = 0
    for part in parts:
        if part.first_row != next_row:
            raise failures.PART_DAMAGED()
        next_row += part.row_count
    if next_row != row_count:
        raise failures.PART_DAMAGED()


def _marks(work: Work, parts: Sequence[Part]) -> dict[str, Any] | None:
    """Store the ledger, and give the members of the task's `Marks`."""
    if work.marker is None:
        return None
    field = work.marker.field
    samples = [part.mark_bits for part in parts if part.mark_bits is not None]
    bits = statistics.fmean(samples) if samples else 0.0
    # Rows with an identifying value may lie in shards that were not sampled.
    has_row_marks = bits > 0 or any(part.fingerprints for part in parts if part.mark_bits is None)
    layers = list(work.format.file_layers)
    if has_row_marks and work.format.row_layer:
        layers.append(work.format.row_layer)
    marks: dict[str, Any] = {"key_id": work.key.id}
    if work.format.file_layers:
        marks["trace_code"] = work.marker.code
    if any(part.fingerprints for part in parts):
        marks["ledger_key"], marks["ledger_sha256"] = _store_ledger(work, parts)
        layers.append("ledger")
    marks["description"] = {
        "v": 1,
        "layers": layers,
        "field": field.key if field and "ledger" in layers else None,
        "bits_per_row": round(bits, 1),
    }
    return marks


def _store_ledger(work: Work, parts: Sequence[Part]) -> tuple[str, str]:
    """Gives its key and its SHA-256. It has a folder of its own, since it outlives the file."""
    key = f"{work.task.ledger_folder}/{secrets.token_hex(16)}"
    with work.storage.writing(key) as ledger:
        for part in parts:
            with work.storage.open(part.key, part.size) as file:
                fingerprints = file.read()
            if hashlib.sha256(fingerprints).hexdigest() != part.fingerprints_sha256:
                raise failures.PART_DAMAGED()
            ledger.write(fingerprints)
        _, sha256 = _measure(ledger)
    return key, sha256


class _Hashing(BufferedIOBase):
    """Hashes on another core what is being written, since nothing else can run while a file is joined."""

    def __init__(self, file: BufferedIOBase, thread: Executor) -> None:
        self._file = file
        self._thread = thread
        self._last = thread.submit(lambda: None)
        self.digest = hashlib.sha256()

    def write(self, data: Any) -> int:
        self._last.result()
        self._last = self._thread.submit(self.digest.update, data)
        return self._file.write(data)


def _written(
    write: Callable[[BufferedIOBase], None], file: BufferedIOBase, seeks: bool
) -> tuple[int, str]:
    if seeks:
        write(file)
        return _measure(file)
    with ThreadPoolExecutor(1) as thread:
        write(hashing := _Hashing(file, thread))
    return file.tell(), hashing.digest.hexdigest()


def _measure(file: BufferedIOBase) -> tuple[int, str]:
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    return file.seek(0, os.SEEK_END), digest


def _blocks(work: Work, parts: Sequence[Part]) -> Iterator[Block]:
    for part in parts:
        work.check()
        next_row = part.first_row
        with work.storage.open(part.key) as file:
            for block in read_blocks(file, part.size):
                if block.first_row != next_row:
                    raise failures.PART_DAMAGED()
                next_row += block.row_count
                yield unlock_block(work, block)
        if next_row != part.first_row + part.row_count:
            raise failures.PART_DAMAGED()
