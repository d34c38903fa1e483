"""Events and checkpoints as records, and their lines in a shipped file.

docs/audit-format.md is their specification.
"""

import hashlib
import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple, Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from exportgate.keys import Key

FORMAT_VERSION = 1
BEFORE_FIRST = "0" * 64
COPIED = ("at", "type", "trace_id", "account_id", "scene", "task_id", "sha256", "content_sha256")
"""The members that the database copies into columns, for searching."""

PublicKeys = Mapping[str, Ed25519PublicKey]

# Positions in the line that `Stored.line` writes.
_HASH_AT = slice(9, 73)
_EVENT_AT = slice(83, -2)


class Stored(NamedTuple):
    """An event as it is stored. One from a file has no columns and no seal."""

    body: bytes
    hash: str
    columns: tuple[object, ...] | None = None
    seal: str | None = None

    def members(self) -> Any:
        return json.loads(self.body)

    def line(self) -> bytes:
        return b'{"hash":"%s","event":%s}\n' % (self.hash.encode(), self.body)

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        """The event is cut out, not parsed, because its hash is of these very bytes."""
        stored = cls(line[_EVENT_AT], line[_HASH_AT].decode("latin-1"))
        if stored.line() != line:
            return cls(body=line, hash="")  # The verifier rejects it, since no hash is empty.
        return stored


def hash_of(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()


@dataclass(frozen=True)
class Checkpoint:
    """States that the event `seq` had this hash at this time. That covers all earlier events."""

    seq: int
    hash: str
    at: str
    first_bad: int | None = None
    """Set once the signer has found tampering. Every later checkpoint repeats it."""
    signatures: Mapping[str, str] = field(default_factory=dict)
    time_stamp: str | None = None
    v: int = FORMAT_VERSION

    def message(self) -> bytes:
        """The bytes that are signed and time-stamped."""
        return (
            f"exportgate checkpoint {self.v}\n"
            f"{self.seq}\n{self.hash}\n{self.at}\n{self.first_bad or ''}\n"
        ).encode()

    def signed(self, keys: Iterable[Key]) -> "Checkpoint":
        return replace(self, signatures=signatures_of(self.message(), keys))

    def is_signed_by(self, keys: PublicKeys) -> bool:
        return is_signed(self.message(), self.signatures, keys)

    def line(self) -> bytes:
        return json.dumps({"checkpoint": asdict(self)}, separators=(",", ":")).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> Self:
        """Parse a line. Raises ValueError if it is not a checkpoint."""
        try:
            found = cls(**json.loads(line)["checkpoint"])
        except (LookupError, TypeError, RecursionError):
            raise ValueError("not a checkpoint") from None
        has_valid_types = (
            isinstance(found.seq, int)
            and isinstance(found.signatures, dict)
            and isinstance(found.first_bad, int | None)
        )
        if not has_valid_types:
            raise ValueError("not a checkpoint")
        return found


def is_checkpoint(line: bytes) -> bool:
    return line.startswith(b'{"checkpoint":')


def signatures_of(message: bytes, keys: Iterable[Key]) -> dict[str, str]:
    """Sign with every key, so that an auditor's public key still works after a rotation."""
    signatures = {}
    for key in keys:
        signer = signing_key(key)
        signatures[name_of(signer.public_key())] = b64encode(signer.sign(message)).decode()
    return signatures


def is_signed(message: bytes, signatures: Mapping[str, str], keys: PublicKeys) -> bool:
    for name in signatures.keys() & keys.keys():
        try:
            keys[name].verify(b64decode(signatures[name]), message)
        except (InvalidSignature, ValueError, TypeError):
            continue
        return True
    return False


def signing_key(key: Key) -> Ed25519PrivateKey:
    return Ed25519PrivateKey.from_private_bytes(key.derive("audit checkpoint"))


def name_of(key: Ed25519PublicKey) -> str:
    return hash_of(key.public_bytes_raw())[:16]


def public_keys_of(keys: Iterable[Key]) -> dict[str, Ed25519PublicKey]:
    public_keys = [signing_key(key).public_key() for key in keys]
    return {name_of(key): key for key in public_keys}


def public_pem(keys: Iterable[Key]) -> bytes:
    encoding = serialization.Encoding.PEM
    key_format = serialization.PublicFormat.SubjectPublicKeyInfo
    public_keys = public_keys_of(keys).values()
    return b"".join(key.public_bytes(encoding, key_format) for key in public_keys)


def read_public_keys(pem: bytes) -> dict[str, Ed25519PublicKey]:
    blocks = re.findall(rb"-----BEGIN PUBLIC KEY-----.+?-----END PUBLIC KEY-----", pem, re.DOTALL)
    keys = map(serialization.load_pem_public_key, blocks)
    return {name_of(key): key for key in keys if isinstance(key, Ed25519PublicKey)}
