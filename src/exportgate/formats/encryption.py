"""Encrypting a finished file with a password: in its format's own way, or in an AES zip."""

import shutil
from base64 import b32encode
from io import BufferedIOBase
from pathlib import PurePath

from exportgate.formats.base import FileFormat
from exportgate.keys import Key

_LOOK_ALIKES = str.maketrans("IO", "89")


def password_of(key: Key, task_id: str) -> str:
    """Derive the password of a task's file, so that it need not be stored.

    It has 100 bits, since the zip format does very little key stretching.
    """
    secret = key.derive(f"file password/{task_id}")
    letters = b32encode(secret).decode().translate(_LOOK_ALIKES)
    return "-".join(letters[start : start + 5] for start in range(0, 20, 5))


def encrypt(
    format_: FileFormat,
    plain: BufferedIOBase,
    *,
    size: int,
    name: str,
    password: str,
    out: BufferedIOBase,
) -> str:
    """Write the encrypted file, and return its name."""
    plain.seek(0)
    if format_.encrypt(plain, size, password, out):
        return name
    import pyzipper

    with pyzipper.AESZipFile(
        out, "w", pyzipper.ZIP_DEFLATED, compresslevel=1, encryption=pyzipper.WZ_AES
    ) as archive:
        archive.setpassword(password.encode())
        with archive.open(name, "w", force_zip64=size > 1 << 30) as entry:
            shutil.copyfileobj(plain, entry, 1 << 20)
    return str(PurePath(name).with_suffix(".zip"))
