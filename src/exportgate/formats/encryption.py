"""Encrypting a finished file with a password: in its format's own way, or in an AES zip."""

import shutil
from base64 import b32encode
from io import BufferedIOBase
from pathlib import PurePath

from exportgate.formats.base import FileFormat
from exportgate.keys import Key

_LOOK_ALIKES = str.maketrans("IO", "89")


def password_of(key: Key, task_id: str) -> str:
    """100 bits, since the zip format stretches a password very little. It is derived, so it need not be stored."""
    letters = b32encode(key.derive(f"file password/{task_id}")).decode().translate(_LOOK_ALIKES)
    return "-".join(letters[start : start + 5] for start in range(0, 20, 5))


def encrypt(
    format_: FileFormat,
    plain: BufferedIOBase,
    size: int,
    name: str,
    password: str,
    out: BufferedIOBase,
) -> str:
    """Write the encrypted file, and give its name."""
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
