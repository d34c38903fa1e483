"""Reading a stored ledger. Its key comes from the state database, so it may be anything."""

import hashlib
from collections.abc import Iterator

from exportgate.marks.ledger import FINGERPRINT_BYTES
from exportgate.storage import CHUNK_BYTES, Storage, is_key


class UnusableLedgerError(Exception):
    """The ledger is gone, or was changed."""


def ledger_size(storage: Storage, key: str | None) -> int | None:
    """None if there is no such ledger."""
    return storage.size(key) if key and is_key(key) else None


def ledger_chunks(storage: Storage, key: str | None, sha256: str | None) -> Iterator[bytes]:
    """Each chunk has whole fingerprints. Rely on them only if no error follows the last one."""
    if key is None or ledger_size(storage, key) is None:
        raise UnusableLedgerError
    digest = hashlib.sha256()
    with storage.open(key) as ledger:
        while chunk := ledger.read(FINGERPRINT_BYTES * CHUNK_BYTES):
            if len(chunk) % FINGERPRINT_BYTES:
                raise UnusableLedgerError
            digest.update(chunk)
            yield chunk
    if digest.hexdigest() != sha256:
        raise UnusableLedgerError
