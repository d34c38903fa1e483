"""Reading HTML and XML. The HTML parser reads both, since it allows broken and cut-off text.

It expands no declared entity, and fetches nothing.
"""

import html
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Generic, TypeVar

from exportgate.tracing.uploads.contents import Contents, RawCell, Row
from exportgate.tracing.uploads.forms import Form
from exportgate.tracing.uploads.prose import inner_values, with_inner_values

_Attributes = list[tuple[str, str | None]]
_Record = TypeVar("_Record")

_START = re.compile(
    r"""
    < (?: \?xml | !doctype | html | table | tr | td ) [\s>]
    | < ([^\W\d][\w:.-]{0,60}+) (?:\s[^<>]{0,500}+)? >
      (?: [^<]{0,500}+ </\1> | \s*+ <[^\W\d] )
    | < [^\W\d][\w:.-]{0,60}+ \s [^<>=]{1,60}+ = [^<>]{1,2000} />
    """,
    re.VERBOSE | re.IGNORECASE,
)
_HAS_LAYOUT = re.compile(
    r"<(?:[\w-]{1,20}:)?(?:html|td|tc|cell|table-cell|div|p|pre|li|br)[\s>/]", re.IGNORECASE
)
_ROW_TAGS = {"tr", "row", "table-row"}
_CELL_TAGS = {"td", "th", "tc", "cell", "table-cell"}
_LINE_TAGS = {"br", "p", "div", "li", "dt", "dd", "pre", "title", "h1", "h2", "h3", "h4", "table"}
_CODE_TAGS = {"script", "style"}
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_NOT_A_TAG = re.compile(r"<(?=!\[|[\w.+-]{1,64}@)")
_COLOUR = re.compile(r"(?<![\w-])color[:=]\s*#([0-9a-f]{6})", re.IGNORECASE)
_CHUNK = 1 << 18


class _Parser(HTMLParser, Generic[_Record]):
    def __init__(self) -> None:
        super().__init__()
        self.done: list[_Record] = []
        self.rest: list[str] = []

    def records(self, text: str) -> Iterator[_Record]:
        """Parse no more than the caller takes.

        `close` is not called: on some broken text it takes quadratic time.
        """
        for start in range(0, len(text), _CHUNK):
            self.feed(text[start : start + _CHUNK])
            yield from self.done
            self.done.clear()
        self.finish()
        yield from self.done

    def finish(self) -> None:
        """Add the records that are still open."""


class _Tables(_Parser[Row]):
    """The rows of a document's tables. Its other text goes to `rest`."""

    def __init__(self) -> None:
        super().__init__()
        self._row: Row = []
        self._cell: list[str] | None = None
        self._colour: str | None = None
        self._in_style = False

    def handle_starttag(self, tag: str, attrs: _Attributes) -> None:
        self._at_tag(tag)
        self._in_style = tag == "style"
        if tag.rpartition(":")[2] in _CELL_TAGS:
            self._cell = []
            self._colour = None
        for name, value in attrs:
            colour = _COLOUR.search(f"{name}={value}")
            if colour:
                self._colour = colour[1].upper()

    def handle_endtag(self, tag: str) -> None:
        self._at_tag(tag)
        self._in_style = False

    def handle_data(self, data: str) -> None:
        if not self._in_style:
            self._write(data)

    def finish(self) -> None:
        self._end_cell()
        inner = inner_values([cell.text for cell in self._row])
        self.done.append(self._row + [RawCell(value) for value in inner])
        self._row = []

    def _at_tag(self, tag: str) -> None:
        name = tag.rpartition(":")[2]
        if name in _ROW_TAGS or name == "table":
            self.finish()
        if name in _CELL_TAGS:
            self._end_cell()
        if name in _LINE_TAGS or name in _CODE_TAGS:
            self._write("\n")

    def _write(self, text: str) -> None:
        if self._cell is None:
            self.rest.append(text)
        else:
            self._cell.append(text)

    def _end_cell(self) -> None:
        if self._cell is not None:
            self._row.append(RawCell("".join(self._cell).strip(), colour=self._colour))
            self._cell = None


class _Records(_Parser[list[str]]):
    """The records of XML data: elements with fields inside, or with several attributes."""

    def __init__(self) -> None:
        super().__init__()
        self._open: list[_Element] = []
        self._text: list[str] = []

    def handle_starttag(self, tag: str, attrs: _Attributes) -> None:
        self._end_text()
        if self._open:
            self._open[-1].has_children = True
        values = [value for name, value in attrs if value and not name.startswith(("xml", "xsi"))]
        self._open.append(_Element(values))

    def handle_endtag(self, tag: str) -> None:
        has_text = self._end_text()
        if not self._open:
            return
        element = self._open.pop()
        is_field = not element.has_children and (has_text or len(element.values) < 2)
        if is_field and self._open:
            self._open[-1].values += element.values
        else:
            self.done.append(element.values)

    def handle_data(self, data: str) -> None:
        self._text.append(data)

    def finish(self) -> None:
        self._end_text()
        self.done += [element.values for element in self._open]

    def _end_text(self) -> bool:
        text = "".join(self._text).strip()
        self._text.clear()
        if text and self._open:
            self._open[-1].values.append(text)
        elif text:
            self.rest.append(f"{text}\n")
        return bool(text)


class _Element:
    def __init__(self, values: list[str]) -> None:
        self.values = values
        self.has_children = False


def _read(text: str, contents: Contents) -> str:
    text = _CDATA.sub(lambda found: html.escape(found[1]), text)
    text = _NOT_A_TAG.sub("&lt;", text)
    if _HAS_LAYOUT.search(text):
        tables = _Tables()
        contents.add_table(tables.records(text))
        return "".join(tables.rest)
    records = _Records()
    contents.add_values(map(with_inner_values, records.records(text)))
    return "".join(records.rest)


MARKUP = Form(_START, _read)
