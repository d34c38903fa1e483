"""Reading a CSV file or pasted rows, with whatever separator they have now."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from exportgate.errors import problems
from exportgate.marks.rows import NEEDS_QUOTES
from exportgate.marks.trace_code import codes_in
from exportgate.tracing.leak import Cell, Leak

_SEPARATORS = ",\t;|"
_EMAIL_QUOTE = re.compile(r"^[> ]+")
_SAMPLE_LINES = 200
_needs_quotes = re.compile(NEEDS_QUOTES).search


def read_text(lines: Iterator[str]) -> Leak:
    lines = (_EMAIL_QUOTE.sub("", line) for line in lines)
    start = list(islice(lines, _SAMPLE_LINES))
    leak = Leak(codes=codes_in("".join(start)))
    separator = _guess_separator(start)
    try:
        leak.add_table(_records(chain(start, lines), separator))
    except csv.Error as error:
        raise problems.UPLOAD_UNREADABLE(why=f"CSV: {error}") from None
    return leak


def _guess_separator(lines: list[str]) -> str:
    best = max(_SEPARATORS, key=lambda separator: _separator_score(lines, separator))
    return best if _separator_score(lines, best) else " "


def _separator_score(lines: list[str], separator: str) -> int:
    """How often the separator occurs in the best set of rows that have one length.

    So a title or an empty line does not affect the score.
    """
    lengths: Counter[int] = Counter()
    with suppress(csv.Error):
        lengths.update(len(row) for row in csv.reader(lines, delimiter=separator))
    return max(((length - 1) * rows for length, rows in lengths.items()), default=0)


def _records(lines: Iterable[str], separator: str) -> Iterator[list[Cell]]:
    """Parse the lines into rows of cells.

    The csv module does not say which cells had quotes. So we keep the lines that it consumes, and
    compare each record with them.
    """
    consumed: list[str] = []

    def remembering() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line

    for record in csv.reader(remembering(), delimiter=separator):
        raw = "".join(consumed)
        consumed.clear()
        yield _cells(record, raw)


def _cells(record: list[str], raw: str) -> list[Cell]:
    cells = []
    position = 0
    for text in record:
        quoted = raw.startswith('"', position)
        position += len(text) + 1  # With the separator.
        if quoted:
            position += text.count('"') + 2  # Inner quotes are doubled, and two surround the text.
        # Only optional quotes can carry a watermark.
        if text and not _needs_quotes(text):
            cells.append(Cell(text, quoted))
        else:
            cells.append(Cell(text))
    return cells
