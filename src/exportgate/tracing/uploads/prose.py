"""Finding what may be values in a line of prose or chat, in English or Chinese.

Every pattern has a bounded length or never backtracks, so the time grows linearly.
"""

import re
from collections.abc import Iterator

_EMAIL = r"(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]{1,64}+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++"
_MOMENT = r"\d{4}[-/]\d\d?[-/]\d\d?(?:[ T]\d\d?:\d\d(?::\d\d)?)?(?![A-Za-z0-9]|-\w)"
_MOBILE = r"(?:(?:\(\+86\)|\+?86|0086)[ -]?)?(?P<mobile>1[3-9]\d(?:[ .-]?\d){8})(?![A-Za-z0-9])"
_INTERNATIONAL = r"(?:\+\d|\(\+\d{1,3}\))(?:[ ().-]{0,2}\d){6,14}(?![A-Za-z0-9])"
_WITH_AREA_CODE = r"\(\d{2,4}\) ?\d{3,4}[ .-]?\d{3,4}(?![A-Za-z0-9])"
_WORD = r"[A-Za-z0-9]++(?:[-_./:#][A-Za-z0-9]++)*+"
_TOKEN = re.compile(
    rf"(?P<email>{_EMAIL})|(?P<moment>{_MOMENT})"
    rf"|(?P<phone>{_MOBILE}(?![-_/]\w)|{_INTERNATIONAL}|{_WITH_AREA_CODE})|(?P<word>{_WORD})",
    re.ASCII,
)
# A phone number, a card number or an ICCID, written in groups.
_GROUPS = re.compile(r"(?<![\w.:/+-])\d{2,6}+(?:[ -]\d{2,8}+){1,5}+(?![\w:/]|\.\d)", re.ASCII)
_QUOTED = re.compile(
    r""""([^"]{1,200}+)"|(?<![A-Za-z])'([^']{1,200}+)'(?![A-Za-z])|`([^`]{1,200}+)`"""
    r"|[“‘「『《【]([^“”‘’「」『』《》【】]{1,200}+)[”’」』》】]"
)
_FIELD_END = re.compile(r"[,;|\t，；、。！？：=]|: |  |[.!?](?:\s|$)")
_WORD_JOINT = re.compile(r"[:/#]|(?<=[A-Za-z])\.(?=\d)|(?<=^\d)\.(?=\d{7})|(?<=^\d\d)\.(?=\d{7})")
_NUMBER_AFTER_LABEL = re.compile(r"[A-Za-z]{1,10}[-_]?(\d{11,}[Xx]?)")
_COUNTRY_CODE = re.compile(r"^\(?\+\d{1,3}[ ().-]")
_PLAIN_WORD = re.compile(r"[A-Za-z'’-]*")
_DIGIT = re.compile(r"\d")
_NOT_DIGIT = re.compile(r"\D")
_MAY_HOLD_VALUE = re.compile(r"@|\d{4}")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９＠＋－\u3000\xa0", "0123456789@+-  ")
_PUNCTUATION = " \t\r\n\"'`“”‘’"
_MAX_FIELD_LENGTH = 40
_MAX_FIELD_SPACES = 2
_MIN_LONG_ID_DIGITS = 8
_MIN_PHONE_DIGITS = 7
_MAX_SEARCHED_LENGTH = 10_000


def values_in(line: str, every_word: bool = False) -> list[str]:
    """Ids, phone numbers, addresses, quoted strings, and short fields between punctuation."""
    line = line.translate(_FULL_WIDTH)
    values = list(_tokens(line))
    values += [found[found.lastindex or 0].strip() for found in _QUOTED.finditer(line)]
    for field in _FIELD_END.split(line):
        values += _field_values(field.strip(_PUNCTUATION), every_word)
    return list(dict.fromkeys(filter(None, values)))


def with_inner_values(values: list[str]) -> list[str]:
    return values + inner_values(values)


def inner_values(values: list[str]) -> list[str]:
    """The phone numbers, addresses and long ids inside a record's longer texts."""
    inner: list[str] = []
    for value in values:
        if value.isascii() and value.isalnum():
            continue
        if _MAY_HOLD_VALUE.search(value):
            inner += _distinctive_values(value[:_MAX_SEARCHED_LENGTH].strip())
    known = set(values)
    return [value for value in dict.fromkeys(inner) if value not in known]


def _distinctive_values(text: str) -> Iterator[str]:
    for token in _TOKEN.finditer(text.translate(_FULL_WIDTH)):
        is_whole_value = len(token[0]) >= len(text.lstrip("'-"))
        if is_whole_value or token["moment"]:
            continue
        is_long_id = ":" not in token[0] and len(_digits(token[0])) >= _MIN_LONG_ID_DIGITS
        if token["mobile"]:
            yield _digits(token["mobile"])
        elif token["email"] or token["phone"] or is_long_id:
            yield token[0]


def _tokens(line: str) -> Iterator[str]:
    for token in _TOKEN.finditer(line):
        if token["word"]:
            yield from _ids(token[0])
        elif token["phone"]:
            yield token[0]
            yield _digits(token["mobile"] or _COUNTRY_CODE.sub("", token[0]))
        else:
            yield token[0]
    other_words = _TOKEN.sub(lambda token: token["word"] or ",", line)
    for groups in _GROUPS.finditer(other_words):
        digits = _digits(groups[0])
        if len(digits) >= _MIN_PHONE_DIGITS:
            yield groups[0]
            yield digits


def _ids(word: str) -> Iterator[str]:
    """A word that has a digit, and the id in one with a label: ICCID:8986, No.17, tel138..."""
    if not _DIGIT.search(word) and "_" not in word:
        return
    yield word
    if re.fullmatch(r"\d\d?(?::\d\d){1,2}", word):  # The parts of a time are no ids.
        return
    for part in _WORD_JOINT.split(word):
        if _DIGIT.search(part):
            yield part
        labelled = _NUMBER_AFTER_LABEL.fullmatch(part)
        if labelled:
            yield labelled[1]


def _field_values(field: str, every_word: bool) -> Iterator[str]:
    """A name or another text has no pattern. It shows only by what sets it off."""
    if len(field) <= _MAX_FIELD_LENGTH and field.count(" ") <= _MAX_FIELD_SPACES:
        yield field
    for word in field.split():
        is_chinese = not word.isascii() and not _PLAIN_WORD.fullmatch(word)
        if (every_word or is_chinese) and len(word) <= _MAX_FIELD_LENGTH:
            yield word


def _digits(text: str) -> str:
    return _NOT_DIGIT.sub("", text)
