"""The watermarks of a PDF as a whole: who exported it and when, and its trace code."""

from exportgate.formats.pdf.canvas import Canvas
from exportgate.formats.pdf.fonts import EM
from exportgate.formats.pdf.layout import FOOTER_SIZE, GREY, MARGIN
from exportgate.formats.pdf.text import with_code_points
from exportgate.marks.marker import Marker

_FAINT_GREY = 232
_DEGREES = 24
_LARGEST_SIZE = 18.0
_TILE_WIDTH = 400
_TILE_HEIGHT = 270
_CODE_SIZE = 10.0
_CAPTION_LEFT = MARGIN + 150
_PAGE_NUMBER_WIDTH = 70


class Stamp:
    def __init__(self, canvas: Canvas, marker: Marker) -> None:
        self._canvas = canvas
        self._code = marker.code
        # A name that cannot be shown must not keep its owner from exporting.
        self._caption = with_code_points(marker.caption, canvas.fonts).replace("\n", " ")
        self._caption_fonts = canvas.fonts.for_text(self._caption)
        canvas.set_keywords(f"Trace {marker.code}")

    def draw(self) -> None:
        """Call it first on a page, so that the table lies over it."""
        self._draw_background()
        self._draw_footer()

    def _draw_background(self) -> None:
        canvas = self._canvas
        paper = canvas.paper
        across = max(2, round(paper.width / _TILE_WIDTH))
        down = round(paper.height / _TILE_HEIGHT)
        size = self._caption_size(_LARGEST_SIZE, room=0.95 * paper.width / across)
        canvas.set_grey(_FAINT_GREY)
        for row in range(down):
            for column in range(across):
                x = (column + 0.5) * paper.width / across
                y = (row + 0.5) * paper.height / down
                canvas.slanted_text(x, y - 12, self._caption, size, _DEGREES)
                canvas.slanted_text(x + 10, y + 12, self._code, _LARGEST_SIZE, _DEGREES)

    def _draw_footer(self) -> None:
        canvas = self._canvas
        baseline = canvas.paper.footer_baseline
        canvas.set_grey(GREY)
        trace = f"Trace {self._code}"
        canvas.text(MARGIN, baseline, trace, canvas.fonts.for_text(trace), _CODE_SIZE)
        room = canvas.paper.width - _CAPTION_LEFT - _PAGE_NUMBER_WIDTH - MARGIN
        size = self._caption_size(FOOTER_SIZE, room=room)
        canvas.text(_CAPTION_LEFT, baseline, self._caption, self._caption_fonts, size)

    def _caption_size(self, largest: float, *, room: float) -> float:
        return min(largest, room * EM / self._caption_fonts.width(self._caption))
