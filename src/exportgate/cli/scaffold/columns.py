"""Choosing the field for a reflected column.

The guess uses only its type, its name, its comment and a few of its values. It prefers to hide too
much, because that mistake costs less.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import polars as pl
import sqlalchemy as sa

from exportgate.scenes.cells import Form, Style
from exportgate.scenes.sql import Holds, holds, stored_type

Column = sa.Column[object]

# Names are matched as words joined by underscores, with the start of the comment after them.
_SECRET_NAME = re.compile(
    r"passw|passphrase|passcode|pwd|secret(?!ar)|token(?!s)|credential|cookie|mima"
    r"|密码|口令|密钥|令牌|盐值|验证码"
    r"|(^|_)(pw|pin|salt|hash|digest|md5|sha\d+|otp|totp|jwt|cvv|cvc|dsn)\d*(_|$)"
    r"|(^|_|user|login)pass\d*$"
    r"|(api|access|private|auth|app|sign|license|encrypt\w*|aes|rsa|ssh)_?key"
    r"|session_?(id|key|data)"
    r"|(auth|recovery|reset|backup|sms|verif\w*)_?code|security_?answer"
)
_SECRET_VALUE = re.compile(
    r"^\$(2[aby]|argon2\w*|[156y]|pbkdf2[\w-]*|scrypt)\$|^pbkdf2[_:]"
    r"|^(sk|pk|rk|ghp|xox\w)[-_][\w-]{8}|eyJ[\w-]+\.[\w-]+\."
    r"|PRIVATE KEY-|://[^/\s:]*:[^/\s]+@|(?i:password|passwd|secret|token)\"?\s*[=:]"
)
_DIGEST = re.compile(r"[0-9a-fA-F]{32}|[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")
# For each mask, a pattern for names and a pattern for values. The first mask that matches is used.
_MASKS = {
    "ID_NUMBER": (
        r"身份证|证件号|护照"
        r"|passport|national_?id|id_?card|identity_?(no|num|card)|social_?security"
        r"|(^|_)(ssn|sfz\w*|(id|cert|tax|nhs)_?(no|num|number)|tax_?id)(_|$)",
        r"[1-9]\d{5}((19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d\d[01]\d[0-3]\d{4})|\d{3}-\d\d-\d{4}",
    ),
    "BANK_CARD": (
        r"银行卡|银行账[号户]|(bank|credit|debit|payee)_?(card|account|no)"
        r"|card_?(no|num)|(^|_)(iban|pan)(_|$)",
        r"(4\d{3}|5[1-5]\d\d|62\d\d)([ -]?\d{4}){3}([ -]?\d{3})?|3[47]\d{13}",
    ),
    "PHONE": (
        r"手机|电话|传真|联系方式|phone|(?<!auto)mobile|msisdn|(^|_)(tel|tel_?no|fax|cell)\d*(_|$)",
        r"(\+?86[ -]?)?1[3-9]\d([ -]?\d{4}){2}|0\d{2,3}-\d{7,8}|0[1-9]\d{3} \d{6}"
        r"|\+\d[\d ()-]{7,20}|\(?\d{3}\)?[ -]\d{3}-\d{4}",
    ),
    "EMAIL": (r"邮箱|e_?mail|(^|_)mail\d*(_|$)", r"[^@\s]+@[\w.-]+\.\w+"),
}
# A mobile number, an ID number or an e-mail address inside a longer text, such as a remark.
_PERSONAL_IN_TEXT = re.compile(
    r"(?<![0-9A-Za-z])(1[3-9]\d{9}|[1-9]\d{5}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx])(?![0-9A-Za-z])"
    r"|\+\d[\d ()-]{9,20}|\d{3}-\d{3}-\d{4}|\w@[\w-]+\.[A-Za-z]"
    r"|(?<![\w.-])0[1-9]\d{1,3}[ -]?\d{3,4}[ -]?\d{3,4}(?![\w-])"
)
# An integer named like `has_password` or `phone_verified` holds no password or phone.
_FLAG = re.compile(r"^(is|has)_|_(verified|enabled|confirmed|count|type)$")
_ID = re.compile(r"(^|_)(id|uuid|guid|no|code)$|编号$")
_BIRTH_DATE = re.compile(
    r"birth_?(day|date|time)|date_?of_?birth|出生(日期|年月|时间)|生日|(^|_)(birth|dob|csrq)$"
)
_OPAQUE = re.compile(r"JSON|BLOB|BINARY|BYTEA|ARRAY|HSTORE|XML")
_MAX_PLACES = 10
# The fields that fail an export if a value does not have their form.
_FORMS: dict[str | None, Form] = {
    "Integer": "integer",
    "Decimal": "decimal",
    "Number": "number",
    "Boolean": "boolean",
    "Date": "date",
    "DateTime": "time",
}

DELETED_FLAG = re.compile(r"(is_)?deleted?(_(at|on|time|flag))?|del_(flag|time)|is_del")
SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Choice:
    """What to do with a column.

    `field` is the field's class and `detail` its further arguments, both as source text.
    If `field` is None, the column is left out and `detail` says why.
    """

    field: str | None
    detail: str = ""

    @classmethod
    def left_out(cls, why: str) -> "Choice":
        return cls(None, why)

    @classmethod
    def masking(cls, mask: str) -> "Choice":
        return cls("Text", f"mask=masks.{mask}")

    @property
    def is_dated(self) -> bool:
        return self.field in ("Date", "DateTime")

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


def label_of(thing: sa.Table | Column) -> str:
    """Take the start of the comment, or else the name.

    A comment often goes on to list codes, as in 状态（0正常 1停用）.
    """
    first = re.split(r"[(（:：,，;；\n]", thing.comment or "")[0].strip()
    if 0 < len(first) <= 30:
        return first
    return str(thing.name) if thing.name.strip() else "-"


def is_opaque(column: Column) -> bool:
    """Whether the column's type could hold anything, as JSON and binary types can."""
    if holds(column) is not Holds.UNKNOWN:
        return False
    type_name = type(stored_type(column)).__name__.upper()
    return bool(_OPAQUE.search(type_name))


