"""Every key comes from one master secret, which is never in the state database.

A keyed value reads `1.<key id>.<payload>`: its version and key id say how to check it after either has changed.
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


class Keys:
    def __init__(self, master_secret: str) -> None:
        self._master = master_secret.encode()
        self.id = self.derive("key id")[:4].hex()
        self._prefix = f"{_VERSION}.{self.id}."

    def derive(self, purpose: str) -> bytes:
        """A 256-bit key that serves one purpose only."""
        return HKDF(SHA256(), 32, salt=None, info=f"exportgate/{_VERSION}/{purpose}".encode()).derive(self._master)

    def sign(self, purpose: str, message: str) -> str:
        return self._prefix + hmac.new(self.derive(purpose), message.encode(), "sha256").hexdigest()

    def verify(self, purpose: str, message: str, signature: str) -> bool:
        return hmac.compare_digest(self.sign(purpose, message).encode(), signature.encode())

    def encrypt(self, purpose: str, message: str) -> str:
        # Without its padding the token needs no quotes in a cookie.
        return self._prefix + self._fernet(purpose).encrypt(message.encode()).decode().rstrip("=")

    def decrypt(self, purpose: str, token: str) -> str | None:
        """The message, or None if this master secret did not encrypt it for this purpose."""
        payload = token.removeprefix(self._prefix).encode()
        try:
            return self._fernet(purpose).decrypt(payload + b"=" * (-len(payload) % 4)).decode()
        except InvalidToken:
            return None

    def _fernet(self, purpose: str) -> Fernet:
        return Fernet(urlsafe_b64encode(self.derive(purpose)))


def load_keys(settings: Settings) -> Keys:
    """Use the setting, or else the file `master.key` in the data folder, which the first start makes."""
    if settings.master_secret is not None:
        return Keys(settings.master_secret.get_secret_value())
    path = settings.data_dir / "master.key"
    if not path.exists():
        _create_secret(path)
    secret = path.read_text().strip()
    if len(secret) < 32:
        raise SetupError(f"{path} holds fewer than 32 characters. Restore it from your backup.")
    return Keys(secret)


def _create_secret(path: Path) -> None:
    # A link appears whole or not at all and never replaces a file, so processes that start together agree.
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(secrets.token_urlsafe(48) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        path.hardlink_to(draft.name)
