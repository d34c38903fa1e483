"""The trace code: a watermark that is short enough to type from a photo.

It has ten keyed characters and two check characters.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import combinations

from exportgate.keys import Key

# No two of these look alike. Their number is prime, so the check characters catch any one or two
# wrong characters.
_ALPHABET = "23456789ACEFHJKMNPRTWXY"
_MISREAD = str.maketrans("ZSGBQ", "25689")
_DATA_LENGTH = 10
_LENGTH = 12
_MAX_DOUBLES = 2
_MAX_TYPED_LENGTH = 100
_WRITTEN = re.compile(rf"(?<![A-Z0-9])(?:[{_ALPHABET}]{{4}}-){{2}}[{_ALPHABET}]{{4}}(?![A-Z0-9])")


def trace_code(key: Key, task_id: str) -> str:
    number = int.from_bytes(key.derive(f"trace code/{task_id}"))
    base = len(_ALPHABET)
    digits = [number // base**place % base for place in range(_DATA_LENGTH)]
    return _with_check_characters(digits)


def as_typed(text: str) -> set[str] | None:
    """The valid codes that someone may have meant to type. It is empty for a mistyped code.

    None if the text does not have the shape of a code. A text with extra characters can have more
    than one valid reading. A wrong reading is a random code, so no export has it.
    """
    if len(text) > _MAX_TYPED_LENGTH:
        return None
    letters = re.sub(r"[\s\-–—_.]", "", unicodedata.normalize("NFKC", text).upper())
    if not _LENGTH <= len(letters) <= _LENGTH + _MAX_DOUBLES:
        return None
    if len(letters) > _LENGTH:
        return set().union(*map(_restored, _without_doubles(letters))) or None
    if not re.fullmatch("[A-Z0-9]+", letters):
        return None
    return _restored(letters)


def is_valid(code: str) -> bool:
    digits = [_ALPHABET.find(letter) for letter in code.replace("-", "")[:_DATA_LENGTH]]
    return -1 not in digits and _with_check_characters(digits) == code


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


def _restored(letters: str) -> set[str]:
    """Correct a letter that is not in the alphabet, and so must be a misreading.

    One check character is enough to restore it. The other one still checks the result.
    """
    guesses = {
        _grouped(re.sub(f"[^{_ALPHABET}]", letter, reading, count=1))
        for reading in (letters.translate(_MISREAD), letters)
        for letter in _ALPHABET
    }
    return set(filter(is_valid, guesses))


def _with_check_characters(digits: list[int]) -> str:
    checks = [sum(digits), sum(place * digit for place, digit in enumerate(digits, 1))]
    return _grouped("".join(_ALPHABET[digit % len(_ALPHABET)] for digit in [*digits, *checks]))


def _grouped(letters: str) -> str:
    return "-".join(letters[start : start + 4] for start in (0, 4, 8))
