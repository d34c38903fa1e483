"""Rendering a shard's rows, and laying all shards' rows into sheets."""

from collections.abc import Iterable, Sequence
from io import BufferedIOBase
from itertools import chain, groupby

import polars as pl

from exportgate.errors import failures
from exportgate.formats.base import FileFormat, FileSpec
from exportgate.formats.blocks import Block
from exportgate.formats.xlsx.archive import Archive
from exportgate.formats.xlsx.sheet_xml import SHEET_ROWS, render_rows
from exportgate.formats.xlsx.skeleton import Layout, build_skeleton
from exportgate.formats.xlsx.stamp import LAYERS, Stamp
from exportgate.marks.rows import SHADE_BITS
from exportgate.scenes.cells import Rows, name_key

_CELL_UNITS = 32_767
# Encrypting a workbook takes over three times its size in memory. A zip is streamed.
_LARGEST_TO_ENCRYPT = 20 << 20


class Xlsx(FileFormat):
    name = "xlsx"
    label = "Excel (XLSX)"
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    file_layers = LAYERS
    row_layer = "colour"
    block_cells = 110_000
    seeks = True

    def __init__(self, spec: FileSpec) -> None:
        super().__init__(spec)
        marker = spec.marker
        marked_column = marker.field.column if marker and marker.field else None
        self._layout = Layout.of(spec.columns, marked_column)
        self._columns = self._layout.columns
        self._stamp = Stamp(marker.code, marker.caption) if marker else None

    def render(self, rows: Rows, first_row: int) -> list[Block]:
        """No block lies across the end of a sheet."""
        room = SHEET_ROWS - first_row % SHEET_ROWS
        if rows.cells.height > room:
            rest = rows.slice(room, rows.cells.height - room)
            return self.render(rows.slice(0, room), first_row) + self.render(rest, first_row + room)
        self._refuse_long_cells(rows, first_row)
        return [
            Block.deflated(first_row, rows.cells.height, render_rows(rows, self._layout, first_row))
        ]

    def mark_bits(self, rows: Rows) -> int:
        if rows.marks is None:
            return 0
        return SHADE_BITS * sum(
            rows.cells.to_series(index).filter(rows.marks.is_not_null()).count()
            for index in self._layout.shaded
        )

    def widths(self, rows: Rows) -> list[int]:
        # A Chinese character is one character, three bytes and two letters wide.
        width = (pl.all().str.len_chars() + pl.all().str.len_bytes()) // 2
        return list(rows.cells.select(width.max().fill_null(0)).row(0))

    def join(
        self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase
    ) -> None:
        sheet_rows = [
            min(SHEET_ROWS, row_count - first) for first in range(0, row_count, SHEET_ROWS)
        ] or [0]
        widths = widths or [0] * len(self._columns)
        skeleton = build_skeleton(
            self._layout, self.spec.title, self.spec.created_at, sheet_rows, widths, self._stamp
        )
        archive = Archive(out)
        for name, content in skeleton.other_files.items():
            archive.add(name, [_markup(content)])
        by_sheet = groupby(blocks, lambda block: block.first_row // SHEET_ROWS)
        for name, sheet in skeleton.sheets.items():
            _, rows = next(by_sheet, (0, iter(())))
            archive.add(name, chain([_markup(sheet.head)], rows, [_markup(sheet.tail)]))
        archive.close()

    def encrypt(self, plain: BufferedIOBase, size: int, password: str, out: BufferedIOBase) -> bool:
        """As Excel itself does it, so that Excel opens the file."""
        if size > _LARGEST_TO_ENCRYPT:
            return False
        from msoffcrypto.format.ooxml import OOXMLFile  # Most workers never need it.

        OOXMLFile(plain).encrypt(password, out)
        return True

    def _refuse_long_cells(self, rows: Rows, first_row: int) -> None:
        longest = rows.cells.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
        for values, column, most_bytes in zip(rows.cells, self._columns, longest, strict=True):
            # No character has more UTF-16 units than UTF-8 bytes.
            for index in (
                (values.str.len_bytes() > _CELL_UNITS).arg_true()
                if most_bytes > _CELL_UNITS
                else ()
            ):
                if len(values[index].encode("utf-16-le")) // 2 > _CELL_UNITS:
                    key = name_key(rows.keys.row(index))
                    raise failures.CELL_TOO_LONG(
                        row=first_row + index + 1, key=key, column=column.header
                    )


def _markup(xml: bytes) -> Block:
    return Block.deflated(0, 0, [xml])
