"""Finalize: join the parts into the file, encrypt it if the plan says so, and hash it."""

import hashlib
import os
import secrets
import statistics
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from io import BufferedIOBase
from typing import Any

from exportgate.errors import failures
from exportgate.formats.blocks import Block, read_blocks
from exportgate.formats.encryption import encrypt
from exportgate.pipeline.batches import decrypt_block
from exportgate.pipeline.shard import Part, widest
from exportgate.pipeline.work import Work
from exportgate.tasks.lifecycle import StoredFile


def finalize(work: Work, parts: Sequence[Part], row_count: int, password: str | None) -> StoredFile:
    """Store the file under a random key. `row_count` is the number of rows that dispatch read."""
    _require_all_rows(parts, row_count)
    key = f"{work.task.folder}/{secrets.token_hex(16)}"
    name = work.task.file_name
    with work.storage.writing(key) as file, work.storage.scratch() as scratch:
        plain = scratch if password else file
        size, sha256 = _join(work, parts, row_count, plain)
        content_sha256 = sha256
        if password:
            name = encrypt(work.format, plain, size=size, name=name, password=password, out=file)
            size, sha256 = _size_and_sha256(file)
    return StoredFile(
        key=key,
        name=name,
        size=size,
        sha256=sha256,
        content_sha256=content_sha256,
        row_count=row_count,
        marks=_store_marks(work, parts),
    )


def _require_all_rows(parts: Sequence[Part], row_count: int) -> None:
    """The parts must follow each other without a gap, and add up to `row_count`."""
    next_row = 0
    for part in parts:
        if part.first_row != next_row:
            raise failures.PART_DAMAGED()
        next_row += part.row_count
    if next_row != row_count:
        raise failures.PART_DAMAGED()


def _store_marks(work: Work, parts: Sequence[Part]) -> dict[str, Any] | None:
    """Store the ledger, and return the members of the task's `Marks`."""
    if work.marker is None:
        return None
    samples = [part.mark_bits for part in parts if part.mark_bits is not None]
    bits = statistics.fmean(samples) if samples else 0.0
    # Rows with an identifying value may lie in shards that were not sampled.
    unsampled = [part for part in parts if part.mark_bits is None]
    may_be_marked = work.marker.field is not None and any(part.fingerprints for part in unsampled)
    has_row_marks = bits > 0 or may_be_marked

    layers = list(work.format.file_layers)
    if has_row_marks and work.format.row_layer:
        layers.append(work.format.row_layer)
    marks: dict[str, Any] = {"key_id": work.key.id}
    if work.format.file_layers:
        marks["trace_code"] = work.marker.code
    if any(part.fingerprints for part in parts):
        marks["ledger_key"], marks["ledger_sha256"] = _store_ledger(work, parts)
        layers.append("ledger")

    field_key = None
    covered = []
    if "ledger" in layers:
        field_key = work.marker.field.key if work.marker.field else None
        covered = [field.key for field in work.marker.ledger_fields]
    marks["description"] = {
        "v": 1,
        "layers": layers,
        "field": field_key,
        "fields": covered,
        "companions": sum(len(field.companions) for field in work.marker.ledger_fields),
        "bits_per_row": round(bits, 1),
    }
    limited = [one for one in work.marker.ledger_fields if one.most_id_bits is not None]
    if covered and limited:
        marks["description"]["most_id_bits"] = {one.key: one.most_id_bits for one in limited}
    return marks


def _store_ledger(work: Work, parts: Sequence[Part]) -> tuple[str, str]:
    """Join the parts' fingerprints into the ledger. Return its storage key and its SHA-256.

    The ledger has a folder of its own, since it is kept longer than the file.
    """
    key = f"{work.task.ledger_folder}/{secrets.token_hex(16)}"
    with work.storage.writing(key) as ledger:
        for part in parts:
            with work.storage.open(part.key, part.size) as file:
                fingerprints = file.read()
            if hashlib.sha256(fingerprints).hexdigest() != part.fingerprints_sha256:
                raise failures.PART_DAMAGED()
            ledger.write(fingerprints)
        _, sha256 = _size_and_sha256(ledger)
    return key, sha256


class _HashingWriter(BufferedIOBase):
    """Writes to a file, and hashes the same bytes in another thread.

    This uses a second core, since no other step of the export can run while its file is joined.
    """

    def __init__(self, file: BufferedIOBase, thread: Executor) -> None:
        self._file = file
        self._thread = thread
        self._last_update = thread.submit(lambda: None)
        self.digest = hashlib.sha256()

    def write(self, data: Any) -> int:
        self._last_update.result()  # At most one piece waits in memory to be hashed.
        self._last_update = self._thread.submit(self.digest.update, data)
        return self._file.write(data)


def _join(
    work: Work, parts: Sequence[Part], row_count: int, file: BufferedIOBase
) -> tuple[int, str]:
    """Write the unencrypted file. Return its size and its SHA-256."""
    blocks = _blocks(work, parts)
    widths = widest(part.widths for part in parts)
    if work.format.seeks:
        # The format goes back over what it wrote, so we can hash the file only afterwards.
        work.format.join(blocks, row_count, widths, file)
        return _size_and_sha256(file)
    with ThreadPoolExecutor(1) as thread:
        writer = _HashingWriter(file, thread)
        work.format.join(blocks, row_count, widths, writer)
    return file.tell(), writer.digest.hexdigest()


def _size_and_sha256(file: BufferedIOBase) -> tuple[int, str]:
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    return file.seek(0, os.SEEK_END), digest


def _blocks(work: Work, parts: Sequence[Part]) -> Iterator[Block]:
    """The blocks of all parts, in order. A missing or misplaced block fails the task."""
    for part in parts:
        work.check()
        next_row = part.first_row
        with work.storage.open(part.key) as file:
            for block in read_blocks(file, part.size):
                if block.first_row != next_row:
                    raise failures.PART_DAMAGED()
                next_row += block.row_count
                yield decrypt_block(work, block)
        if next_row != part.first_row + part.row_count:
            raise failures.PART_DAMAGED()
