"""Drawing a table's rows, page after page."""

from collections.abc import Sequence
from dataclasses import dataclass

from exportgate.errors import failures
from exportgate.formats.base import FileSpec
from exportgate.formats.pdf.canvas import Canvas
from exportgate.formats.pdf.fonts import EM, Fonts
from exportgate.formats.pdf.layout import (
    BLACK,
    LINE_HEIGHT,
    MARGIN,
    RULE_GREY,
    TEXT_SIZE,
    PlacedColumn,
    TableLayout,
    row_heights,
)
from exportgate.formats.pdf.stamp import Stamp
from exportgate.formats.pdf.text import tidied, with_code_points, wrapped

MAX_LINES = 1_000_000
"""Of text, in all cells together. The pages stay in memory until the file is written."""

_TITLE_SIZE = 11.0
_TITLE_LINE_HEIGHT = 14.0
_HEADER_HEIGHT = 17.0
_BASELINE = 3.4  # Above the rule under a row.


@dataclass(slots=True)
class _Cell:
    column: PlacedColumn
    fonts: Fonts
    lines: list[str]


class Table:
    def __init__(self, canvas: Canvas, layout: TableLayout, spec: FileSpec) -> None:
        self._canvas = canvas
        self._layout = layout
        self._bottom = layout.paper.bottom
        self._stamp = Stamp(canvas, spec.marker) if spec.marker else None
        self._heights = row_heights(spec.marker.height_levels if spec.marker else None)
        self._row_count = 0
        self._line_count = 0

        title = with_code_points(spec.title, canvas.fonts)
        self._title_fonts = canvas.fonts.for_text(title)
        title_room = int((layout.paper.width - 2 * MARGIN) * EM / _TITLE_SIZE)
        self._title = wrapped(title, self._title_fonts, title_room)

        self._header = self._cells([tidied(column.header) for column in spec.columns])
        header_top = MARGIN + len(self._title) * _TITLE_LINE_HEIGHT
        self._top = header_top + _HEADER_HEIGHT + (_most_lines(self._header) - 1) * LINE_HEIGHT
        if self._top > layout.paper.height / 2:
            longest = max(spec.columns, key=lambda column: len(column.header))
            raise failures.TABLE_TOO_WIDE(column=longest.header[:80])
        self._y = self._top
        self._start_page()

    def add_row(self, values: Sequence[str | None]) -> None:
        first_line_height = self._heights[self._row_count % len(self._heights)]
        self._row_count += 1
        cells = self._cells(values)
        height = first_line_height + (_most_lines(cells) - 1) * LINE_HEIGHT
        if self._top + height > self._bottom:
            self._draw_across_pages(cells, first_line_height)
            return
        if self._y + height > self._bottom:
            self._start_page()
        self._y += height
        self._draw_at_bottom(cells)
        self._rule(RULE_GREY)

    def _cells(self, values: Sequence[str | None]) -> list[_Cell]:
        """The cells that are not blank."""
        cells = []
        for column, value in zip(self._layout.columns, values, strict=True):
            if value:
                fonts = self._canvas.fonts.for_text(value)
                lines = wrapped(value, fonts, column.room)
                cells.append(_Cell(column, fonts, lines))
                self._line_count += len(lines)
        if self._line_count > MAX_LINES:
            raise failures.TOO_MUCH_TEXT(limit=MAX_LINES)
        return cells

    def _draw_at_bottom(self, cells: Sequence[_Cell]) -> None:
        for cell in cells:
            baseline = self._y - _BASELINE - (len(cell.lines) - 1) * LINE_HEIGHT
            self._draw_lines(cell, cell.lines, baseline)

    def _draw_across_pages(self, cells: Sequence[_Cell], first_line_height: float) -> None:
        """Draw a row that is taller than a page. Its cells begin at its top, beside each other."""
        line_count = _most_lines(cells)
        drawn = 0
        while drawn < line_count:
            if self._y + first_line_height > self._bottom or drawn:
                self._start_page()
            first_bottom = self._y + first_line_height
            fitting = 1 + int((self._bottom - first_bottom) / LINE_HEIGHT)
            count = min(fitting, line_count - drawn)
            for cell in cells:
                self._draw_lines(cell, cell.lines[drawn : drawn + count], first_bottom - _BASELINE)
            drawn += count
            self._y = first_bottom + (count - 1) * LINE_HEIGHT
        self._rule(RULE_GREY)

    def _draw_lines(self, cell: _Cell, lines: Sequence[str], baseline: float) -> None:
        for line in lines:
            x = cell.column.left
            if cell.column.is_number:
                x = cell.column.right - cell.fonts.width(line) * TEXT_SIZE / EM
            self._canvas.text(x, baseline, line, cell.fonts, TEXT_SIZE)
            baseline += LINE_HEIGHT

    def _start_page(self) -> None:
        canvas = self._canvas
        canvas.add_page()
        if self._stamp:
            self._stamp.draw()
        canvas.set_grey(BLACK)
        for number, line in enumerate(self._title):
            baseline = MARGIN + _TITLE_SIZE + number * _TITLE_LINE_HEIGHT
            canvas.text(MARGIN, baseline, line, self._title_fonts, _TITLE_SIZE)
        self._y = self._top
        self._draw_at_bottom(self._header)
        self._rule(BLACK)

    def _rule(self, grey: int) -> None:
        self._canvas.rule(MARGIN, self._layout.right, self._y, grey)


def _most_lines(cells: Sequence[_Cell]) -> int:
    return max((len(cell.lines) for cell in cells), default=1)
