"""Reading Markdown tables, and the boxed tables that database clients print."""

import re
from collections.abc import Iterator
from functools import partial

from exportgate.tracing.uploads.forms import Form, read_records

# A line between two bars, or the rule under a header. A CSV with bars has no spaces beside them.
_START = re.compile(
    r"^[ \t]*+(?:[|│] [^\n]*[|│][ \t\r]*+$|\|?[ :]*+-{3,}+[ :]*+[|+][-:|+ ]*+\r?$)", re.MULTILINE
)
_BAR = re.compile(r"(?<!\\)[|│]")
_RULE = re.compile(r"[-:|+=\s│─┼├┤┌┐└┘┬┴]*")
_LINK = re.compile(r"\[([^\[\]]*+)\]\([^()]*+\)")
_ESCAPE = re.compile(r"\\([|*_`\\])")


def _records(text: str, rest: list[str]) -> Iterator[list[str]]:
    for line in text.splitlines():
        if _RULE.fullmatch(line):
            continue
        cells = _BAR.split(line)
        if len(cells) == 1:
            rest.append(line)
        else:
            yield list(filter(None, map(_plain, cells)))


def _plain(cell: str) -> str:
    text = _LINK.sub(r"\1", cell.strip())
    for emphasis in ("**", "`"):
        if text.startswith(emphasis) and text.endswith(emphasis):
            text = text.removeprefix(emphasis).removesuffix(emphasis)
    return _ESCAPE.sub(r"\1", text)


MARKDOWN = Form(_START, partial(read_records, _records))
