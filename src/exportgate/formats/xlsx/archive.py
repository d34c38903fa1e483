"""A zip file of data that is deflated already, which the standard library cannot write. See PKWARE's APPNOTE."""

import os
import struct
from collections.abc import Iterable
from io import BufferedIOBase

from isal import isal_zlib

from exportgate.formats.blocks import Block

_LOCAL = struct.Struct("<4sHHHHHIIIHH")
_CENTRAL = struct.Struct("<4sHHHHHHIIIHHHHHII")
_END = struct.Struct("<4sHHHHIIH")
_END64 = struct.Struct("<4sQHHIIQQQQ")
_LOCATOR64 = struct.Struct("<4sIQI")
_SIZES64 = struct.Struct("<HHQQ")
# Room in each local header for `_SIZES64`, in the form of the padding field that Excel itself writes there.
_PADDING = struct.pack("<HHHH12x", 0xA220, 16, 0xA028, 12)

_TOO_BIG = 0xFFFF_FFFF
_PLAIN_VERSION, _ZIP64_VERSION = 20, 45
_DEFLATED_ON_1980_01_01 = (0, 8, 0, 0x21)
_FINAL_BLOCK = b"\x03\x00"


class Archive:
    """Sizes go into each entry's header afterwards, and ZIP64 appears only where a size needs it."""

    def __init__(self, out: BufferedIOBase) -> None:
        self._out = out
        self._directory: list[bytes] = []

    def add(self, name: str, blocks: Iterable[Block]) -> None:
        out, path, offset = self._out, name.encode("ascii"), self._out.tell()
        out.write(bytes(_LOCAL.size + len(path) + len(_PADDING)))
        crc, size, stored = 0, 0, len(_FINAL_BLOCK)
        for block in blocks:
            out.write(block.data)
            crc = isal_zlib.crc32_combine(crc, block.plain_crc, block.plain_size)
            size += block.plain_size
            stored += len(block.data)
        out.write(_FINAL_BLOCK)

        large = max(size, stored, offset) >= _TOO_BIG
        version = _ZIP64_VERSION if large else _PLAIN_VERSION
        facts = (
            *_DEFLATED_ON_1980_01_01,
            crc,
            *((_TOO_BIG, _TOO_BIG) if large else (stored, size)),
            len(path),
        )
        extra = _SIZES64.pack(1, 16, size, stored) if large else _PADDING
        out.seek(offset)
        out.write(_LOCAL.pack(b"PK\3\4", version, *facts, len(extra)) + path + extra)
        out.seek(0, os.SEEK_END)

        extra = struct.pack("<HHQQQ", 1, 24, size, stored, offset) if large else b""
        entry = _CENTRAL.pack(
            b"PK\1\2",
            version,
            version,
            *facts,
            len(extra),
            0,
            0,
            0,
            0,
            _TOO_BIG if large else offset,
        )
        self._directory.append(entry + path + extra)

    def close(self) -> None:
        out, count, start = self._out, len(self._directory), self._out.tell()
        size = out.write(b"".join(self._directory))
        if start >= _TOO_BIG:
            out.write(
                _END64.pack(
                    b"PK\6\6", 44, _ZIP64_VERSION, _ZIP64_VERSION, 0, 0, count, count, size, start
                )
            )
            out.write(_LOCATOR64.pack(b"PK\6\7", 0, start + size, 1))
        out.write(_END.pack(b"PK\5\6", 0, 0, count, count, size, min(start, _TOO_BIG), 0))
