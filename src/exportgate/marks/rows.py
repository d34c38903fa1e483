"""A row's watermark bits, and its fingerprint in the ledger.

The row's identifying value is hashed once, under a key for the tenant, scene and field. Half of
that hash is the fingerprint. The export's own key turns the whole hash into the row's 64 watermark
bits. That takes one AES call for a whole shard.
"""

import hashlib
import hmac
import json
from array import array
from collections.abc import Iterable

import polars as pl
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from exportgate.keys import Key

WORD_BITS = 64
SHADE_BITS = 6
SHADES = [
    f"{1 + (n >> 4):02X}{1 + (n >> 2 & 3):02X}{1 + (n & 3):02X}" for n in range(1 << SHADE_BITS)
]
"""Font colours from 010101 to 040404, which all look black."""

NEEDS_QUOTES = r'[",;\t\r\n]'
"""A CSV cell with one of these is always quoted. Some countries separate by semicolon or tab."""

_HASH_BYTES = 16
_PADDED_NUMBER = r"^0*([0-9]+?)(?:\.0*|(\.[0-9]*?[1-9])0*)?$"


def normalised(values: pl.Series) -> pl.Series:
    """Remove what a spreadsheet adds or drops: padding, full-width forms, zeros around a number.

    An empty value becomes null.
    """
    # The conditions only skip slow work that would change nothing.
    if (values.str.len_bytes() != values.str.len_chars()).any():
        values = values.str.normalize("NFKC")
    values = values.str.strip_chars()
    has_zeros = values.str.starts_with("0")
    has_point = values.str.contains(".", literal=True)
    if has_point.any():
        has_zeros |= has_point & (values.str.ends_with("0") | values.str.ends_with("."))
    positions = has_zeros.arg_true()
    if len(positions):
        without_zeros = values.gather(positions).str.replace(_PADDED_NUMBER, "${1}${2}")
        values = values.clone().scatter(positions, without_zeros)
    return values.replace("", None)


def whole_rows(cells: pl.DataFrame) -> pl.Series:
    """For rows without an identifying value: one text of all their values, in any column order."""
    columns = pl.DataFrame([normalised(column) for column in cells])
    joined = pl.concat_list(pl.all()).list.drop_nulls().list.sort().list.join("\x1f")
    return columns.select(joined).to_series().replace("", None)


def field_secret(key: Key, tenant: str | None, scene: str, field: str) -> bytes:
    return key.derive(f"fingerprint/{json.dumps([tenant or '', scene, field])}")


class Hasher:
    def __init__(self, key: Key, tenant: str | None, scene: str, field: str) -> None:
        secret = field_secret(key, tenant, scene, field)
        self._keyed = hashlib.blake2b(key=secret, digest_size=_HASH_BYTES)

    def hashes(self, values: Iterable[bytes]) -> bytes:
        """The hashes of normalised UTF-8 values, concatenated."""
        new_hash = self._keyed.copy
        digests = []
        for value in values:
            hashing = new_hash()
            hashing.update(value)
            digests.append(hashing.digest())
        return b"".join(digests)


def fingerprints(hashes: bytes) -> bytes:
    """The first 8 bytes of each 16-byte hash."""
    return array("Q", hashes)[::2].tobytes()


def marking_secret(key: Key) -> bytes:
    return key.derive("row marks")


def mark_words(secret: bytes, task_id: str, hashes: bytes) -> bytes:
    """Each row's watermark bits, as a little-endian 64-bit word."""
    export_key = hmac.digest(secret, task_id.encode(), "sha256")
    # Each hash is exactly one block, so ECB is a plain keyed function here.
    cipher = Cipher(algorithms.AES(export_key), modes.ECB())  # noqa: S305
    return fingerprints(cipher.encryptor().update(hashes))


def as_words(data: bytes) -> pl.Series:
    """Read the bytes as a series of 64-bit words."""
    if not data:
        return pl.Series(dtype=pl.UInt64)
    return pl.Series([data]).bin.reinterpret(dtype=pl.Array(pl.UInt64, len(data) // 8)).explode()
