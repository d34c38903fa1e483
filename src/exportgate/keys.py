"""Every key comes from one master secret, which is never in the state database.

A signed or encrypted value reads `1.<key id>.<payload>`. After a rotation, the new secret makes all
values. The old secrets are kept to verify and decrypt the values that they made.
"""

import hmac
import os
import re
import secrets
import tempfile
from base64 import urlsafe_b64encode
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from exportgate.errors import SetupError
from exportgate.settings import Settings

_VERSION = 1
_MIN_SECRET_LENGTH = 32


class Key:
    """One master secret."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self.derive = lru_cache(maxsize=64)(self._derive)  # Checking a log derives one key often.
        self.id = self.derive("key id")[:4].hex()
        self.prefix = f"{_VERSION}.{self.id}."

    def _derive(self, purpose: str) -> bytes:
        """A 256-bit key that serves one purpose only."""
        info = f"exportgate/{_VERSION}/{purpose}".encode()
        return HKDF(SHA256(), length=32, salt=None, info=info).derive(self._secret)

    def sign(self, purpose: str, message: str) -> str:
        return self.prefix + hmac.new(self.derive(purpose), message.encode(), "sha256").hexdigest()

    def fernet(self, purpose: str) -> Fernet:
        return Fernet(urlsafe_b64encode(self.derive(purpose)))


class Keys:
    """The current master secret and the old ones."""

    def __init__(self, current: str, *old: str) -> None:
        self.all = [Key(secret) for secret in (current, *old)]
        self.current = self.all[0]

    def with_id(self, key_id: str | None) -> Key | None:
        return next((key for key in self.all if key.id == key_id), None)

    def key_for(self, value: str | None) -> Key | None:
        """Find the key that the value's prefix names. The value itself is not verified."""
        if not value:
            return None
        return next((key for key in self.all if value.startswith(key.prefix)), None)

    def is_of_unknown_key(self, value: object) -> bool:
        """Whether the value has the prefix of a key, but of none of these."""
        if not isinstance(value, str) or self.key_for(value):
            return False
        return re.match(rf"{_VERSION}\.[0-9a-f]{{8}}\.", value) is not None

    def sign(self, purpose: str, message: str) -> str:
        return self.current.sign(purpose, message)

    def verify(self, purpose: str, message: str, signature: str) -> bool:
        key = self.key_for(signature)
        if key is None:
            return False
        expected = key.sign(purpose, message)
        return hmac.compare_digest(expected.encode(), signature.encode())

    def encrypt(self, purpose: str, message: str) -> str:
        payload = self.current.fernet(purpose).encrypt(message.encode()).decode()
        # Without its padding the token needs no quotes in a cookie.
        return self.current.prefix + payload.rstrip("=")

    def decrypt(self, purpose: str, token: str) -> str | None:
        """The message, or None if none of these secrets encrypted it for this purpose."""
        key = self.key_for(token)
        if key is None:
            return None
        payload = token.removeprefix(key.prefix).encode()
        padding = b"=" * (-len(payload) % 4)
        try:
            return key.fernet(purpose).decrypt(payload + padding).decode()
        except InvalidToken:
            return None


def find_keys(settings: Settings) -> Keys | None:
    """Read the secrets from the settings, or else from `master.key` in the data folder.

    The file has one secret a line, the newest first.
    """
    path = settings.data_dir / "master.key"
    if settings.master_secret is not None:
        found = [settings.master_secret.get_secret_value()]
    elif os.access(path, os.R_OK):
        found = path.read_text().split() or [""]  # An empty file fails the length check below.
    else:
        return None
    found += settings.old_master_secrets.get_secret_value().replace(",", " ").split()
    if any(len(secret) < _MIN_SECRET_LENGTH for secret in found):
        raise SetupError(
            f"A secret in {path} or EXPORTGATE_OLD_MASTER_SECRETS is cut short. "
            "Restore it from your backup."
        )
    return Keys(*found)


def load_keys(settings: Settings) -> Keys:
    """Like `find_keys`, but create the file on the first start."""
    path = settings.data_dir / "master.key"
    if settings.master_secret is None and not path.exists():
        # Creating a hard link is atomic and never replaces a file. So processes that start at the
        # same time all end up with the same secret.
        draft = _write_draft(path, old_secrets="")
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    keys = find_keys(settings)
    if keys is None:
        raise SetupError(f"{path} cannot be read. Run as the user that owns it.")
    return keys


def rotate(settings: Settings) -> Key:
    """Put a new secret before the others in the file."""
    path = settings.data_dir / "master.key"
    if settings.master_secret is not None:
        raise SetupError(
            "The secret is a setting. "
            "Add a new one to EXPORTGATE_OLD_MASTER_SECRETS and restart every process; "
            "then swap it with EXPORTGATE_MASTER_SECRET, and restart them again."
        )
    if find_keys(settings) is None:
        raise SetupError(f"There is no {path} to rotate. Give the service's --data-dir.")
    draft = _write_draft(path, old_secrets=path.read_text())
    draft.replace(path)
    return load_keys(settings).current


def _write_draft(path: Path, old_secrets: str) -> Path:
    """Write a new secret, and then the old ones, to a private temporary file beside `path`."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(f"{secrets.token_urlsafe(48)}\n{old_secrets}")
        draft.flush()
        os.fsync(draft.fileno())
    return Path(draft.name)
