"""Drawing on pages with fpdf2. Lengths are in points, from the top left corner of a page."""

import gc
import io
import logging
from datetime import datetime
from typing import cast

from fpdf import FPDF
from fpdf.fonts import SubsetMap, TTFFont

from exportgate.formats.pdf.fonts import EM, Font, Fonts
from exportgate.formats.pdf.layout import BLACK, FOOTER_SIZE, GREY, MARGIN, Paper

_RULE_WIDTH = 0.4

# It logs the characters of each subset, which come from cells.
logging.getLogger("fontTools.subset").setLevel(logging.ERROR)


class Canvas:
    def __init__(self, paper: Paper, fonts: Fonts, title: str) -> None:
        self.paper = paper
        self.fonts = fonts
        self._pdf = FPDF(unit="pt", format=(paper.width, paper.height))
        self._pdf.set_auto_page_break(False)
        self._pdf.render_color_fonts = False
        self._pdf.set_line_width(_RULE_WIDTH)
        self._pdf.set_title("".join(filter(str.isprintable, title)))
        self._pdf.set_creator("exportgate")
        self._families: dict[Font, str] = {}
        self._selected: tuple[Font, float] | None = None

    def set_date(self, created_at: datetime) -> None:
        self._pdf.set_creation_date(created_at)

    def set_keywords(self, keywords: str) -> None:
        self._pdf.set_keywords(keywords)

    def add_page(self) -> None:
        self._pdf.add_page()

    def set_grey(self, level: int) -> None:
        """Set the colour of the text and the boxes that follow, from 0 for black to 255."""
        self._pdf.set_fill_color(level)
        self._pdf.set_text_color(level)

    def text(self, x: float, baseline: float, line: str, fonts: Fonts, size: float) -> None:
        previous = ""
        for font, run in fonts.runs(line):
            if previous:
                x += fonts.width(previous) * size / EM
            self._select(font, size)
            self._pdf.text(x, baseline, run)
            previous = run

    def slanted_text(self, x: float, y: float, line: str, size: float, degrees: float) -> None:
        """Draw the line with its middle at this point."""
        fonts = self.fonts.for_text(line)
        half = fonts.width(line) * size / EM / 2
        with self._pdf.rotation(degrees, x, y):
            self._forget_font()
            self.text(x - half, y, line, fonts, size)
        self._forget_font()

    def rule(self, left: float, right: float, y: float, grey: int) -> None:
        self._pdf.set_draw_color(grey)
        self._pdf.line(left, y, right, y)

    def picture(self, jpeg: bytes, *, x: float, y: float, width: float, height: float) -> None:
        self._pdf.image(io.BytesIO(jpeg), x, y, width, height)

    def finish(self) -> bytes:
        """Number the pages, now that their count is known, and give the file."""
        # If the two colours differ, fpdf2 gives each text its own, whatever its page last had.
        self._pdf.set_fill_color(BLACK)
        self._pdf.set_text_color(GREY)
        count = self._pdf.pages_count
        for number in range(1, count + 1):
            self._pdf.page = number
            self._forget_font()
            line = f"{number} / {count}"
            fonts = self.fonts.for_text(line)
            x = self.paper.width - MARGIN - fonts.width(line) * FOOTER_SIZE / EM
            self.text(x, self.paper.footer_baseline, line, fonts, FOOTER_SIZE)
        return bytes(self._pdf.output())

    def close(self) -> None:
        """Free the pages and the fonts now, so that the next file's do not come on top of them."""
        del self._pdf
        # These caches of fpdf2 belong to the class. They would keep an unfinished file's fonts.
        SubsetMap.pick.cache_clear()
        SubsetMap.get_glyph.cache_clear()
        gc.collect()

    def _select(self, font: Font, size: float) -> None:
        if self._selected == (font, size):
            return
        if font not in self._families:  # So only fonts that are used get loaded and embedded.
            family = f"font{len(self._families)}"
            self._pdf.add_font(family, fname=font.path, collection_font_number=font.number)
            # The font's stated bounds hold for its subset. Measuring them again takes seconds.
            cast(TTFFont, self._pdf.fonts[family]).ttfont.recalcBBoxes = False
            self._families[font] = family
        self._pdf.set_font(self._families[font], size=size)
        self._selected = (font, size)

    def _forget_font(self) -> None:
        """Make the next text name its font, where the page's may not be the one last selected."""
        self._selected = None
        self._pdf.current_font_is_set_on_page = False
