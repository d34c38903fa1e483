"""The trace code: ten keyed characters and two that check them, short enough to type from a photo."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import combinations

from exportgate.keys import Key

# No two of these look alike. Their number is prime, so the check characters catch any one or two wrong ones.
_ALPHABET = "23456789ACEFHJKMNPRTWXY"
_MISREAD = str.maketrans("ZSGBQ", "25689")
_DATA, _LENGTH = 10, 12
_WRITTEN = re.compile(rf"(?<![A-Z0-9])(?:[{_ALPHABET}]{{4}}-){{2}}[{_ALPHABET}]{{4}}(?![A-Z0-9])")


def trace_code(key: Key, task_id: str) -> str:
    number = int.from_bytes(key.derive(f"trace code/{task_id}"))
    return _checked([number // len(_ALPHABET) ** place % len(_ALPHABET) for place in range(_DATA)])


def as_typed(text: str) -> str | None:
    """The code that someone means by this, right or mistyped; None if it has not the shape of one."""
    letters = re.sub(r"[\s\-–—_.]", "", unicodedata.normalize("NFKC", text[:100]).upper())
    if len(text) > 100 or not _LENGTH <= len(letters) <= _LENGTH + 2:
        return None
    if len(letters) > _LENGTH:
        return next(filter(is_valid, map(_restored, _without_doubles(letters))), None)
    return _restored(letters) if re.fullmatch("[A-Z0-9]+", letters) else None


def is_valid(code: str) -> bool:
    digits = [_ALPHABET.find(letter) for letter in code.replace("-", "")[:_DATA]]
    return -1 not in digits and _checked(digits) == code


def codes_in(text: str) -> set[str]:
    return set(filter(is_valid, _WRITTEN.findall(text)))


def _without_doubles(letters: str) -> Iterator[str]:
    """OCR may read one character twice, as in 5S for 5 and Ww for W."""
    doubles = [
        at
        for at, letter in enumerate(letters)
        if letter not in _ALPHABET or letters[at - 1 : at] == letter
    ]
    for dropped in combinations(doubles, len(letters) - _LENGTH):
        yield "".join(letter for at, letter in enumerate(letters) if at not in dropped)


def _restored(letters: str) -> str:
    """A letter that no code has is a misreading. One check character restores it, and the other still checks."""
    likely = letters.translate(_MISREAD)
    guesses = (
        re.sub(f"[^{_ALPHABET}]", letter, read, count=1)
        for read in (likely, letters)
        for letter in _ALPHABET
    )
    return next(filter(is_valid, map(_grouped, guesses)), _grouped(likely))


def _checked(digits: list[int]) -> str:
    checks = [sum(digits), sum(place * digit for place, digit in enumerate(digits, 1))]
    return _grouped("".join(_ALPHABET[digit % len(_ALPHABET)] for digit in [*digits, *checks]))


def _grouped(letters: str) -> str:
    return "-".join(letters[start : start + 4] for start in (0, 4, 8))
