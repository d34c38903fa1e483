"""The plain forms of values that people write in several ways: phones and e-mail addresses.

A ledger holds the forms of what was exported, and a search tries the forms of what was typed.
"""

import polars as pl

from exportgate.marks.rows import normalised

_MAY_HAVE_FORMS = r"[ ().+@/,;、，；\p{Pd}]|^(?:00)?861[0-9]{10}$"
_BETWEEN_NUMBERS = r"[/,;、，；]"
_EXTENSION = r"(?i)\s*(?:ext\.?|x|#|转)\s*[0-9]{1,6}$"
# A phone number has from 7 to 15 digits, not counting an international prefix.
_PHONE = r"^\(?(?:\+|00)?(?:[ ().\p{Pd}]*[0-9]){7,15}[ )]*$"
_INTERNATIONAL = r"^\(?(?:\+|00)"
# The length of a country code follows from its first digits.
_COUNTRY_CODE = r"^(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|[0-9]{3})"
_CHINESE_MOBILE = r"^861[0-9]{10}$"


def loose_forms(values: pl.Series) -> pl.DataFrame:
    """Each row has a `value` and one `form` of it.

    A phone number gives its digits, with and without its country code. A cell may hold several
    numbers. An e-mail address gives its lower case.
    """
    values = values.filter(values.str.contains(_MAY_HAVE_FORMS)).alias("value")
    if values.is_empty():
        return pl.DataFrame({"value": values, "form": values})
    value = pl.col("value")
    frame = values.to_frame()
    addresses = frame.filter(value.str.contains("@", literal=True))
    addresses = addresses.with_columns(form=value.str.to_lowercase())
    forms = pl.concat([addresses, *_phone_forms(frame)])
    return forms.with_columns(form=normalised(forms["form"])).drop_nulls()


def _phone_forms(frame: pl.DataFrame) -> list[pl.DataFrame]:
    part, form = pl.col("part"), pl.col("form")
    # Most values that come here are codes with letters, and this is the quick way past them.
    frame = frame.filter(pl.col("value").str.contains(r"^\s*[(+0-9]"))
    parts = pl.col("value").str.replace_all(_BETWEEN_NUMBERS, "/").str.split("/")
    phones = (
        frame.with_columns(part=parts)
        .explode("part")
        .with_columns(part.str.strip_chars().str.replace(_EXTENSION, ""))
        .filter(part.str.contains(_PHONE))
        .with_columns(form=part.str.replace(_INTERNATIONAL, "").str.replace_all("[^0-9]", ""))
    )
    has_code = part.str.contains(_INTERNATIONAL) | form.str.contains(_CHINESE_MOBILE)
    national = phones.filter(has_code).with_columns(form.str.replace(_COUNTRY_CODE, ""))
    national = national.filter(form.str.len_chars() >= 7)
    return [phones.drop("part"), national.drop("part")]
