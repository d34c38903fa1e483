"""Values as people paste them: from a spreadsheet, a chat, or one of our own CSV files.

The text alone does not say whether `Acme, Inc` is one value or two, or whether the space in `"A1 "`
belongs to the key. So each piece has several readings. The values that exist decide between them.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

# From the strongest to the weakest. A "level" is an index into these.
_SEPARATORS = (r"\r\n\u2028\u2029", r"\t", ";；|", ",，、", r"\s")
_LINES = 0
_COMMAS = 3
_SPACES = 4
# A piece runs up to the next separator that is outside double quotes.
_PIECES = [
    re.compile(rf'(?:(?<![^\s,，、;；|=\ufeff])"(?:[^"]|"")*+"|[^{marks}])++')
    for marks in _SEPARATORS
]
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
_IN_BRACKETS = re.compile(r"\s*[\[(](.*)[\])]\s*", re.DOTALL)

Match = Callable[[str], list[str]]
"""Gives the existing values that a text stands for."""


class AmbiguousError(Exception):
    """The text names some rows as one value, and others as several."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text


def trimmed(text: str) -> str:
    """Strip spaces and invisible characters, such as the U+202D that phones put before a number."""
    padding = "".join(char for char in set(text) if char.isspace() or _is_invisible(char))
    return text.strip(padding)


def _is_invisible(char: str) -> bool:
    return unicodedata.category(char) == "Cf"


def unquoted(text: str) -> str:
    text = trimmed(text)
    if text.startswith('="'):  # ="007" tells a spreadsheet that 007 is text.
        text = text[1:]
    if len(text) > 1 and _QUOTES.get(text[0]) == text[-1]:
        return trimmed(text[1:-1].replace('""', '"'))
    return text


def readings_of(text: str) -> list[str]:
    """Return the ways to read the text as one value, the most literal first."""
    bare = unquoted(text)
    visible = bare
    if not bare.isascii():
        visible = "".join(char for char in bare if not _is_invisible(char))
    normalized = unicodedata.normalize("NFKC", visible)
    readings = [text, trimmed(text), bare, visible, normalized, normalized.removeprefix("'")]
    return list(dict.fromkeys(readings))


def first_match(text: str, match: Match) -> list[str]:
    """Return the existing values for the most literal reading that has any."""
    for reading in readings_of(text):
        found = match(reading)
        if found:
            return found
    return []


@dataclass(frozen=True)
class Pasted:
    """Text that may be one value or several."""

    text: str
    level: int = _LINES
    """The strongest separator that it may still hold."""

    @cached_property
    def _split(self) -> tuple[int, list["Pasted"]]:
        """The level of the strongest separator in the text, and the parts between those.

        There are no parts if the text has no separator.
        """
        listed = _IN_BRACKETS.fullmatch(self.text)
        if self.level == _LINES and listed and not re.search(r"[][()]", listed[1]):
            # A list from JSON or SQL.
            return _LINES, [Pasted(listed[1], _LINES)]
        for level in range(self.level, len(_SEPARATORS)):
            pieces = [piece for piece in _PIECES[level].findall(self.text) if trimmed(piece)]
            if pieces != [self.text] and (len(pieces) > 1 or level != _SPACES):
                return level, [Pasted(piece, level + 1) for piece in pieces]
        return _SPACES, []

    def candidates(self) -> Iterator[str]:
        """Yield every value that the text may name."""
        yield from readings_of(self.text)
        yield from self._pairs()
        _, parts = self._split
        for part in parts:
            yield from part.candidates()

    def _pairs(self) -> list[str]:
        """Join each two neighbours between commas. In `Acme, Inc, Bolt`, two may be one value."""
        level, parts = self._split
        if level != _COMMAS or len(parts) <= 2:
            return []
        return [trimmed(f"{one.text},{other.text}") for one, other in pairwise(parts)]

    def values(self, *, at_spaces: bool = False) -> list[str]:
        """Return the plainest reading, without knowing which values exist."""
        level, parts = self._split
        if not parts or (level == _SPACES and not at_spaces):
            value = unquoted(self.text)
            return [value] if value else []
        return [value for part in parts for value in part.values(at_spaces=at_spaces)]

    def choose(self, match: Match, *, is_one_item: bool = False) -> list[str]:
        """Return the text's values, choosing the reading by which values exist.

        A part that names no existing value keeps its plainest reading. `is_one_item` says that the
        text was a line, or set apart in some other way, so it is probably one value.

        Raises `AmbiguousError` if the existing values do not decide between two readings.
        """
        whole = first_match(self.text, match)
        level, parts = self._split
        if not parts:
            return whole or self.values()
        if whole and (is_one_item or len(parts) == 1 or level == _SPACES):
            return whole
        are_items = level < _COMMAS and not _IN_BRACKETS.fullmatch(self.text)
        values = [value for part in parts for value in part.choose(match, is_one_item=are_items)]
        existing = [value for value in values if match(value)]
        if whole:
            # The whole text exists. If all its parts do too, either may be meant.
            if len(existing) == len(values):
                raise AmbiguousError(self.text)
            return whole
        for pair in self._pairs():
            if match(pair):
                raise AmbiguousError(pair)
        # `Acme Ltd` must not find `Acme`.
        if (is_one_item or level == _SPACES) and len(existing) < len(values):
            if existing:
                raise AmbiguousError(self.text)
            return [unquoted(self.text)]
        return values


def matching(existing: Iterable[str]) -> Match:
    """Match a text to the value that equals it, or else to those that differ only in case."""
    by_case: dict[str, list[str]] = {}
    for value in existing:
        by_case.setdefault(value.casefold(), []).append(value)

    def match(text: str) -> list[str]:
        alike = by_case.get(text.casefold(), [])
        return [text] if text in alike else alike

    return match
