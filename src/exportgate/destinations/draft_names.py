"""The names of drafts in a folder: hidden, and with no part of the file's name or extension."""

import hashlib
import secrets

PROBE = "exportgate-check"
"""The file name that `check` makes its drafts for. It is never published."""


def prefix_of(file_name: str) -> str:
    """How the name of each draft of this file starts. A hash, since a name's length is limited."""
    digest = hashlib.sha256(file_name.encode()).hexdigest()
    return f".exportgate-{digest[:24]}-"


def new_name(file_name: str) -> str:
    return f"{prefix_of(file_name)}{secrets.token_hex(8)}.part"
