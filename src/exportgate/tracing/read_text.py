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
_LINES_TO_JUDGE_BY = 200
_needs_quotes = re.compile(NEEDS_QUOTES).search


def read_text(lines: Iterator[str]) -> Leak:
    lines = (_EMAIL_QUOTE.sub("", line) for line in lines)
    start = list(islice(lines, _LINES_TO_JUDGE_BY))
    leak = Leak(codes=codes_in("".join(start)))
    separator = max(_SEPARATORS, key=lambda separator: _fit(start, separator))
    separator = separator if _fit(start, separator) else " "
    try:
        leak.add_table(_records(chain(start, lines), separator))
    except csv.Error as error:
        raise problems.UPLOAD_UNREADABLE(why=f"CSV: {error}") from None
    return leak


def _fit(lines: list[str], separator: str) -> int:
    """How many cells the separator makes in rows of the commonest length. A title or an empty line does not sway it."""
    lengths: Counter[int] = Counter()
    with suppress(csv.Error):
        lengths.update(len(row) for row in csv.reader(lines, delimiter=separator))
    return max(((length - 1) * rows for length, rows in lengths.items()), default=0)


def _records(lines: Iterable[str], separator: str) -> Iterator[list[Cell]]:
    """The csv module does not say which cells had quotes, so each record is laid over the text that it came from."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    for record in csv.reader(noted(), delimiter=separator):
        raw, place, cells = "".join(taken), 0, []
        taken.clear()
        for text in record:
            quoted = raw.startswith('"', place)
            place += len(text) + 1 + (text.count('"') + 2 if quoted else 0)
            cells.append(Cell(text, quoted if text and not _needs_quotes(text) else None))
        yield cells
