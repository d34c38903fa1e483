"""Batches: the rows of one shard, as dispatch leaves them in the store; and the blocks of an encrypted export.

Each is encrypted with AES-GCM and bound to its place, so it cannot be read, changed or moved to another
place, read or task without the master secret.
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
    batch = StoredBatch(
        f"{work.folder}/read-{work.task.generation}-{number}", first_row, rows.row_count
    )
    nonce = os.urandom(_NONCE_BYTES)
    with work.storage.writing(batch.key, durable=False) as file:
        file.write(nonce)
        file.write(_cipher(work).encrypt(nonce, rows.lines, _place(work, batch)))
    return batch


def open_batch(work: Work, batch: StoredBatch) -> Chunk:
    with work.storage.open(batch.key) as file:
        nonce = file.read(_NONCE_BYTES)
        encrypted = file.read()
    try:
        return Chunk(_cipher(work).decrypt(nonce, encrypted, _place(work, batch)), batch.row_count)
    except (InvalidTag, ValueError):
        raise failures.PART_DAMAGED() from None


def lock_block(work: Work, block: Block) -> Block:
    """If the file is to be encrypted, its parts do not lie in the store in plain either."""
    if not work.plan.encrypted:
        return block
    nonce = os.urandom(_NONCE_BYTES)
    return replace(
        block, data=nonce + _cipher(work).encrypt(nonce, block.data, _block_place(work, block))
    )


def unlock_block(work: Work, block: Block) -> Block:
    if not work.plan.encrypted:
        return block
    nonce, encrypted = block.data[:_NONCE_BYTES], block.data[_NONCE_BYTES:]
    try:
        return replace(
            block, data=_cipher(work).decrypt(nonce, encrypted, _block_place(work, block))
        )
    except (InvalidTag, ValueError):
        raise failures.PART_DAMAGED() from None


def _block_place(work: Work, block: Block) -> bytes:
    return json.dumps(["block", work.task.generation, block.first_row, block.row_count]).encode()


def _cipher(work: Work) -> AESGCM:
    return AESGCM(work.key.derive(f"batches/{work.task.id}"))


def _place(work: Work, batch: StoredBatch) -> bytes:
    return json.dumps([1, work.task.generation, batch.first_row, batch.row_count]).encode()
