"""Texts for people, as a code with parameters, and the catalogues that turn those into a language.

To add a text, use a new code in `Message(...)`, and give it an entry in each file of `locales/`.
The console's scripts use the entries that start with `console.`; see `web/static/lib/words.js`.
"""

from exportgate.i18n.catalogues import LANGUAGES, Language, catalogue
from exportgate.i18n.labels import Label, in_language, texts_of
from exportgate.i18n.message import Message

__all__ = ["LANGUAGES", "Label", "Language", "Message", "catalogue", "in_language", "texts_of"]
