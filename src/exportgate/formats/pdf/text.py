"""Which text a PDF can show, and where its lines break.

Glyphs are set one after another, from left to right. A script that needs more than that would come
out wrong, so it is refused.
"""

import re
import unicodedata
from collections.abc import Iterator

from exportgate.formats.pdf.fonts import Fonts

_LINE_BREAK = re.compile("\r\n|[\r\v\f\x85\u2028\u2029]")
# These have no shape, and change nothing in text that runs from left to right: the soft hyphen,
# zero-width spaces, left-to-right marks, and the choice between an emoji's two styles.
_INVISIBLE = re.compile("[\xad\u200b\u200e\u202a\u202c\u202d\u2060\ufe0e\ufe0f\ufeff]")
# Letters that join their neighbours (Hangul jamo, Mongolian, Phags-pa), flags and skin tones.
_JOINING = re.compile(
    "[\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff\u1800-\u18af\ua840-\ua87f"
    "\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff]"
)
# Controls, formatting characters, surrogates, private use, and combining marks.
_REFUSED_CATEGORIES = ("Cc", "Cf", "Cs", "Co", "Mn", "Mc", "Me")
_RIGHT_TO_LEFT = ("R", "AL", "AN")

_WIDE = "\u2e80-\ua4cf\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_OPENING = "（《「『【“‘"
_CLOSING = "，。、；：！？）》」』】”’"
# What stays on one line if it can: a word, or one Chinese character with its punctuation.
_WORD = re.compile(f"[{_OPENING}]*(?:[^ {_WIDE}]+|[^ ])[{_CLOSING}]* *| +")


def is_supported(character: str) -> bool:
    """Whether the character is shown right by its glyph alone."""
    if unicodedata.category(character) in _REFUSED_CATEGORIES:
        return False
    if unicodedata.bidirectional(character) in _RIGHT_TO_LEFT:
        return False
    return not _JOINING.match(character)


def can_show(character: str, fonts: Fonts) -> bool:
    if character == "\n":
        return True
    return is_supported(character) and fonts.font_of(character) is not None


def is_tidy(character: str) -> bool:
    """Whether `tidied` leaves a text of such characters as it is."""
    return character == "\n" or (is_supported(character) and not _LINE_BREAK.match(character))


def tidied(text: str) -> str:
    """The same text to the eye, with one kind of line break, and accents joined to letters."""
    text = _LINE_BREAK.sub("\n", text)
    text = _INVISIBLE.sub("", text).replace("\t", " ")
    # Only if needed, since composing also replaces some Chinese characters by their variants.
    if all(map(is_tidy, set(text))):
        return text
    return unicodedata.normalize("NFC", text)


def with_code_points(text: str, fonts: Fonts) -> str:
    """Replace each character that cannot be shown by its code point, such as [U+20BB7]."""
    text = tidied(text)
    refused = [character for character in set(text) if not can_show(character, fonts)]
    return text.translate({ord(one): f"[U+{ord(one):04X}]" for one in refused})


def wrapped(text: str, fonts: Fonts, width: int) -> list[str]:
    """Break the text into lines of at most this width. Only line breaks are left out."""
    lines = []
    for paragraph in text.split("\n"):
        if fonts.width(paragraph) <= width:
            lines.append(paragraph)
        else:
            lines += _broken(paragraph, fonts, width)
    return lines


def _broken(paragraph: str, fonts: Fonts, width: int) -> Iterator[str]:
    line = ""
    used = 0
    for piece in _pieces(paragraph, fonts, width):
        # Spaces at the end of a line take no room.
        if line and used + fonts.width(piece.rstrip(" ")) > width:
            yield line
            line = ""
            used = 0
        line += piece
        used += fonts.width(piece)
    yield line


def _pieces(paragraph: str, fonts: Fonts, width: int) -> Iterator[str]:
    """The words. A word that is wider than a line comes as single characters."""
    for word in _WORD.findall(paragraph):
        if fonts.width(word.rstrip(" ")) <= width:
            yield word
        else:
            yield from word
