"""What to make of a reflected column. Its name, its comment and a few of its values are all that there is to go by.

A wrong guess costs less when it hides too much.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.scenes.sql import Holds, holds, stored_type

# Names are matched as words joined by underscores, with the start of the comment after them.
_SECRET_NAME = re.compile(
    r"passw|passphrase|passcode|pwd|secret(?!ar)|token(?!s)|credential|cookie|mima|密码|口令|密钥|令牌|盐值|验证码"
    r"|(^|_)(pw|pin|salt|hash|digest|md5|sha\d+|otp|totp|jwt|cvv|cvc|dsn)\d*(_|$)|(^|_|user|login)pass\d*$"
    r"|(api|access|private|auth|app|sign|license|encrypt\w*|aes|rsa|ssh)_?key|session_?(id|key|data)"
    r"|(auth|recovery|reset|backup|sms|verif\w*)_?code|security_?answer"
)
_SECRET_VALUE = re.compile(
    r"^\$(2[aby]|argon2\w*|[156y]|pbkdf2[\w-]*|scrypt)\$|^pbkdf2[_:]|^(sk|pk|rk|ghp|xox\w)[-_][\w-]{8}|eyJ[\w-]+\.[\w-]+\."
    r"|PRIVATE KEY-|://[^/\s:]*:[^/\s]+@|(?i:password|passwd|secret|token)\"?\s*[=:]"
)
_DIGEST = re.compile(r"[0-9a-fA-F]{32}|[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")
_MASKS = {
    "ID_NUMBER": (
        r"身份证|证件号|护照|passport|national_?id|id_?card|identity_?(no|num|card)|social_?security"
        r"|(^|_)(ssn|sfz\w*|(id|cert|tax)_?(no|num|number)|tax_?id)(_|$)",
        r"[1-9]\d{5}((19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d\d[01]\d[0-3]\d{4})|\d{3}-\d\d-\d{4}",
    ),
    "BANK_CARD": (
        r"银行卡|银行账[号户]|(bank|credit|debit|payee)_?(card|account|no)|card_?(no|num)|(^|_)(iban|pan)(_|$)",
        r"(4\d{3}|5[1-5]\d\d|62\d\d)([ -]?\d{4}){3}([ -]?\d{3})?|3[47]\d{13}",
    ),
    "PHONE": (
        r"手机|电话|传真|联系方式|phone|(?<!auto)mobile|msisdn|(^|_)(tel|tel_?no|fax|cell)\d*(_|$)",
        r"(\+?86[ -]?)?1[3-9]\d([ -]?\d{4}){2}|0\d{2,3}-\d{7,8}|\+\d[\d ()-]{7,20}|\(?\d{3}\)?[ -]\d{3}-\d{4}",
    ),
    "EMAIL": (r"邮箱|e_?mail|(^|_)mail\d*(_|$)", r"[^@\s]+@[\w.-]+\.\w+"),
}
_FLAG = re.compile(r"^(is|has)_|_(verified|enabled|confirmed|count|type)$")
_ID = re.compile(r"(^|_)(id|uuid|guid|no|code)$|编号$")
_OPAQUE = re.compile(r"JSON|BLOB|BINARY|BYTEA|ARRAY|HSTORE|XML")
_MAX_PLACES = 10

DELETED_FLAG = re.compile(r"(is_)?deleted?(_(at|on|time|flag))?|del_(flag|time)|is_del")
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Choice:
    """The field's class and its further arguments, as source text; or, without a class, why it is left out."""

    field: str | None
    detail: str = ""

    @property
    def masked(self) -> bool:
        return self.detail.startswith("mask=")

    @property
    def is_plain(self) -> bool:
        """Whether the column is exported, and without a mask."""
        return self.field is not None and not self.masked


def snake_case(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


def label_of(thing: sa.Table | sa.Column[object]) -> str:
    """A comment often goes on to list codes, as in 状态（0正常 1停用）."""
    first = re.split(r"[(（:：,，;；\n]", thing.comment or "")[0].strip()
    return first if 0 < len(first) <= 30 else str(thing.name)


def is_opaque(column: sa.Column[object]) -> bool:
    return holds(column) is Holds.UNKNOWN and bool(
        _OPAQUE.search(type(stored_type(column)).__name__.upper())
    )


def refers_to_something(column: sa.Column[object]) -> bool:
    return bool(column.primary_key or column.foreign_keys or _ID.search(snake_case(column.name)))


def looks_like_secret(names: Sequence[str], samples: Sequence[str], *, is_id: bool) -> bool:
    digests = not is_id and any(map(_DIGEST.fullmatch, samples))
    return (
        digests or any(map(_SECRET_NAME.search, names)) or any(map(_SECRET_VALUE.search, samples))
    )


def looks_like_id_number(names: Sequence[str], samples: Sequence[str]) -> bool:
    return _calls_for_mask("ID_NUMBER", names, samples)


def _calls_for_mask(mask: str, names: Sequence[str], samples: Sequence[str]) -> bool:
    named, valued = _MASKS[mask]
    return any(re.search(named, name) for name in names) or any(
        re.fullmatch(valued, one.strip()) for one in samples
    )


def choose(column: sa.Column[object], samples: Sequence[str]) -> Choice:
    held, name = holds(column), snake_case(column.name)
    if held in (Holds.DATE, Holds.TIME):
        readable = all(re.match(r"\d{4}-\d\d-\d\d|-?infinity", sample) for sample in samples)
        return Choice({Holds.DATE: "Date", Holds.TIME: "DateTime"}[held] if readable else "Text")
    if held is Holds.BOOLEAN:
        return Choice("Boolean")
    is_id, is_flag = refers_to_something(column), held is Holds.INTEGER and _FLAG.search(name)
    names = (
        []
        if is_flag
        else [name, snake_case(label_of(column)), *re.findall("密码|密钥", column.comment or "")]
    )
    if looks_like_secret(names, samples, is_id=is_id):
        return Choice(None, "it looks like a password or a token")
    if is_opaque(column) or any(re.match(r'\[?\{\s*"', sample) for sample in samples):
        return Choice(None, "it could hold anything")
    for mask in _MASKS:
        if _calls_for_mask(mask, names, () if is_id and held is Holds.INTEGER else samples):
            return Choice("Text", f"mask=masks.{mask}")
    places = getattr(stored_type(column), "scale", None)
    if held is Holds.DECIMAL and not is_id:
        has_places = places is not None and 0 <= places <= _MAX_PLACES
        return Choice("Decimal", f"places={places}") if has_places else Choice("Number")
    return Choice("Integer" if held is Holds.INTEGER and not is_id else "Text")
