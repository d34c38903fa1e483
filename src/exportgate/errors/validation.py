"""Validating a caller's input with Pydantic, and turning its findings into a refusal."""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from exportgate.errors import problems
from exportgate.errors.base import ProblemError, shown
from exportgate.i18n import Message

_Value = TypeVar("_Value")

_MAX_FAULTS = 5
_TEXTS = {
    "missing": "request.missing",
    "extra_forbidden": "request.unknown",
    "literal_error": "request.not_a_choice",
    "string_too_long": "request.too_long",
}


def validate(kind: Any, value: _Value, name: str | None = None) -> _Value:
    """Gives the value in its clean form, or raises `invalid_request`, which calls it `name`."""
    try:
        clean: _Value = _adapter_of(kind).validate_python(value)
    except ValidationError as error:
        start = (name,) if name else ()
        faults = [{**fault, "loc": (*start, *fault["loc"])} for fault in error.errors()]
        raise invalid_request(faults) from None
    return clean


@cache
def _adapter_of(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def invalid_request(
    faults: Iterable[Mapping[str, Any]], hint: Message | None = None
) -> ProblemError:
    """`faults` are as `ValidationError.errors()` gives them."""
    messages = [_describe(fault) for fault in islice(faults, _MAX_FAULTS)]
    if hint:
        messages.append(hint)
    return problems.INVALID_REQUEST(faults=messages)


def _describe(fault: Mapping[str, Any]) -> Message:
    """It leaves the input out, because that may be a password."""
    if fault["type"] == "json_invalid" or not fault["loc"]:
        return Message("request.not_json")
    place = shown(".".join(str(part) for part in fault["loc"]))
    if fault["type"] not in _TEXTS:
        return Message("request.other_fault", place=place, message=fault["msg"])
    limits = {name: str(value) for name, value in fault.get("ctx", {}).items()}
    return Message(_TEXTS[fault["type"]], place=place, **limits)
