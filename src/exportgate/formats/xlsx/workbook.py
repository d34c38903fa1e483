"""Rendering a shard's rows, and laying all shards' rows into sheets."""

from collections.abc import Iterable, Sequence
from io import BufferedIOBase
from itertools import chain, groupby

import polars as pl

from exportgate.errors import failures
from exportgate.formats.base import FileFormat, FileSpec
from exportgate.formats.blocks import Block
from exportgate.formats.xlsx.archive import Archive, xml_block
from exportgate.formats.xlsx.hyperlinks import SheetLinks, find_targets, links_block
from exportgate.formats.xlsx.sheet_xml import SHEET_ROWS, render_rows
from exportgate.formats.xlsx.skeleton import Layout, build_skeleton, text_width
from exportgate.formats.xlsx.stamp import LAYERS, Stamp
from exportgate.marks.heights import HEIGHT_LAYER
from exportgate.marks.rows import SHADE_BITS
from exportgate.scenes.cells import Rows, name_key

_CELL_UNITS = 32_767  # The longest text that a cell holds, in UTF-16 units.
# Encrypting a workbook takes over three times its size in memory. A zip is streamed.
_LARGEST_TO_ENCRYPT = 20 << 20


class Xlsx(FileFormat):
    name = "xlsx"
    label = "Excel (XLSX)"
    media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    file_layers = (*LAYERS, HEIGHT_LAYER)
    row_layer = "colour"
    block_cells = 110_000
    seeks = True

    def __init__(self, spec: FileSpec) -> None:
        super().__init__(spec)
        self._stamp: Stamp | None = None
        self._height_levels: bytes | None = None
        marked_column = None
        if spec.marker:
            self._stamp = Stamp(spec.marker.code, spec.marker.caption)
            self._height_levels = spec.marker.height_levels
            if spec.marker.field:
                marked_column = spec.marker.field.column
        self._layout = Layout.of(spec.columns, marked_column)
        self._columns = self._layout.columns

    def render(self, rows: Rows, first_row: int) -> list[Block]:
        """Rows that cross the end of a sheet are split, so that each block is in one sheet."""
        row_in_sheet = first_row % SHEET_ROWS
        room = SHEET_ROWS - row_in_sheet
        if rows.cells.height > room:
            rest = rows.slice(room, rows.cells.height - room)
            return self.render(rows.slice(0, room), first_row) + self.render(rest, first_row + room)
        self._refuse_long_cells(rows, first_row)
        targets = find_targets(rows.cells, self._layout, row_in_sheet, self.spec.link_base)
        xml = render_rows(rows, self._layout, first_row, self._height_levels, targets)
        block = Block.deflated(first_row, rows.cells.height, xml)
        if not targets:
            return [block]
        return [links_block(targets, first_row, row_in_sheet), block]

    def mark_bits(self, rows: Rows) -> int:
        if rows.marks is None:
            return 0
        is_marked = rows.marks.is_not_null()
        shaded_cells = 0
        for index in self._layout.shaded:
            shaded_cells += rows.cells.to_series(index).filter(is_marked).count()
        return SHADE_BITS * shaded_cells

    def widths(self, rows: Rows) -> list[int]:
        return list(rows.cells.select(text_width(pl.all()).max().fill_null(0)).row(0))

    def join(
        self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase
    ) -> None:
        skeleton = build_skeleton(
            self._layout,
            title=self.spec.title,
            created=self.spec.created_at,
            sheet_rows=_rows_per_sheet(row_count),
            widths=widths or [0] * len(self._columns),
            stamp=self._stamp,
        )
        archive = Archive(out)
        for name, content in skeleton.other_files.items():
            archive.add(name, [xml_block(content)])
        by_sheet = groupby(blocks, lambda block: block.first_row // SHEET_ROWS)
        for name, sheet in skeleton.sheets.items():
            _, of_sheet = next(by_sheet, (0, iter(())))  # An empty export has no blocks.
            links = SheetLinks()
            rows = links.rows_among(of_sheet)
            archive.add(name, chain([xml_block(sheet.head)], rows, links.tail(sheet.tail)))
            relationships = links.relationships(sheet.relationships)
            if relationships:
                archive.add(sheet.relationships_name, relationships)
        archive.close()

    def encrypt(self, plain: BufferedIOBase, size: int, password: str, out: BufferedIOBase) -> bool:
        """Use Excel's own encryption, so that Excel opens the file."""
        if size > _LARGEST_TO_ENCRYPT:
            return False
        from msoffcrypto.format.ooxml import OOXMLFile  # Most workers never need it.

        OOXMLFile(plain).encrypt(password, out)
        return True

    def _refuse_long_cells(self, rows: Rows, first_row: int) -> None:
        longest = rows.cells.select(pl.all().str.len_bytes().max().fill_null(0)).row(0)
        for values, column, most_bytes in zip(rows.cells, self._columns, longest, strict=True):
            # No character has more UTF-16 units than UTF-8 bytes.
            if most_bytes <= _CELL_UNITS:
                continue
            for index in (values.str.len_bytes() > _CELL_UNITS).arg_true():
                units = len(values[index].encode("utf-16-le")) // 2
                if units > _CELL_UNITS:
                    key = name_key(rows.keys.row(index))
                    row = first_row + index + 1
                    raise failures.CELL_TOO_LONG(row=row, key=key, column=column.header)


def _rows_per_sheet(row_count: int) -> list[int]:
    if row_count == 0:
        return [0]  # An empty export still has one sheet, with the header.
    return [min(SHEET_ROWS, row_count - first) for first in range(0, row_count, SHEET_ROWS)]
