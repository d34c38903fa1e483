"""Every key comes from one master secret, which is never in the state database.

A keyed value reads `1.<key id>.<payload>`. After a rotation the new secret makes all values, and the old ones still
check what they made.
"""

import hmac
import os
import secrets
import tempfile
from base64 import urlsafe_b64encode
from contextlib import suppress
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from exportgate.errors import SetupError
from exportgate.settings import Settings

_VERSION = 1
_SHORTEST_SECRET = 32


class Key:
    """One master secret."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self.id = self.derive("key id")[:4].hex()
        self.prefix = f"{_VERSION}.{self.id}."

    def derive(self, purpose: str) -> bytes:
        """A 256-bit key that serves one purpose only."""
        return HKDF(
            SHA256(), 32, salt=None, info=f"exportgate/{_VERSION}/{purpose}".encode()
        ).derive(self._secret)

    def sign(self, purpose: str, message: str) -> str:
        return self.prefix + hmac.new(self.derive(purpose), message.encode(), "sha256").hexdigest()

    def fernet(self, purpose: str) -> Fernet:
        return Fernet(urlsafe_b64encode(self.derive(purpose)))


class Keys:
    def __init__(self, current: str, *old: str) -> None:
        self.all = [Key(secret) for secret in (current, *old)]
        self.current = self.all[0]

    def with_id(self, key_id: str | None) -> Key | None:
        return next((key for key in self.all if key.id == key_id), None)

    def that_made(self, value: str | None) -> Key | None:
        return next((key for key in self.all if value and value.startswith(key.prefix)), None)

    def sign(self, purpose: str, message: str) -> str:
        return self.current.sign(purpose, message)

    def verify(self, purpose: str, message: str, signature: str) -> bool:
        key = self.that_made(signature)
        return key is not None and hmac.compare_digest(
            key.sign(purpose, message).encode(), signature.encode()
        )

    def encrypt(self, purpose: str, message: str) -> str:
        # Without its padding the token needs no quotes in a cookie.
        return self.current.prefix + self.current.fernet(purpose).encrypt(
            message.encode()
        ).decode().rstrip("=")

    def decrypt(self, purpose: str, token: str) -> str | None:
        """The message, or None if none of these secrets encrypted it for this purpose."""
        if key := self.that_made(token):
            payload = token.removeprefix(key.prefix).encode()
            with suppress(InvalidToken):
                return key.fernet(purpose).decrypt(payload + b"=" * (-len(payload) % 4)).decode()
        return None


def find_keys(settings: Settings) -> Keys | None:
    """Those of the settings, or else of `master.key` in the data folder: one secret a line, the newest first."""
    path = settings.data_dir / "master.key"
    if settings.master_secret is not None:
        found = [settings.master_secret.get_secret_value()]
    elif os.access(path, os.R_OK):
        found = path.read_text().split() or [""]
    else:
        return None
    found += settings.old_master_secrets.get_secret_value().replace(",", " ").split()
    if min(map(len, found)) < _SHORTEST_SECRET:
        raise SetupError(
            f"A secret in {path} or EXPORTGATE_OLD_MASTER_SECRETS is cut short. Restore it from your backup."
        )
    return Keys(*found)


def load_keys(settings: Settings) -> Keys:
    """As `find_keys`; the first start makes the file."""
    path = settings.data_dir / "master.key"
    if settings.master_secret is None and not path.exists():
        # A link appears whole or not at all and never replaces a file, so processes that start together agree.
        draft = _draft(path, "")
        with suppress(FileExistsError):
            path.hardlink_to(draft)
        draft.unlink()
    if (keys := find_keys(settings)) is None:
        raise SetupError(f"{path} cannot be read. Run as the user that owns it.")
    return keys


def rotate(settings: Settings) -> Key:
    """Put a new secret before the others in the file."""
    path = settings.data_dir / "master.key"
    if settings.master_secret is not None:
        raise SetupError(
            "The secret is a setting. Add a new one to EXPORTGATE_OLD_MASTER_SECRETS and restart every process; "
            "then swap it with EXPORTGATE_MASTER_SECRET, and restart them again."
        )
    if find_keys(settings) is None:
        raise SetupError(f"There is no {path} to rotate. Give the service's --data-dir.")
    _draft(path, path.read_text()).replace(path)
    return load_keys(settings).current


def _draft(path: Path, older: str) -> Path:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(f"{secrets.token_urlsafe(48)}\n{older}")
        draft.flush()
        os.fsync(draft.fileno())
    return Path(draft.name)
