"""The JSON bodies that hold a request for an export. They are derived from `ExportRequest`."""

from dataclasses import MISSING, Field, fields
from typing import TYPE_CHECKING, Any

from pydantic import create_model

from exportgate.schedules.requests import Name, ScheduleTerms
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
_terms: dict[str, Any] = {one.name: _definition(one) for one in fields(ScheduleTerms)}

if TYPE_CHECKING:
    ExportBody = RequestBody
    SavedBody = RequestBody
    ScheduleBody = RequestBody
else:
    ExportBody = create_model(
        "ExportBody", __base__=RequestBody, query=(_ExportQuery | None, None), **_definitions
    )
    SavedBody = create_model("SavedBody", __base__=ExportBody, name=(Name, ...))
    ScheduleBody = create_model("ScheduleBody", __base__=ExportBody, **_terms)


def request_in(body: ExportBody) -> ExportRequest:
    members = dict(body)
    members.update(members.pop("query") or ())
    return ExportRequest(**_given(members, ExportRequest))


def terms_in(body: ScheduleBody) -> ScheduleTerms:
    return ScheduleTerms(**_given(dict(body), ScheduleTerms))


def _given(members: dict[str, Any], kind: type[ExportRequest | ScheduleTerms]) -> dict[str, Any]:
    names = [member.name for member in fields(kind)]
    return {name: members[name] for name in names if members.get(name) is not None}
