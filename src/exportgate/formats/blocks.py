"""Blocks of rendered rows, and how they are stored in a shard's part file.

Each block follows a header with a checksum, so that a damaged part is noticed.
"""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedIOBase

from isal import isal_zlib

from exportgate.errors import failures

# first_row, row_count, plain_size, plain_crc, the length of the data, the checksum
_HEADER = struct.Struct("<QIQIQI")
_DEFLATE_LEVEL = 1
_RAW_DEFLATE = -15


@dataclass(frozen=True)
class Block:
    first_row: int
    row_count: int
    data: bytes
    plain_size: int = 0
    """With `plain_crc`, it describes the data before it was deflated. A zip file needs both."""
    plain_crc: int = 0

    @classmethod
    def deflated(cls, first_row: int, row_count: int, plain: Iterable[bytes]) -> "Block":
        """Compress the pieces into one block.

        It ends on a byte boundary and is not marked final. So consecutive blocks form one deflate
        stream.
        """
        deflater = isal_zlib.compressobj(_DEFLATE_LEVEL, wbits=_RAW_DEFLATE)
        pieces = []
        size = crc = 0
        for piece in plain:
            pieces.append(deflater.compress(piece))
            size += len(piece)
            crc = isal_zlib.crc32(piece, crc)
        pieces.append(deflater.flush(isal_zlib.Z_SYNC_FLUSH))
        return cls(first_row, row_count, b"".join(pieces), size, crc)

    def write_to(self, part: BufferedIOBase) -> None:
        fields = (self.first_row, self.row_count, self.plain_size, self.plain_crc)
        checksum = _checksum(fields, self.data)
        part.write(_HEADER.pack(*fields, len(self.data), checksum))
        part.write(self.data)


def read_blocks(part: BufferedIOBase, size: int) -> Iterator[Block]:
    """The blocks of a part that was `size` bytes long when it was written."""
    while size:
        header = part.read(_HEADER.size)
        if len(header) < _HEADER.size:
            raise failures.PART_DAMAGED()
        first_row, row_count, plain_size, plain_crc, length, checksum = _HEADER.unpack(header)
        size -= _HEADER.size + length
        if size < 0:  # Checked before the read, since a damaged length may be huge.
            raise failures.PART_DAMAGED()
        data = part.read(length)
        if _checksum((first_row, row_count, plain_size, plain_crc), data) != checksum:
            raise failures.PART_DAMAGED()
        yield Block(first_row, row_count, data, plain_size, plain_crc)


def _checksum(fields: tuple[int, ...], data: bytes) -> int:
    return isal_zlib.crc32(data, isal_zlib.crc32(repr(fields).encode()))