def refers_to_something(column: Column) -> bool:
    return bool(column.primary_key or column.foreign_keys or _ID.search(snake_case(column.name)))


def looks_like_secret(names: Sequence[str], samples: Sequence[str], *, is_id: bool) -> bool:
    if any(_SECRET_NAME.search(name) for name in names):
        return True
    if any(_SECRET_VALUE.search(sample) for sample in samples):
        return True
    # A UUID without hyphens looks like an MD5 hash, so ids are not judged by this.
    return not is_id and any(_DIGEST.fullmatch(sample) for sample in samples)


def looks_like_id_number(names: Sequence[str], samples: Sequence[str]) -> bool:
    return _needs_mask("ID_NUMBER", names, samples)


def looks_like_birth_date(names: Sequence[str]) -> bool:
    return any(_BIRTH_DATE.search(name) for name in names)


def is_birth_date(column: Column) -> bool:
    return looks_like_birth_date(_names_of(column))


def without_revealing_dates(choices: dict[Column, Choice]) -> dict[Column, Choice]:
    """Leave out a date of birth beside an ID number. It is 8 of the 11 digits that a mask hides."""
    if Choice.masking("ID_NUMBER") not in choices.values():
        return choices
    left_out = Choice.left_out("a date of birth can reveal most of a masked ID number")
    return choices | {column: left_out for column in choices if is_birth_date(column)}


def _needs_mask(mask: str, names: Sequence[str], samples: Sequence[str]) -> bool:
    name_pattern, value_pattern = _MASKS[mask]
    if any(re.search(name_pattern, name) for name in names):
        return True
    return any(re.fullmatch(value_pattern, sample.strip()) for sample in samples)


def choose(column: Column, samples: Sequence[str]) -> Choice:
    choice = _choose_for(column, holds(column), samples)
    if _can_show(choice, samples):
        return choice
    # In SQLite any column may hold any text, which may be a secret too.
    return _choose_for(column, Holds.TEXT, samples)


def _can_show(choice: Choice, samples: Sequence[str]) -> bool:
    if choice.field not in _FORMS or not samples:
        return True
    zone = ZoneInfo("UTC")
    style = Style(_FORMS[choice.field], naive_zone=zone, names={"yes": "yes", "no": "no"})
    return not style.apply(pl.Series(samples, dtype=pl.String), zone).has_nulls()


def _choose_for(column: Column, kind: Holds, samples: Sequence[str]) -> Choice:
    if kind is Holds.DATE:
        return Choice("Date")
    if kind is Holds.TIME:
        return Choice("DateTime")
    if kind is Holds.BOOLEAN:
        return Choice("Boolean")

    is_id = refers_to_something(column)
    names = _names_of(column)
    if looks_like_secret(names, samples, is_id=is_id):
        return Choice.left_out("it looks like a password or a token")
    holds_json = any(re.match(r'\[?\{\s*"', sample) for sample in samples)
    if is_opaque(column) or holds_json:
        return Choice.left_out("it could hold anything")

    if is_id and kind is Holds.INTEGER:
        samples = ()  # A long numeric id can look like a phone or a card number by chance.
    for mask in _MASKS:
        if _needs_mask(mask, names, samples):
            return Choice.masking(mask)
    if kind is Holds.TEXT and not is_id and any(map(_PERSONAL_IN_TEXT.search, samples)):
        return Choice.left_out("its text holds phone numbers, ID numbers or e-mail addresses")

    if kind is Holds.DECIMAL and not is_id:
        return _choose_for_decimal(column)
    if kind is Holds.INTEGER and not is_id:
        return Choice("Integer")
    return Choice("Text")


def _names_of(column: Column) -> list[str]:
    """Collect the words that may say what the column holds."""
    name = snake_case(column.name)
    if holds(column) is Holds.INTEGER and _FLAG.search(name):
        return []
    # "Password" and "secret key" count anywhere in the comment, not only at its start.
    secret_words = re.findall("密码|密钥", column.comment or "")
    return [name, snake_case(label_of(column)), *secret_words]


def _choose_for_decimal(column: Column) -> Choice:
    places = getattr(stored_type(column), "scale", None)
    if places is not None and 0 <= places <= _MAX_PLACES:
        return Choice("Decimal", f"places={places}")
    return Choice("Number")
