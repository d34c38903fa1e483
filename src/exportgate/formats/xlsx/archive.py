"""Writing a zip file from data that is already deflated, which the standard library cannot do.

PKWARE's APPNOTE describes the records.
"""

import os
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from io import BufferedIOBase

from isal import isal_zlib

from exportgate.formats.blocks import Block

_LOCAL = struct.Struct("<4sHHHHHIIIHH")
_CENTRAL = struct.Struct("<4sHHHHHHIIIHHHHHII")
_END = struct.Struct("<4sHHHHIIH")
_END64 = struct.Struct("<4sQHHIIQQQQ")
_LOCATOR64 = struct.Struct("<4sIQI")
_SIZES64 = struct.Struct("<HHQQ")
# Reserves room for `_SIZES64` in each local header. Excel itself writes this padding field there.
_PADDING = struct.pack("<HHHH12x", 0xA220, 16, 0xA028, 12)

# The largest value of a 32-bit field. It means that the real value is in a ZIP64 record.
_TOO_BIG = 0xFFFF_FFFF
_PLAIN_VERSION = 20
_ZIP64_VERSION = 45
_DEFLATED_ON_1980_01_01 = (0, 8, 0, 0x21)  # Flags, method, time, date.
_FINAL_BLOCK = b"\x03\x00"  # An empty block that ends a deflate stream.


@dataclass(frozen=True, kw_only=True)
class _Entry:
    """One file in the archive."""

    path: bytes
    offset: int
    crc: int
    plain_size: int
    stored_size: int

    @property
    def needs_zip64(self) -> bool:
        return max(self.plain_size, self.stored_size, self.offset) >= _TOO_BIG

    @property
    def version(self) -> int:
        return _ZIP64_VERSION if self.needs_zip64 else _PLAIN_VERSION

    def local_header(self) -> bytes:
        """The header before the file's data. It has the same length with ZIP64 and without."""
        extra = _PADDING
        if self.needs_zip64:
            extra = _SIZES64.pack(1, 16, self.plain_size, self.stored_size)
        header = _LOCAL.pack(b"PK\3\4", self.version, *self._shared_fields(), len(extra))
        return header + self.path + extra

    def central_header(self) -> bytes:
        """The file's record in the directory at the end of the archive."""
        extra = b""
        offset = self.offset
        if self.needs_zip64:
            extra = struct.pack("<HHQQQ", 1, 24, self.plain_size, self.stored_size, self.offset)
            offset = _TOO_BIG
        header = _CENTRAL.pack(
            b"PK\1\2",
            self.version,  # Made by.
            self.version,  # Needed to extract.
            *self._shared_fields(),
            len(extra),
            0,  # Length of the comment.
            0,  # Disk number.
            0,  # Internal attributes.
            0,  # External attributes.
            offset,
        )
        return header + self.path + extra

    def _shared_fields(self) -> tuple[int, ...]:
        """The fields that both headers have, from the flags to the length of the name."""
        sizes = (self.stored_size, self.plain_size)
        if self.needs_zip64:
            sizes = (_TOO_BIG, _TOO_BIG)
        return (*_DEFLATED_ON_1980_01_01, self.crc, *sizes, len(self.path))


def xml_block(xml: bytes) -> Block:
    """A piece of a file that has no rows."""
    return Block.deflated(0, 0, [xml])


class Archive:
    """A zip file that is being written. It uses ZIP64 only where a size needs it."""

    def __init__(self, out: BufferedIOBase) -> None:
        self._out = out
        self._entries: list[_Entry] = []

    def add(self, name: str, blocks: Iterable[Block]) -> None:
        out = self._out
        path = name.encode("ascii")
        offset = out.tell()
        # The sizes are not known yet, so we leave room for the header and write it afterwards.
        out.write(bytes(_LOCAL.size + len(path) + len(_PADDING)))
        crc = 0
        plain_size = 0
        stored_size = len(_FINAL_BLOCK)
        for block in blocks:
            out.write(block.data)
            crc = isal_zlib.crc32_combine(crc, block.plain_crc, block.plain_size)
            plain_size += block.plain_size
            stored_size += len(block.data)
        out.write(_FINAL_BLOCK)

        entry = _Entry(
            path=path, offset=offset, crc=crc, plain_size=plain_size, stored_size=stored_size
        )
        out.seek(offset)
        out.write(entry.local_header())
        out.seek(0, os.SEEK_END)
        self._entries.append(entry)

    def close(self) -> None:
        """Write the directory and the records that end the archive."""
        out = self._out
        count = len(self._entries)
        start = out.tell()
        size = out.write(b"".join(entry.central_header() for entry in self._entries))
        if start >= _TOO_BIG:
            end64 = _END64.pack(
                b"PK\6\6", 44, _ZIP64_VERSION, _ZIP64_VERSION, 0, 0, count, count, size, start
            )
            out.write(end64)
            out.write(_LOCATOR64.pack(b"PK\6\7", 0, start + size, 1))
        out.write(_END.pack(b"PK\5\6", 0, 0, count, count, size, min(start, _TOO_BIG), 0))
