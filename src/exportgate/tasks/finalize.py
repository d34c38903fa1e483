"""Finalize: join the parts into the file, encrypt it if it is to be, and hash it. It is stored under a random name."""

import hashlib
import os
import secrets
from collections.abc import Iterator, Sequence
from io import BufferedIOBase

from exportgate.formats.blocks import Block, read_blocks
from exportgate.formats.encryption import encrypt
from exportgate.tasks.lifecycle import StoredFile
from exportgate.tasks.shard import Part, widest
from exportgate.tasks.work import Work


def finalize(work: Work, parts: Sequence[Part], password: str | None) -> StoredFile:
    key, name = f"{work.task.folder}/{secrets.token_hex(16)}", work.task.file_name
    row_count = sum(part.row_count for part in parts)
    with work.storage.writing(key) as file, work.storage.scratch() as scratch:
        plain = scratch if password else file
        work.format.join(_blocks(work, parts), row_count, widest(part.widths for part in parts), plain)
        size, sha256 = _measure(plain)
        content_sha256 = sha256
        if password:
            name = encrypt(plain, size, name, password, file)
            size, sha256 = _measure(file)
        return StoredFile(key, name, size, sha256, content_sha256, row_count)


def _measure(file: BufferedIOBase) -> tuple[int, str]:
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    return file.seek(0, os.SEEK_END), digest


def _blocks(work: Work, parts: Sequence[Part]) -> Iterator[Block]:
    for part in parts:
        work.check()
        with work.storage.open(part.key) as file:
            yield from read_blocks(file, part.size)
