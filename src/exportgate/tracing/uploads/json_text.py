"""Reading JSON and JSON Lines. Each record is a row.

A leak is often cut off, broken, or printed by Python with single quotes. A strict parser would give
nothing of it, so the text is read token by token. Numbers stay text, and keep their digits.
"""

import json
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from functools import partial

from exportgate.tracing.uploads.forms import Form, read_records
from exportgate.tracing.uploads.limits import MAX_COLUMNS

_START = re.compile(
    r"""
    \{ \s*+ (?: "[^"\n]{1,100}" | '[^'\n]{1,100}' ) \s*+ :
    | ^ [ \t]*+ \[ \s*+ (?: \[ \s*+ )? (?: ["'] | -?\d++ (?:\.\d++)? \s*+ , (?!\ \d\d?:\d\d) )
    """,
    re.VERBOSE | re.MULTILINE,
)
_TOKEN = re.compile(
    r"""
    (?P<open> [{\[] ) | (?P<close> [}\]] )
    | (?: "(?P<double> (?:[^"\\\r\n]++|\\.)*+ )"?
        | '(?P<single> (?:[^'\\\r\n]++|\\.)*+ )'?
        | (?P<bare> [^\s,:{}\[\]"']++ )
      ) (?P<colon> [ \t]*+ : )?
    """,
    re.VERBOSE,
)
_NO_VALUES = {"null", "true", "false", "None", "True", "False"}
# In {"13800000001": {...}} the key is the record's id.
_KEY_IS_VALUE = re.compile(r"\d{4}|@\w+\.")
_MAX_DEPTH = 100


@dataclass
class _Container:
    """An object or an array that is still open."""

    is_member: bool
    """Whether it is an object under a name. Its values then belong to the record around it."""
    values: list[str] = field(default_factory=list)


def _records(text: str, rest: list[str]) -> Iterator[list[str]]:
    position = 0
    while found := _START.search(text, position):
        rest.append(text[position : found.start()].strip(" \t\r\n,[]"))
        position = yield from _records_of_value(text, found.start())
    rest.append(text[position:].strip(" \t\r\n,[]"))


def _records_of_value(text: str, start: int) -> Generator[list[str], None, int]:
    """The records of the object or array at `start`. Returns where it ends."""
    stack: list[_Container] = []
    key = ""
    for token in _TOKEN.finditer(text, start):
        if token["open"]:
            if len(stack) == _MAX_DEPTH:  # Many records have lost their ends.
                yield stack.pop(0).values
            # In JSON Lines, a line that was cut off after a key must not take the next record.
            starts_line = text[token.start() - 1] == "\n"
            stack.append(_opened(token["open"], "" if starts_line else key))
        elif token["close"]:
            closed = stack.pop()
            if closed.is_member and stack and stack[-1].values:
                stack[-1].values += closed.values
            else:
                yield closed.values
            if not stack:
                return token.end()
        elif token["colon"]:
            key = _text_of(token)
            continue
        elif token["bare"] not in _NO_VALUES:
            if _KEY_IS_VALUE.search(key):
                stack[-1].values.append(key)
            stack[-1].values.append(_text_of(token))
        key = ""
        if len(stack[-1].values) >= MAX_COLUMNS:
            yield stack[-1].values
            stack[-1].values = []
    for unclosed in stack:
        yield unclosed.values
    return len(text)


def _opened(bracket: str, key: str) -> _Container:
    if _KEY_IS_VALUE.search(key):
        return _Container(is_member=False, values=[key])
    return _Container(is_member=bool(key) and bracket == "{")


def _text_of(token: re.Match[str]) -> str:
    text = token["bare"] or token["double"] or token["single"] or ""
    if "\\" not in text:
        return text
    try:
        return str(json.loads(f'"{text}"', strict=False))
    except ValueError:
        return text.replace("\\'", "'")


JSON = Form(_START, partial(read_records, _records))
