"""Reading lines: a CSV file, pasted rows with whatever separator they have now, or prose.

The lines that fit a table are read as its rows, with their quotes. The others are searched for
values, which go into a second table.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from exportgate.tracing.uploads.contents import Contents, RawCell, Row
from exportgate.tracing.uploads.limits import MAX_COLUMNS, MAX_ROWS, MAX_TEXT_BYTES
from exportgate.tracing.uploads.prefixes import NO_NUMBERS, Prefixes, prefixes_of
from exportgate.tracing.uploads.prose import inner_values, values_in

_SEPARATORS = ",\t;|"
_SAMPLE_LINES = 200
_SAMPLE_LENGTH = 1 << 19
_EMPTY_ROWS = re.compile(r"\n(?:[,;|\t \r]*+\n){20,}+")
_NOT_IN_A_HEADER = re.compile(r"""[{}<>\[\]']|\)[,;]\s*$""")

csv.field_size_limit(MAX_TEXT_BYTES)


class _Layout(NamedTuple):
    """The table that the first lines make with one separator."""

    separator: str
    width: int
    """The length of the rows that have the most separators in all. So a title has no effect."""
    rows: int
    """How many rows have that length."""
    other_rows: int
    is_spaced: bool
    """Whether a space follows most separators, as in a sentence."""
    has_quotes: bool
    quotes_fit: bool
    """Whether it has quotes, and all of them are as CSV with this separator has them."""

    @property
    def score(self) -> int:
        return (self.width - 1) * self.rows

    @property
    def rank(self) -> tuple[bool, bool, int]:
        """Quotes that fit count for more than the score: a cell may hold many other separators."""
        has_columns = self.width > 1 and self.is_table
        return has_columns, has_columns and self.quotes_fit, self.score

    @property
    def is_table(self) -> bool:
        """Otherwise it is a stray separator in prose, or in a list of values."""
        if self.is_spaced:
            return False
        if self.width == 1:
            return self.has_quotes
        return self.width >= 3 or self.rows >= self.other_rows

    @property
    def is_clean(self) -> bool:
        """Whether it is surely a table, so that its rows need no second reading."""
        if not self.is_table or self.separator == " " or not 2 <= self.width <= MAX_COLUMNS:
            return False
        return self.rows >= 2 and (self.rows > self.other_rows or self.width >= 4)


class _Record(NamedTuple):
    cells: Row
    lines: list[str]
    """As they were written, with their prefixes."""
    is_doubtful: bool
    """Whether what was taken for a prefix may be part of the first cell."""


def is_clean_table(text: str) -> bool:
    return _layout_of(text)[0].is_clean


def is_quoted_csv(text: str) -> bool:
    """Whether it is a clean table with quotes, all of them as CSV has them and JSON has not."""
    layout, prefixes = _layout_of(text)
    if not layout.is_clean or not layout.has_quotes:
        return False
    # The sample may end inside its last record.
    *records, _ = _records(_sample_lines(text), layout.separator, prefixes)
    return all(_reads_back(record, layout.separator) for record in records)


def _reads_back(record: _Record, separator: str) -> bool:
    """Whether writing the cells as CSV gives the record's own text."""
    written = separator.join(map(_as_written, record.cells))
    return "".join(record.lines).rstrip("\r\n").endswith(written)


def _is_plain_csv(record: _Record, separator: str) -> bool:
    """A wrong separator cuts quoted cells apart, which leaves quotes in bare ones."""
    has_stray_quote = any('"' in cell.text for cell in record.cells if not cell.quoted)
    return not has_stray_quote and _reads_back(record, separator)


def _as_written(cell: RawCell) -> str:
    escaped = cell.text.replace('"', '""')
    return f'"{escaped}"' if cell.quoted else escaped


def starts_as_csv(text: str) -> bool:
    """Whether it is a clean table from its first line on, and that line could be its header."""
    layout, prefixes = _layout_of(text)
    if not layout.is_clean:
        return False
    first = next(_records(_sample_lines(text), layout.separator, prefixes))
    return len(first.cells) == layout.width and not _NOT_IN_A_HEADER.search(first.lines[0])


def read_lines(text: str, contents: Contents) -> None:
    layout, prefixes = _layout_of(text)
    if not layout.has_quotes:
        # Ids count up from 1 too. Only the ledger can trace these rows, and it needs their ids.
        prefixes = prefixes._replace(are_sure=False)
    # A spreadsheet may save a million empty rows. They count towards no limit, so they must go.
    lines = io.StringIO(_EMPTY_ROWS.sub("\n", text), newline="")
    if not layout.is_table:
        contents.add_values(_values_of_line(line, prefixes) for line in lines)
        return
    with_prefixes: list[Row] = []
    missed: list[list[str]] = []

    def rows() -> Iterator[Row]:
        for record in _records(lines, layout.separator, prefixes):
            if record.is_doubtful and layout.is_clean:
                whole = next(_records(record.lines, layout.separator, prefixes=None))
                with_prefixes.append(_without_needed_quotes(whole.cells, layout.separator))
            more = list(islice(_missed_values(record, layout, prefixes), MAX_ROWS))
            if len(more) == 1 and not (layout.is_clean or layout.has_quotes):
                # Without quotes the cells carry no watermark. So one row can hold both readings.
                missed.append(list(dict.fromkeys([cell.text for cell in record.cells] + more[0])))
                continue
            missed.extend(more)
            yield _without_needed_quotes(record.cells, layout.separator)

    contents.add_table(rows())
    contents.add_table(with_prefixes)
    contents.add_values(missed)


def _without_needed_quotes(cells: Row, separator: str) -> Row:
    """A cell that holds the separator must have quotes, so they say nothing of a watermark."""
    return [RawCell(cell.text) if separator in cell.text else cell for cell in cells]


def _values_of_line(line: str, prefixes: Prefixes) -> list[str]:
    """The values in a line. Those of its prefix count too, if that may be no prefix."""
    bare, is_doubtful = prefixes.strip(line)
    values = values_in(bare)
    if is_doubtful:
        values += values_in(line)
    return list(dict.fromkeys(values))


def _missed_values(record: _Record, layout: _Layout, prefixes: Prefixes) -> Iterator[list[str]]:
    """Read a record as prose, if that finds a value which is none of its cells."""
    texts = [cell.text.strip() for cell in record.cells[:MAX_COLUMNS]]
    if layout.is_clean and len(record.cells) == layout.width:
        # Without any quotes it may be chat, since Chinese has no space after a comma.
        may_be_chat = not layout.has_quotes or record.is_doubtful
        inner = inner_values(texts) if may_be_chat else []
        if inner:
            yield inner
        return
    known = set(texts)
    for line in record.lines:
        values = _values_of_line(line, prefixes)
        if not known.issuperset(values):
            yield values


def _sample_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text[:_SAMPLE_LENGTH], newline=""), _SAMPLE_LINES))


