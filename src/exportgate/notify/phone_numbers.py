"""Giving a phone number its country code.

SMS gateways read a number's first digits as that code. So China's 138 0000 0000 would reach a
stranger at +1 380 000 0000, with someone else's step-up code or file password.
"""

import re

from exportgate.errors import SetupError
from exportgate.settings import Settings

_CHINA = "86"
_NORTH_AMERICA = "1"
_CHINESE_MOBILE = re.compile(r"1[3-9][0-9]{9}")
_MAX_NATIONAL_DIGITS = 10


def international_digits(number: str, settings: Settings) -> str:
    """The number as digits that start with its country code, as far as the settings tell it."""
    digits = re.sub("[^0-9]", "", number)
    if "+" in number:
        return digits
    if digits.startswith("00"):
        return digits.removeprefix("00")
    if _CHINESE_MOBILE.fullmatch(digits):
        return _chinese_or_north_american(digits, settings)
    is_national = digits.startswith("0") or len(digits) <= _MAX_NATIONAL_DIGITS
    if is_national and settings.sms_country_code:
        return settings.sms_country_code + digits.removeprefix("0")
    return digits


def home_country_code(settings: Settings) -> str | None:
    if settings.sms_country_code:
        return settings.sms_country_code
    if settings.language == "zh" or settings.timezone.key == "Asia/Shanghai":
        return _CHINA
    return None


def _chinese_or_north_american(digits: str, settings: Settings) -> str:
    country_code = home_country_code(settings)
    if country_code == _CHINA:
        return _CHINA + digits
    if country_code == _NORTH_AMERICA:
        return digits
    raise SetupError(
        "This phone number may be Chinese or North American, so nothing was sent to it. "
        "Store it with + and its country code, or set EXPORTGATE_SMS_COUNTRY_CODE."
    )
