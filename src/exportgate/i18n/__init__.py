"""Texts for people, as a code with parameters, and the catalogues that turn those into a language.

To add a text, use a new code in `Message(...)`, and give it an entry in each file of `locales/`.
"""

from exportgate.i18n.catalogues import LANGUAGES, Language, catalogue
from exportgate.i18n.message import Message

__all__ = ["LANGUAGES", "Language", "Message", "catalogue"]
