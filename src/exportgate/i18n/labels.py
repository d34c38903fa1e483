"""An application's own names for its scenes, fields and filters, in one language or in several."""

from exportgate.i18n.catalogues import LANGUAGES, Language

Label = str | dict[str, str]
"""One text for every reader, or a text for each language, as `{"en": "Name", "zh": "姓名"}`."""


def in_language(label: Label, language: Language) -> str:
    """Return the label's text. If it lacks this language, return its text in another."""
    if not isinstance(label, dict):
        return label
    return next(label[one] for one in (language, *LANGUAGES) if one in label)


def texts_of(label: Label) -> list[str]:
    """Return the label's text for each language's readers."""
    return [in_language(label, language) for language in LANGUAGES]
