"""Locking a finished file with a password: a workbook so that Excel opens it, anything else in an AES zip."""

import shutil
from base64 import b32encode
from io import BufferedIOBase
from pathlib import PurePath

from exportgate.keys import Key

# Encrypting a workbook takes over three times its size in memory. A zip is streamed.
_LARGEST_WORKBOOK = 20 << 20
_LOOK_ALIKES = str.maketrans("IO", "89")


def password_of(key: Key, task_id: str) -> str:
    """100 bits, since the zip format stretches a password very little. It is derived, so it need not be stored."""
    letters = b32encode(key.derive(f"file password/{task_id}")).decode().translate(_LOOK_ALIKES)
    return "-".join(letters[start : start + 5] for start in range(0, 20, 5))


def encrypt(plain: BufferedIOBase, size: int, name: str, password: str, out: BufferedIOBase) -> str:
    """Write the encrypted file, and give its name."""
    plain.seek(0)
    if name.endswith(".xlsx") and size <= _LARGEST_WORKBOOK:
        from msoffcrypto.format.ooxml import OOXMLFile  # Most workers never need it.

        OOXMLFile(plain).encrypt(password, out)
        return name
    import pyzipper

    with pyzipper.AESZipFile(
        out, "w", pyzipper.ZIP_DEFLATED, compresslevel=1, encryption=pyzipper.WZ_AES
    ) as archive:
        archive.setpassword(password.encode())
        with archive.open(name, "w", force_zip64=size > 1 << 30) as entry:
            shutil.copyfileobj(plain, entry, 1 << 20)
    return str(PurePath(name).with_suffix(".zip"))
