"""The sizes of a table: its paper, its columns and its rows. Lengths are in points."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from exportgate.errors import failures
from exportgate.formats.pdf.fonts import EM
from exportgate.marks.heights import PERIOD, ROW_POINTS
from exportgate.scenes.cells import Column, Kind

BLACK = 0
GREY = 90
RULE_GREY = 170

MARGIN = 28.0
TEXT_SIZE = 8.5
FOOTER_SIZE = 8.0
LINE_HEIGHT = 11.0
"""What each further line adds to a row."""
PADDING = 5.0
"""On each side of a cell. Readers must take the gap between two cells for more than a space."""
ROW_SCALE = 13.0 / min(ROW_POINTS)

# A page is made wider for a value up to this width, and for a longer word, such as a link.
_ORDINARY_VALUE = 48 * EM
_LONGEST_WORD = 120 * EM
# On the largest page, a column of text may become this narrow.
_NARROWEST = 12 * EM
_MOST_SPARE_POINTS = 36.0


@dataclass(frozen=True)
class Paper:
    width: float
    height: float

    @property
    def bottom(self) -> float:
        """Where the content ends, and the footer begins."""
        return self.height - MARGIN - 10

    @property
    def footer_baseline(self) -> float:
        return self.height - MARGIN + 6


A4 = Paper(595.28, 841.89)
# A4 upright, then A4 to A0 on their side.
_PAPERS = (
    A4,
    Paper(841.89, 595.28),
    Paper(1190.55, 841.89),
    Paper(1683.78, 1190.55),
    Paper(2383.94, 1683.78),
    Paper(3370.39, 2383.94),
)


@dataclass(frozen=True, kw_only=True)
class Measured:
    """A column, with the widths of its text in thousandths of the text's size."""

    column: Column
    header: int
    longest_line: int
    longest_word: int

    @property
    def wanted(self) -> int:
        limit = max(_ORDINARY_VALUE, min(self.longest_word, _LONGEST_WORD))
        return min(max(self.header, self.longest_line, EM), limit)

    @property
    def least(self) -> int:
        """Numbers, dates and words such as ids stay whole, unless they are very long."""
        unbroken = self.longest_word if self.column.kind is Kind.TEXT else self.longest_line
        return min(self.wanted, max(_NARROWEST, min(unbroken, _ORDINARY_VALUE)))


@dataclass(frozen=True, kw_only=True)
class PlacedColumn:
    left: float
    right: float
    """With `left`, the edges of its text."""
    room: int
    """The distance between them, in thousandths of the text's size."""
    is_number: bool


@dataclass(frozen=True)
class TableLayout:
    paper: Paper
    columns: Sequence[PlacedColumn]

    @property
    def right(self) -> float:
        return self.columns[-1].right + PADDING


def lay_out(columns: Sequence[Measured]) -> TableLayout:
    """Take the smallest paper on which no ordinary value wraps, or else wrap on the largest."""
    widths = [column.wanted for column in columns]
    for paper in _PAPERS:
        if sum(map(_points, widths)) <= paper.width - 2 * MARGIN:
            return _placed(paper, columns, widths)
    return _placed(_PAPERS[-1], columns, _narrowed(columns, _PAPERS[-1].width - 2 * MARGIN))


def row_heights(levels: bytes | None) -> list[float]:
    """The heights of a period of rows of one line. Without a watermark they are all the same."""
    if levels is None:
        return [statistics.fmean(ROW_POINTS) * ROW_SCALE] * PERIOD
    return [ROW_POINTS[level] * ROW_SCALE for level in levels]


def _narrowed(columns: Sequence[Measured], room: float) -> list[int]:
    """Narrow the widest columns first, until the table fits."""
    for limit in range(_LONGEST_WORD, 0, -EM):
        widths = [max(column.least, min(column.wanted, limit)) for column in columns]
        if sum(map(_points, widths)) <= room:
            return widths
    right_edges = accumulate(_points(column.least) for column in columns)
    fitting = sum(edge <= room for edge in right_edges)
    raise failures.TABLE_TOO_WIDE(column=columns[fitting].column.header)


def _placed(paper: Paper, columns: Sequence[Measured], widths: Sequence[int]) -> TableLayout:
    spare = paper.width - 2 * MARGIN - sum(map(_points, widths))
    spare_each = min(spare / len(columns), _MOST_SPARE_POINTS)
    placed = []
    left = MARGIN + PADDING
    for measured, width in zip(columns, widths, strict=True):
        right = left + width * TEXT_SIZE / EM
        is_number = measured.column.kind is Kind.NUMBER
        placed.append(PlacedColumn(left=left, right=right, room=width, is_number=is_number))
        left = right + 2 * PADDING + spare_each
    return TableLayout(paper, placed)


def _points(width: int) -> float:
    """The width of a column whose text is this wide."""
    return width * TEXT_SIZE / EM + 2 * PADDING
