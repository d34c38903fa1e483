"""A text that is not in any language yet. Tasks and audit events store it in this form."""

from collections.abc import Mapping
from typing import Any

from exportgate.i18n.catalogues import Language, catalogue
from exportgate.i18n.labels import in_language


class Message:
    """A code from the catalogues, with a value for each `{name}` in its text.

    A value is text, a number, a `Label`, another message, or a list of those. Numbers are written
    as the language does it, so pass an id as text. `{name:percent}` shows a share. The items of a
    list are joined by the entry `separator.list`, or by another one as in `{name:sentences}`.
    """

    def __init__(self, code: str, /, **parameters: Any) -> None:
        self.code = code
        self.parameters = parameters

    @classmethod
    def literal(cls, en: str, zh: str) -> "Message":
        """A text that no catalogue has, such as an application's own."""
        return cls("literal", en=en, zh=zh)

    def render(self, language: Language) -> str:
        forms = catalogue(language).get(self.code)
        if forms is None:  # It was stored by a release that had this code.
            return self.code
        is_one = self.parameters.get("count") == 1
        text = forms[0] if is_one else forms[-1]
        values = {name: _Value(value, language) for name, value in self.parameters.items()}
        return text.format_map(values)

    def to_json(self) -> dict[str, Any]:
        parameters = {name: _to_json(value) for name, value in self.parameters.items()}
        return {"code": self.code, "parameters": parameters}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Message":
        parameters = {name: _from_json(value) for name, value in stored["parameters"].items()}
        return cls(stored["code"], **parameters)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"Message({self.code!r}, **{self.parameters!r})"


class _Value:
    """A parameter, as `str.format` puts it into a text."""

    def __init__(self, value: Any, language: Language) -> None:
        self._value = value
        self._language = language

    def __format__(self, style: str) -> str:
        from babel import numbers

        value = self._value
        if isinstance(value, Message):
            return value.render(self._language)
        if isinstance(value, dict):
            return in_language(value, self._language)
        if isinstance(value, list):
            separator = Message(f"separator.{style or 'list'}").render(self._language)
            return separator.join(format(_Value(item, self._language)) for item in value)
        if style == "percent":
            return numbers.format_percent(value, locale=self._language)
        if isinstance(value, int | float):
            return numbers.format_decimal(value, locale=self._language)
        return str(value)


def _to_json(value: Any) -> Any:
    if isinstance(value, Message):
        return value.to_json()
    if isinstance(value, dict):
        return Message.literal(en=in_language(value, "en"), zh=in_language(value, "zh")).to_json()
    if isinstance(value, list):
        return [_to_json(item) for item in value]
    if isinstance(value, int | float):
        return value
    return str(value)


def _from_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return Message.from_json(value)
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    return value
