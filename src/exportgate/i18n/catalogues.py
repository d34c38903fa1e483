"""The catalogues: one gettext file for each language, in which the `msgid` is a text's code."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Literal, get_args

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = get_args(Language)


@cache
def catalogue(language: Language) -> Mapping[str, tuple[str, ...]]:
    """Each code's forms. A text that depends on a `count` has its singular, then its plural."""
    # Imported here, since most workers never render a text.
    from babel.messages.pofile import read_po

    with (files(__package__) / "locales" / f"{language}.po").open("rb") as file:
        entries = read_po(file, locale=language, abort_invalid=True)
    texts: dict[str, tuple[str, ...]] = {}
    for entry in entries:
        if isinstance(entry.id, str):
            texts[entry.id] = (str(entry.string),)
        else:
            texts[entry.id[0]] = tuple(entry.string or ())
    del texts[""]  # The file's header.
    return texts
