"""Encrypting the rows that wait in storage between two steps.

A batch holds the rows of one shard, as dispatch stored them. It is always encrypted. The rendered
blocks are encrypted only if the export's file will be.

Both use AES-GCM, with their position as associated data. Without the master secret, nobody can
read them, change them, or move them to another position, generation or task.
"""

import json
import os
from dataclasses import dataclass, replace

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from exportgate.errors import failures
from exportgate.formats.blocks import Block
from exportgate.pipeline.work import Work
from exportgate.scenes.sources.chunks import Chunk

_NONCE_BYTES = 12


@dataclass(frozen=True)
class StoredBatch:
    key: str
    first_row: int
    row_count: int


def store_batch(work: Work, number: int, first_row: int, rows: Chunk) -> StoredBatch:
    key = f"{work.folder}/read-{work.task.generation}-{number}"
    batch = StoredBatch(key=key, first_row=first_row, row_count=rows.row_count)
    nonce = os.urandom(_NONCE_BYTES)
    with work.storage.writing(batch.key, durable=False) as file:
        file.write(nonce)
        file.write(_cipher(work).encrypt(nonce, rows.lines, _batch_position(work, batch)))
    return batch


def open_batch(work: Work, batch: StoredBatch) -> Chunk:
    with work.storage.open(batch.key) as file:
        nonce = file.read(_NONCE_BYTES)
        encrypted = file.read()
    lines = _decrypt(work, nonce, encrypted, _batch_position(work, batch))
    return Chunk(lines, batch.row_count)


def encrypt_block(work: Work, block: Block) -> Block:
    """Encrypt the block if the file will be encrypted, so that no part is stored in plain."""
    if not work.plan.encrypted:
        return block
    nonce = os.urandom(_NONCE_BYTES)
    encrypted = _cipher(work).encrypt(nonce, block.data, _block_position(work, block))
    return replace(block, data=nonce + encrypted)


def decrypt_block(work: Work, block: Block) -> Block:
    """Undo `encrypt_block`."""
    if not work.plan.encrypted:
        return block
    nonce = block.data[:_NONCE_BYTES]
    encrypted = block.data[_NONCE_BYTES:]
    plain = _decrypt(work, nonce, encrypted, _block_position(work, block))
    return replace(block, data=plain)


def _decrypt(work: Work, nonce: bytes, encrypted: bytes, position: bytes) -> bytes:
    try:
        return _cipher(work).decrypt(nonce, encrypted, position)
    except (InvalidTag, ValueError):
        raise failures.PART_DAMAGED() from None


def _cipher(work: Work) -> AESGCM:
    return AESGCM(work.key.derive(f"batches/{work.task.id}"))


def _batch_position(work: Work, batch: StoredBatch) -> bytes:
    return json.dumps([1, work.task.generation, batch.first_row, batch.row_count]).encode()


def _block_position(work: Work, block: Block) -> bytes:
    return json.dumps(["block", work.task.generation, block.first_row, block.row_count]).encode()
