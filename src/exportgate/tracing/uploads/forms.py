"""A form of structured text, such as JSON, that may be a whole file or part of a message."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from exportgate.tracing.uploads.contents import Contents
from exportgate.tracing.uploads.prose import with_inner_values

_SAMPLE_STARTS = 20


@dataclass(frozen=True)
class Form:
    start: re.Pattern[str]
    """Matches where a part in this form starts."""
    read: Callable[[str, Contents], str]
    """Adds the rows of those parts, and returns the rest of the text."""

    def opens_a_line(self, text: str) -> bool:
        for found in islice(self.start.finditer(text), _SAMPLE_STARTS):
            before = text[max(0, found.start() - 100) : found.start()]
            if not before.rpartition("\n")[2].strip(" \t[,"):
                return True
        return False


def read_records(
    records: Callable[[str, list[str]], Iterator[list[str]]], text: str, contents: Contents
) -> str:
    """Add a table of `records(text, rest)`, which appends the text between them to `rest`."""
    rest: list[str] = []
    contents.add_values(map(with_inner_values, records(text, rest)))
    return "\n".join(rest)
