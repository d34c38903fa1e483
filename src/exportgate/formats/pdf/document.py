"""A short document, such as the answer to an inquiry for a case file."""

import io
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from exportgate.formats.pdf.fonts import EM, Fonts, find_fonts
from exportgate.formats.pdf.layout import A4, BLACK, GREY, MARGIN, RULE_GREY
from exportgate.formats.pdf.text import with_code_points, wrapped
from exportgate.settings import Settings

if TYPE_CHECKING:
    from exportgate.formats.pdf.canvas import Canvas

Section = tuple[str, Sequence[tuple[str, str]]]
"""A heading, and the label and the text of each of its entries."""

_LEFT = MARGIN + 14
_RIGHT = A4.width - _LEFT
_TOP = MARGIN + 14
_TEXT_LEFT = _LEFT + 120
_GAP = 10.0
_TITLE_SIZE = 16.0
_HEADING_SIZE = 12.0
_TEXT_SIZE = 9.5
_LEADING = 1.45
_POINTS_PER_PIXEL = 0.75


def write_document(
    title: str, sections: Sequence[Section], *, settings: Settings, pictures: Sequence[bytes] = ()
) -> bytes:
    """Write the sections on A4, and then the pictures, which are JPEG files.

    A character that cannot be shown becomes its code point, such as [U+20BB7]. Without the
    libraries or a font, it raises `format_unavailable`.
    """
    fonts = find_fonts(settings.pdf_fonts)
    # Only now is it known that fpdf2 is installed.
    from exportgate.formats.pdf.canvas import Canvas

    with closing(Canvas(A4, fonts, title)) as canvas:
        document = _Document(canvas)
        document.add_heading(title, _TITLE_SIZE)
        for heading, entries in sections:
            document.add_section(heading, entries)
        for jpeg in pictures:
            document.add_picture(jpeg)
        return canvas.finish()


@dataclass(frozen=True)
class _Line:
    text: str
    fonts: Fonts


class _Document:
    def __init__(self, canvas: "Canvas") -> None:
        self._canvas = canvas
        self._y = _TOP
        canvas.add_page()

    def add_heading(self, heading: str, size: float) -> None:
        for line in self._lines(heading, size, _RIGHT - _LEFT):
            self._next_line(size)
            self._draw(_LEFT, line, size, BLACK)

    def add_section(self, heading: str, entries: Sequence[tuple[str, str]]) -> None:
        self._y += _GAP
        # A section stays on one page, unless it takes over half of one.
        lines = sum(len(self._lines(text, _TEXT_SIZE, _RIGHT - _TEXT_LEFT)) for _, text in entries)
        height = 3 * _HEADING_SIZE * _LEADING + lines * (_TEXT_SIZE * _LEADING + _GAP / 4)
        self._make_room(min(height, (A4.bottom - _TOP) / 2))
        self.add_heading(heading, _HEADING_SIZE)
        self._y += _GAP / 2
        self._canvas.rule(_LEFT, _RIGHT, self._y, RULE_GREY)
        for label, text in entries:
            self._add_entry(label, text)

    def add_picture(self, jpeg: bytes) -> None:
        """A picture is made smaller to fit a page, but never larger."""
        from PIL import Image

        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            width, height = picture.size
        scale = min(_POINTS_PER_PIXEL, (_RIGHT - _LEFT) / width, (A4.bottom - _TOP) / height)
        self._y += 2 * _GAP
        self._make_room(height * scale)
        self._canvas.picture(jpeg, x=_LEFT, y=self._y, width=width * scale, height=height * scale)
        self._y += height * scale

    def _add_entry(self, label: str, text: str) -> None:
        label_lines = self._lines(label, _TEXT_SIZE, _TEXT_LEFT - _GAP - _LEFT)
        text_lines = self._lines(text, _TEXT_SIZE, _RIGHT - _TEXT_LEFT)
        self._y += _GAP / 4
        for label_line, text_line in zip_longest(label_lines, text_lines):
            self._next_line(_TEXT_SIZE)
            if label_line:
                self._draw(_LEFT, label_line, _TEXT_SIZE, GREY)
            if text_line:
                self._draw(_TEXT_LEFT, text_line, _TEXT_SIZE, BLACK)

    def _lines(self, text: str, size: float, width: float) -> list[_Line]:
        text = with_code_points(text, self._canvas.fonts)
        fonts = self._canvas.fonts.for_text(text)
        return [_Line(line, fonts) for line in wrapped(text, fonts, int(width * EM / size))]

    def _next_line(self, size: float) -> None:
        self._make_room(size * _LEADING)
        self._y += size * _LEADING

    def _make_room(self, height: float) -> None:
        if self._y + height > A4.bottom:
            self._canvas.add_page()
            self._y = _TOP

    def _draw(self, x: float, line: _Line, size: float, grey: int) -> None:
        self._canvas.set_grey(grey)
        self._canvas.text(x, self._y, line.text, line.fonts, size)
