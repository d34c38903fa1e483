"""The JSON body of a request for an export. It is derived from `ExportRequest`."""

from dataclasses import MISSING, Field, fields
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from exportgate.tasks.request import ExportRequest
from exportgate.web.strictness import RequestBody

# A list page's own state goes into the object `query`. All other members stand at the top.
_IN_QUERY = ("filters", "order")

MEMBERS = [
    f"query.{member.name}" if member.name in _IN_QUERY else member.name
    for member in fields(ExportRequest)
]


def _definition(member: Field[Any]) -> tuple[Any, Any]:
    """A member that has a default may also be null."""
    kind: Any = member.type
    if member.default is MISSING and member.default_factory is MISSING:
        return kind, ...
    return kind | None, None


_definitions: dict[str, Any] = {one.name: _definition(one) for one in fields(ExportRequest)}
_query_definitions: dict[str, Any] = {name: _definitions.pop(name) for name in _IN_QUERY}
_ExportQuery = create_model("ExportQuery", __base__=RequestBody, **_query_definitions)

if TYPE_CHECKING:
    ExportBody = RequestBody
else:
    ExportBody = create_model(
        "ExportBody", __base__=RequestBody, query=(_ExportQuery | None, None), **_definitions
    )


def request_in(body: ExportBody) -> ExportRequest:
    members = dict(body)
    members.update(members.pop("query") or ())
    return ExportRequest(**{name: value for name, value in members.items() if value is not None})
