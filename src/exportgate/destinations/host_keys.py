"""The host keys that an application pins, read from the forms in which people copy them."""

import base64
import hashlib
import re
from itertools import pairwise

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

ALGORITHMS_BY_KEY_TYPE = {
    "ssh-ed25519": ("ssh-ed25519",),
    "ecdsa-sha2-nistp256": ("ecdsa-sha2-nistp256",),
    "ecdsa-sha2-nistp384": ("ecdsa-sha2-nistp384",),
    "ecdsa-sha2-nistp521": ("ecdsa-sha2-nistp521",),
    "ssh-rsa": ("rsa-sha2-512", "rsa-sha2-256"),
}

_FINGERPRINT = re.compile(r"(?<!\S)(SHA256:[A-Za-z0-9+/]{43})=?\.?(?!\S)")
_FORMS = (
    "a line of ssh-keyscan, known_hosts or a .pub file for an Ed25519, ECDSA or RSA key, "
    "or a fingerprint that starts with SHA256:"
)


def read_pins(text: object) -> dict[str, str | None]:
    """Each key's fingerprint, with its type if the text gives it. Each line is one key.

    The `ValueError` for a wrong text never repeats it, since it may be a private key.
    """
    if not isinstance(text, str):
        raise ValueError(f"must be {_FORMS}")
    if "PRIVATE KEY" in text:
        raise ValueError("is a private key. It must be the server's public key")
    lines = [line.strip() for line in text.splitlines()]
    pins = dict(_read_line(line) for line in lines if line and not line.startswith("#"))
    if not pins:
        raise ValueError(f"must be {_FORMS}")
    return pins


def fingerprint_of(key: bytes) -> str:
    """As `ssh-keygen -l` shows it."""
    digest = base64.b64encode(hashlib.sha256(key).digest()).decode()
    return f"SHA256:{digest.rstrip('=')}"


def _read_line(line: str) -> tuple[str, str | None]:
    if line.startswith("@"):
        raise ValueError("has a line marked @revoked or @cert-authority. Give the server's own key")
    words = line.split()
    for key_type, encoded in pairwise(words):
        if key_type in ALGORITHMS_BY_KEY_TYPE and encoded.startswith("AAAA"):
            return fingerprint_of(_decoded(key_type, encoded)), key_type
    found = _FINGERPRINT.search(line)
    if not found:
        raise ValueError(f"must be {_FORMS}")
    return found[1], None


def _decoded(key_type: str, encoded: str) -> bytes:
    try:
        load_ssh_public_key(f"{key_type} {encoded}".encode())
        return base64.b64decode(encoded, validate=True)
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError("is damaged or cut short. Copy the whole line") from None
