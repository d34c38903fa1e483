"""Refusing input that a route would not read.

A misspelt `encrypt` that was ignored would give an unencrypted file.
"""

import json
from typing import Any

from fastapi import Request
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, model_validator

from exportgate.scenes.scene import PAGING_KEYS

IGNORED = PAGING_KEYS | {"fields"}
"""List pages send these along. Grants alone decide the columns, and an export has all pages."""

_CACHE_BUSTER = "_"


class RequestBody(BaseModel):
    """A JSON body in which unknown members are refused, except `fields` and paging keys."""

    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _drop_ignored_members(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        return {
            name: value
            for name, value in body.items()
            if name in cls.model_fields or name not in IGNORED
        }


async def refuse_unread_input(request: Request) -> None:
    """Refuse undeclared query parameters, and any body members if the route takes no body."""
    route: APIRoute = request.scope["route"]
    if request.query_params:
        declared = {parameter.alias for parameter in get_flat_params(route.dependant)}
        refuse_unknown("query", set(request.query_params) - declared - {_CACHE_BUSTER})
    reads_body = route.body_field is not None or "requestBody" in (route.openapi_extra or {})
    if not reads_body and request.method != "GET":
        refuse_unknown("body", _members_of(await request.body()))


def _members_of(body: bytes) -> set[str]:
    try:
        members = json.loads(body.strip() or b"null")
    except (ValueError, RecursionError):
        raise _not_json() from None
    if not isinstance(members, dict | None):
        raise _not_json()
    return set(members or ())


def _not_json() -> RequestValidationError:
    return RequestValidationError([{"type": "json_invalid", "loc": ("body",)}])


def refuse_unknown(place: str, names: set[str]) -> None:
    faults = [
        {"type": "extra_forbidden", "loc": (place, name), "msg": ""}
        for name in sorted(names - IGNORED)
    ]
    if faults:
        raise RequestValidationError(faults)
