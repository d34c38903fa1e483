"""Small files that cost a reader much memory or time."""

import io
import struct
import zipfile
import zlib

import openpyxl

MIB = 1 << 20


def _workbook_with(name, before, pieces):
    """A workbook whose part `name` has the pieces inserted before the first `before`."""
    book = openpyxl.Workbook()
    book.active["A1"] = 1
    book.save(plain := io.BytesIO())
    changed = io.BytesIO()
    with (
        zipfile.ZipFile(plain) as original,
        zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        for part_name in original.namelist():
            content = original.read(part_name)
            if part_name != name:
                copy.writestr(part_name, content)
                continue
            start, found, end = content.partition(before)
            assert found
            with copy.open(part_name, "w") as part:
                for piece in [start, *pieces, found, end]:
                    part.write(piece)
    return changed.getvalue()


def huge_cell(mib):
    pieces = [b'<c r="B1" t="inlineStr"><is><t>', *[b"a" * MIB] * mib, b"</t></is></c>"]
    return _workbook_with("xl/worksheets/sheet1.xml", b"</row>", pieces)


def many_styles(count):
    return _workbook_with("xl/styles.xml", b"</cellXfs>", [b"<xf/>" * count])


def _deflated_zeros(mib):
    """A deflate stream, and the zeros' CRC. One block is repeated, so it is quick to make."""
    zeros = bytes(MIB)
    deflater = zlib.compressobj(wbits=-15)
    block = deflater.compress(zeros) + deflater.flush(zlib.Z_FULL_FLUSH)
    crc = 0
    for _ in range(mib):
        crc = zlib.crc32(zeros, crc)
    return block * mib + deflater.flush(), crc


def gzip_bomb(mib):
    stream, crc = _deflated_zeros(mib)
    return b"\x1f\x8b\x08" + bytes(7) + stream + struct.pack("<II", crc, mib * MIB % (1 << 32))


def zip_bomb(mib):
    stream, crc = _deflated_zeros(mib)
    name = b"rows.csv"
    sizes = struct.pack("<IIIHH", crc, len(stream), mib * MIB, len(name), 0)
    described = struct.pack("<5H", 20, 0, zipfile.ZIP_DEFLATED, 0, 33) + sizes
    member = b"PK\3\4" + described + name + stream
    directory = b"PK\1\2\x14\0" + described + bytes(14) + name
    end = b"PK\5\6" + struct.pack("<4HIIH", 0, 0, 1, 1, len(directory), len(member), 0)
    return member + directory + end


def picture_bomb(side):
    """A black PNG with one bit for each pixel."""

    def chunk(kind, data):
        checked = kind + data
        return struct.pack(">I", len(data)) + checked + struct.pack(">I", zlib.crc32(checked))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(bytes(side * (1 + (side + 7) // 8))))
    return b"\x89PNG\r\n\x1a\n" + header + pixels + chunk(b"IEND", b"")


def blank_pdf(pages, side):
    """Square pages. The side is in points."""
    import pypdfium2

    document = pypdfium2.PdfDocument.new()
    for _ in range(pages):
        document.new_page(side, side).close()
    document.save(saved := io.BytesIO())
    return saved.getvalue()
