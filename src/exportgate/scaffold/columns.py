"""What to make of a reflected column. Its name, its comment and a few of its values are all that there is to go by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.scenes.sql import Holds, holds, stored_type

# Each is matched against the words of a name and a comment, joined by underscores.
_SECRET_NAME = re.compile(
    r"passw|passphrase|passcode|pwd|secret|token|credential|cookie|密码|口令|密钥|令牌|盐"
    r"|(^|_)(pass|pw|pin|salt|hash|digest|otp|totp|jwt|cvv|cvc)(_|$)|session_?(id|key|data)"
    r"|(api|access|private|auth|app|sign|license|encryption)_?key|(auth|recovery|reset|backup|verif\w*)_?code"
)
_SECRET_VALUE = re.compile(r"\$(2[aby]|argon2\w*|[156y]|pbkdf2[\w-]*|scrypt)\$.+|pbkdf2[_:].+|eyJ[\w-]+\.[\w-]+\..*")
_MASKS = {
    "ID_NUMBER": (
        r"身份证|证件号|护照|passport|national_?id|id_?card|identity_?(no|num|card)|social_?security"
        r"|(^|_)(ssn|sfz\w*|(id|cert|tax)_?(no|num|number)|tax_?id)(_|$)",
        r"[1-9]\d{5}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx]|\d{3}-\d\d-\d{4}",
    ),
    "BANK_CARD": (
        r"银行卡|银行账[号户]|(bank|credit|debit)_?(card|account|no)|card_?(no|num)|(^|_)(iban|pan)(_|$)",
        None,
    ),
    "PHONE": (
        r"手机|电话|传真|phone|mobile|msisdn|(^|_)(tel|tel_?no|fax|cell)(_|$)",
        r"(\+?86[ -]?)?1[3-9]\d{9}|\+\d[\d ()-]{7,20}",
    ),
    "EMAIL": (r"邮箱|e_?mail|(^|_)mail(_|$)", r"[^@\s]+@[\w.-]+\.\w+"),
}
_MAX_PLACES = 10


@dataclass(frozen=True)
class Choice:
    """The field's class and its further arguments, as source text; or, without a class, why it is left out."""

    field: str | None
    detail: str = ""

    @property
    def masked(self) -> bool:
        return self.detail.startswith("mask=")


def snake_case(name: str) -> str:
    return (
        re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)).strip("_").lower()
    )


def choose(column: sa.Column[object], samples: Sequence[str]) -> Choice:
    held, words = holds(column), snake_case(f"{column.name} {column.comment or ''}")
    if held in (Holds.DATE, Holds.TIME):
        readable = all(re.match(r"\d{4}-\d\d-\d\d|-?infinity", sample) for sample in samples)
        return Choice({Holds.DATE: "Date", Holds.TIME: "DateTime"}[held] if readable else "Text")
    if held is Holds.BOOLEAN:
        return Choice("Boolean")
    if _SECRET_NAME.search(words) or any(map(_SECRET_VALUE.fullmatch, samples)):
        return Choice(None, "it looks like a password or a token")
    if held is Holds.UNKNOWN and not isinstance(stored_type(column), sa.Time | sa.types.NullType):
        return Choice(None, f"its type, {type(column.type).__name__}, could hold anything")
    for mask, (name, value) in _MASKS.items():
        if re.search(name, words) or (value and any(re.fullmatch(value, sample.strip()) for sample in samples)):
            return Choice("Text", f"mask=masks.{mask}")
    if column.primary_key or column.foreign_keys or re.search(r"(^|_)(id|no|code)$", snake_case(column.name)):
        return Choice("Text")
    places = getattr(stored_type(column), "scale", None)
    if held is Holds.DECIMAL and places is not None and 0 <= places <= _MAX_PLACES:
        return Choice("Decimal", f"places={places}")
    return Choice("Integer" if held is Holds.INTEGER else "Text")  # Text keeps every digit of a float.
