"""The names of drafts in a folder: hidden, and with no part of the file's name or extension."""

import hashlib
import secrets
from urllib.parse import quote

PROBE = "exportgate-check"
"""The file name that `check` makes its drafts for. It is never published."""


def prefix_of(file_name: str) -> str:
    """How the name of each draft of this file starts. A hash, since a name's length is limited."""
    digest = hashlib.sha256(file_name.encode()).hexdigest()
    return f".exportgate-{digest[:24]}-"


def new_id() -> str:
    return secrets.token_hex(8)


def name_of(file_name: str, draft_id: str) -> str:
    # The id may come back from the state database, and must not lead out of the folder.
    return f"{prefix_of(file_name)}{quote(draft_id, safe='')}.part"


def new_name(file_name: str) -> str:
    return name_of(file_name, new_id())