def _layout_of(text: str) -> tuple[_Layout, Prefixes]:
    lines = _sample_lines(text)
    prefixes = prefixes_of(lines)
    layout = _best_layout(lines, prefixes)
    if prefixes.are_numbered:
        # If a separator follows the numbers, they are the table's first column.
        with_numbers = _best_layout(lines, NO_NUMBERS)
        is_same_table = with_numbers.separator == layout.separator or not layout.is_clean
        # A number in quotes is no prefix. So some rows may have their full width either way.
        is_fuller = (with_numbers.width, with_numbers.rows) > (layout.width, layout.rows)
        if with_numbers.is_table and is_fuller and is_same_table:
            return with_numbers, NO_NUMBERS
    return layout, prefixes


def _best_layout(lines: list[str], prefixes: Prefixes) -> _Layout:
    layouts = [_layout(lines, separator, prefixes) for separator in _SEPARATORS]
    best = max(layouts, key=lambda layout: layout.rank)
    if best.score:
        return best
    spaced = _layout(lines, " ", prefixes)
    is_regular = spaced.rows >= 2 and spaced.rows > spaced.other_rows
    if spaced.score and spaced.has_quotes and is_regular:
        return spaced
    return best


def _layout(lines: list[str], separator: str, prefixes: Prefixes) -> _Layout:
    records = list(_records(lines, separator, prefixes))
    whole_records = records[:-1] or records  # The sample may end inside its last record.
    rows = [record.cells for record in records if record.cells]
    has_quotes = any(cell.quoted for row in rows for cell in row)
    lengths = Counter(map(len, rows))
    width = max(lengths, key=lambda length: (length - 1) * lengths[length], default=1)
    later_cells = [cell.text for row in rows for cell in row[1:] if cell.text]
    spaced = sum(text.startswith(" ") for text in later_cells)
    return _Layout(
        separator=separator,
        width=width,
        rows=lengths[width],
        other_rows=len(rows) - lengths[width],
        is_spaced=2 * spaced > len(later_cells),
        has_quotes=has_quotes,
        quotes_fit=has_quotes and all(_is_plain_csv(one, separator) for one in whole_records),
    )


def _records(lines: Iterable[str], separator: str, prefixes: Prefixes | None) -> Iterator[_Record]:
    """Parse the lines into rows of cells.

    The csv module does not say which cells had quotes. So we keep the lines that it consumes, and
    compare each record with them.
    """
    written: list[str] = []
    consumed: list[str] = []
    doubts: list[bool] = []

    def remembering() -> Iterator[str]:
        for line in lines:
            bare, is_doubtful = line, False
            # The later lines of a cell have a prefix only if its first line had one.
            if prefixes and (not written or written[0] != consumed[0]):
                bare, is_doubtful = prefixes.strip(line)
            written.append(line)
            consumed.append(bare)
            doubts.append(is_doubtful)
            yield bare

    for texts in csv.reader(remembering(), delimiter=separator):
        yield _Record(_cells(texts, "".join(consumed)), written.copy(), doubts[0])
        written.clear()
        consumed.clear()
        doubts.clear()


def _cells(texts: list[str], raw: str) -> Row:
    cells = []
    position = 0
    for text in texts[: MAX_COLUMNS + 1]:
        quoted = raw.startswith('"', position)
        position += len(text) + 1  # With the separator.
        if quoted:
            position += text.count('"') + 2  # Inner quotes are doubled, and two surround the text.
        cells.append(RawCell(text, quoted))
    return cells
