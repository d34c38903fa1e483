"""What mail programs, chats and editors put in front of a line."""

import re
from itertools import pairwise
from typing import NamedTuple

_MAIL_QUOTING = re.compile(r"(?:^|(?<=\r)) *+>[> ]*+", re.MULTILINE)
_DATE = r"\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?"
_TIME = r"(?:[上下]午\ ?)?\d\d?:\d\d(?::\d\d)?(?:\s?[AaPp][Mm])?"
_STAMP = rf"(?:{_DATE},?\ )?{_TIME}"
_NAME = r"""[^\s\d,;|:："<\[{][^\t\r\n,;|:："]{0,30}?"""
_COLON = r"(?::\ |：\ ?)"
_TIMED_SPEAKER = re.compile(
    rf"""
    \[ {_STAMP} \] \ * (?: <{_NAME}>\ | [^\t\r\n,;|:："]{{1,30}} {_COLON} | {_NAME}: )?
    | {_STAMP} \ (?:-\ )? (?: <{_NAME}>\ | {_NAME} {_COLON} )
    | {_NAME} \ ? [(\[（] {_STAMP} [)\]）] (?:{_COLON}|\ )
    | {_NAME} \ {_STAMP} {_COLON}
    """,
    re.VERBOSE,
)
_SPEAKER = re.compile(rf"<{_NAME}>\ | {_NAME} {_COLON} | [-*•]\ ", re.VERBOSE)
_LINE_NUMBER = re.compile(
    r"""
    \ *+
    (?! \d++\.\d{1,6}\b | \d\d?:[0-5]\d\b )  # A decimal number, or a time.
    (?! \d{2,4}\ \d{3,4}\ \d{4}\b )  # A phone number.
    (\d{1,7}) (?: [.)、:：|]\ *+ | \t | \ ++ (?:[|│]\ )? | (?=[\r\n]) )
    """,
    re.VERBOSE,
)


class Prefixes(NamedTuple):
    """How the lines of one text begin."""

    are_numbered: bool
    are_sure: bool
    """Whether the numbers count up from 1, or are padded. Other numbers may be ids."""

    def strip(self, line: str) -> tuple[str, bool]:
        """The line without its prefix, and whether that may have been part of a value."""
        number = _LINE_NUMBER.match(line) if self.are_numbered else None
        if number:
            return line[number.end() :], not self.are_sure
        line = line.lstrip(" ")
        timed = _TIMED_SPEAKER.match(line)
        if timed:
            return line[timed.end() :], False
        speaker = _SPEAKER.match(line)
        if speaker:
            return line[speaker.end() :], True
        return line, False


NO_NUMBERS = Prefixes(are_numbered=False, are_sure=False)


def prefixes_of(lines: list[str]) -> Prefixes:
    """Lines are numbered if most start with a number, and those mostly rise."""
    # A number alone on its line may be an empty line of a listing, or one of a list of ids.
    matches = [_LINE_NUMBER.match(line) for line in lines if not line.strip().isdigit()]
    numbers = [int(found[1]) for found in matches if found]
    steps = [after - before for before, after in pairwise(numbers)]
    rising = sum(step > 0 for step in steps)
    filled_lines = sum(not line.isspace() for line in lines)
    if 2 * len(numbers) <= filled_lines or rising < 0.9 * len(steps):
        return NO_NUMBERS
    count_up = 2 * steps.count(1) > len(steps)
    is_padded = lines[0].startswith(" ")
    return Prefixes(are_numbered=True, are_sure=count_up and (numbers[0] == 1 or is_padded))


def without_mail_quoting(text: str) -> str:
    return _MAIL_QUOTING.sub("", text)
