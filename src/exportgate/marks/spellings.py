"""The plain forms of values that people write in several ways: phones and e-mail addresses.

A ledger holds the forms of what was exported, and a search tries the forms of what was typed.
"""

import polars as pl

from exportgate.marks.rows import normalised

_MAY_HAVE_FORMS = (
    r"[\s().+@/,;|#、，；转分或\p{Pd}\p{Cf}]|^[0-9]{7,15}(?:x|X|ext)[0-9]|^(?:00)?861[0-9]{10}$"
)
_IGNORED = r"\p{Cf}|\(0\)"  # Invisible characters, and the 0 of +44 (0)20.
_BETWEEN_NUMBERS = r"[/,;|、，；或\r\n]| or "
_SPACE_BETWEEN_NUMBERS = r"([0-9]{7})\s+([(+0-9][-()0-9]{4})"
_SLASH_AFTER_AREA_CODE = r"^\s*((?:\+[0-9]{1,3} ?)?[0-9]{2,5}) ?/ ?"
_EXTENSION = r"(?i)\s*(?:extension|ext\.?|x|#|转|分机)\s*[0-9]{1,6}$"
_EXTENSION_AFTER_DASH = r"^((?:0|\+86[ -]?)[0-9]{2,3}-[0-9]{7,8})-[0-9]{1,6}$"
# A phone number has from 7 to 15 digits, not counting an international prefix.
_PHONE = r"^\(?(?:\+|00)?(?:[ ().\p{Pd}]*[0-9]){7,15}[ )]*$"
_INTERNATIONAL = r"^\(?(?:\+|00)"
# The length of a country code follows from its first digits.
_COUNTRY_CODE = r"^(?:[17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|[0-9]{3})"
_CHINESE_MOBILE = r"^861[0-9]{10}$"
_NORTH_AMERICAN = r"^1[-. (]+[2-9][0-9]{2}[-. )]+[0-9]{3}[-. ]?[0-9]{4}$"
_BARE_DIGITS = r"^[0-9]{7,15}$"
# It follows a stored form whose country code was removed. Only a number that is typed without a
# code seeks such a form, so +45 22345678 does not find +47 22345678.
_HAD_CODE = "+"
_FORMS_SCHEMA = pl.Schema({"value": str, "form": str, "has_code": bool, "lost_code": bool})


def stored_forms(values: pl.Series) -> pl.DataFrame:
    """Each row has an exported `value`, and one `form` of it for the ledger."""
    form = pl.col("form")
    marked = pl.when("lost_code").then(form + _HAD_CODE).otherwise(form)
    return _forms(values).select("value", form=marked)


def sought_forms(values: pl.Series) -> pl.DataFrame:
    """Each row has a typed or leaked `value`, and one `form` that a ledger may have for it."""
    forms = _forms(values)
    digits = values.filter(values.str.contains(_BARE_DIGITS))
    without_code = pl.concat(
        [
            forms.filter(pl.col("form").str.contains(_BARE_DIGITS), ~pl.col("has_code")),
            pl.DataFrame({"value": digits, "form": normalised(digits)}),
        ],
        how="diagonal",
    )
    marked = without_code.select("value", pl.col("form") + _HAD_CODE)
    return pl.concat([forms.select("value", "form"), marked])


def _forms(values: pl.Series) -> pl.DataFrame:
    """A phone number gives its digits, with and without its country code.

    A cell may hold several numbers. An e-mail address gives its lower case. `has_code` says whether
    the number was written with a country code, and `lost_code` whether this form is without it.
    """
    values = values.filter(values.str.contains(_MAY_HAVE_FORMS)).alias("value")
    if values.is_empty():
        return pl.DataFrame(schema=_FORMS_SCHEMA)
    value = pl.col("value")
    frame = values.to_frame()
    addresses = frame.filter(value.str.contains("@", literal=True))
    addresses = addresses.with_columns(
        form=value.str.to_lowercase(), has_code=False, lost_code=False
    )
    forms = pl.concat([addresses, *_phone_forms(frame)])
    return forms.with_columns(form=normalised(forms["form"])).drop_nulls()


def _phone_forms(frame: pl.DataFrame) -> list[pl.DataFrame]:
    part, form = pl.col("part"), pl.col("form")
    # Most values that come here are codes with letters, and this is the quick way past them.
    frame = frame.filter(pl.col("value").str.contains(r"^[\s\p{Cf}]*[(+0-9]"))
    parts = (
        pl.col("value")
        .str.replace_all(_IGNORED, "")
        .str.replace(_SLASH_AFTER_AREA_CODE, "$1 ")
        .str.replace_all(_BETWEEN_NUMBERS, "/")
        .str.replace_all(_SPACE_BETWEEN_NUMBERS, "$1/$2")
        .str.split("/")
    )
    bare = part.str.strip_chars().str.replace(_EXTENSION, "")
    has_code = (
        part.str.contains(_INTERNATIONAL)
        | part.str.contains(_NORTH_AMERICAN)
        | form.str.contains(_CHINESE_MOBILE)
    )
    phones = (
        frame.with_columns(part=parts)
        .explode("part")
        .with_columns(bare.str.replace(_EXTENSION_AFTER_DASH, "$1"))
        .filter(part.str.contains(_PHONE))
        .with_columns(form=part.str.replace(_INTERNATIONAL, "").str.replace_all("[^0-9]", ""))
        .select("value", "form", has_code=has_code, lost_code=False)
    )
    national = phones.filter("has_code")
    national = national.with_columns(form.str.replace(_COUNTRY_CODE, ""), lost_code=True)
    return [phones, national.filter(form.str.len_chars() >= 7)]
