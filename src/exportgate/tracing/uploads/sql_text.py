"""Reading SQL INSERT statements, also from the middle of a dump. Each tuple is a row."""

import re
from collections.abc import Generator, Iterator
from functools import partial

from exportgate.tracing.uploads.forms import Form, read_records

_START = re.compile(
    r"""
    \b (?:INSERT|REPLACE) \s++ (?:\w++\s++){0,2} INTO \b [^;']{1,4000}? \b VALUES \s*+ (?=\()
    | ^ [ \t]*+ (?= \( (?: -?\d++ | '[^'\n]{0,200}' ) \ ?,\ ? (?: ['\d-] | NULL ) )
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_PIECE = r"""
    (?P<open> \( ) | (?P<close> \) )
    | [NE]? ' (?P<single> (?: [^'\\]++ | '' | {escape} )*+ ) '?
    | " (?P<double> (?: [^"\\]++ | "" | \\. )*+ ) "?
    | (?P<number> -?\d[\w.+-]*+ )
    | [\w$]++
"""
# MySQL escapes with a backslash. In standard SQL it is a plain character, as in 'C:\'.
_MYSQL_PIECE = re.compile(_PIECE.format(escape=r"\\."), re.VERBOSE | re.DOTALL)
_STANDARD_PIECE = re.compile(_PIECE.format(escape=r"\\'(?=\w) | \\"), re.VERBOSE | re.DOTALL)
_NEXT_TUPLE = re.compile(r"\s*+,\s*+(?=\()")
_ESCAPE = re.compile(r"\\(.)|''", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", None: "'"}


def _records(text: str, rest: list[str]) -> Iterator[list[str]]:
    position = 0
    while found := _START.search(text, position):
        rest.append(text[position : found.start()].strip(" \t\r\n,;"))
        is_mysql = "`" in found[0]
        position = yield from _tuple(text, found.end(), is_mysql)
        while following := _NEXT_TUPLE.match(text, position):
            position = yield from _tuple(text, following.end(), is_mysql)
    rest.append(text[position:].strip(" \t\r\n,;"))


def _tuple(text: str, start: int, is_mysql: bool) -> Generator[list[str], None, int]:
    """Gives the values of the tuple at `start`, and returns where it ends."""
    pattern = _MYSQL_PIECE if is_mysql else _STANDARD_PIECE
    values = []
    depth = 0
    for token in pattern.finditer(text, start):
        if token["open"]:
            depth += 1
        elif token["close"]:
            depth -= 1
        elif token["single"]:
            values.append(_unescaped(token["single"], is_mysql))
        elif token["double"] or token["number"]:
            values.append(token["double"] or token["number"])
        if depth == 0:
            yield values
            return token.end()
    yield values
    return len(text)


def _unescaped(text: str, is_mysql: bool) -> str:
    if is_mysql:
        return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), text)
    return text.replace("''", "'").replace("\\'", "'")


SQL = Form(_START, partial(read_records, _records))
