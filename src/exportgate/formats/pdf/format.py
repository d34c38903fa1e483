"""A table as a PDF.

Shards check and measure their cells. Finalize draws all pages, since the widths of the columns and
the subsets of the fonts depend on every row.
"""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from functools import cached_property
from io import BufferedIOBase

import polars as pl
from isal import isal_zlib

from exportgate.errors import failures
from exportgate.formats.base import FileFormat
from exportgate.formats.blocks import Block
from exportgate.formats.pdf.fonts import Fonts, find_fonts
from exportgate.formats.pdf.layout import Measured, lay_out
from exportgate.formats.pdf.text import can_show, is_supported, is_tidy, tidied
from exportgate.marks.heights import HEIGHT_LAYER
from exportgate.scenes.cells import Rows, name_key
from exportgate.settings import Settings

# Any shorter word fits in the narrowest column, whatever its letters.
_LONG_WORD = re.compile("[!-~]{12,}")


class Pdf(FileFormat):
    name = "pdf"
    label = "PDF"
    media_type = "application/pdf"
    file_layers = ("property", "footer", "background", HEIGHT_LAYER)
    max_rows = 50_000
    block_cells = 40_000

    @classmethod
    def require_available(cls, settings: Settings) -> None:
        find_fonts(settings.pdf_fonts)

    @classmethod
    def setup_warnings(cls, settings: Settings) -> list[str]:
        if find_fonts(settings.pdf_fonts).font_of("中"):
            return []
        return [
            "a PDF with Chinese text will fail, since no font has it. "
            "Install fonts-noto-cjk, or add such a font to EXPORTGATE_PDF_FONTS."
        ]

    def render(self, rows: Rows, first_row: int) -> list[Block]:
        columns = []
        for index, column in enumerate(self.spec.columns):
            values = self._tidied(rows.cells.to_series(index))
            self._require_showable(values, column.header, rows.keys)
            columns.append(values)
        data = isal_zlib.compress(json.dumps(columns, ensure_ascii=False).encode())
        return [Block(first_row, rows.cells.height, data)]

    def widths(self, rows: Rows) -> list[int]:
        """Two for each column: those of its longest line, and of its longest word."""
        widths: list[int] = []
        for cells in rows.cells:
            widths += self._measure(self._tidied(cells.unique()))
        return widths

    def join(
        self, blocks: Iterable[Block], row_count: int, widths: Sequence[int], out: BufferedIOBase
    ) -> None:
        layout = lay_out(self._measured_columns(widths))
        # Only now is it known that fpdf2 is installed.
        from exportgate.formats.pdf.canvas import Canvas
        from exportgate.formats.pdf.table import Table

        with closing(Canvas(layout.paper, self._fonts, self.spec.title)) as canvas:
            canvas.set_date(self.spec.created_at)
            table = Table(canvas, layout, self.spec)
            for block in blocks:
                columns = json.loads(isal_zlib.decompress(block.data))
                for values in zip(*columns, strict=True):
                    table.add_row(values)
            out.write(canvas.finish())

    def encrypt(self, plain: BufferedIOBase, size: int, password: str, out: BufferedIOBase) -> bool:
        """Use PDF's own AES-256, so that any reader asks for the password."""
        from pypdf import PdfWriter

        writer = PdfWriter(clone_from=plain)  # type: ignore[arg-type]
        writer.pdf_header = "%PDF-2.0"
        writer.encrypt(password, algorithm="AES-256")
        writer.write_stream(out)  # type: ignore[arg-type]
        return True

    @cached_property
    def _fonts(self) -> Fonts:
        return find_fonts(self.spec.pdf_fonts)

    def _tidied(self, cells: pl.Series) -> list[str]:
        values: list[str] = cells.fill_null("").to_list()
        if all(map(is_tidy, set("".join(values)))):
            return values
        return [tidied(value) for value in values]

    def _refused_characters(self, values: Sequence[str]) -> set[str]:
        characters = set("".join(values))
        return {one for one in characters if not can_show(one, self._fonts)}

    def _require_showable(self, values: Sequence[str], header: str, keys: pl.DataFrame) -> None:
        refused = self._refused_characters(values)
        if not refused:
            return
        index = next(at for at, value in enumerate(values) if not refused.isdisjoint(value))
        problem = failures.TEXT_UNSUPPORTED
        if all(map(is_supported, refused.intersection(values[index]))):
            problem = failures.GLYPH_MISSING
        raise problem(key=name_key(keys.row(index)), column=header)

    def _measure(self, values: Iterable[str]) -> tuple[int, int]:
        longest_line = longest_word = 0
        for value in values:
            fonts = self._fonts.for_text(value)
            longest_line = max(longest_line, *map(fonts.width, value.split("\n")))
            for word in _LONG_WORD.findall(value):
                longest_word = max(longest_word, fonts.width(word))
        return longest_line, longest_word

    def _measured_columns(self, widths: Sequence[int]) -> list[Measured]:
        widths = widths or [0, 0] * len(self.spec.columns)  # An empty export has none.
        columns = []
        for index, column in enumerate(self.spec.columns):
            header = tidied(column.header)
            if self._refused_characters([header]):
                raise failures.HEADER_GLYPH_MISSING(column=column.header)
            header_width, _ = self._measure([header])
            line, word = widths[2 * index : 2 * index + 2]
            columns.append(
                Measured(column=column, header=header_width, longest_line=line, longest_word=word)
            )
        return columns
