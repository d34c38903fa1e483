"""Reaching Django's request from the engine, which runs in other threads."""

import copy
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from django.db import connections
from django.http import HttpRequest
from django.test import RequestFactory

from exportgate.web.bridge import Exchange

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Visit:
    request: HttpRequest
    exchange: Exchange


current_visit: ContextVar[Visit | None] = ContextVar("exportgate visit", default=None)


def in_django(function: Callable[[HttpRequest | None], _Result]) -> _Result:
    """Run the function in the request's thread, with all that the host's middleware set up.

    A command or a periodic job has no request.
    """
    visit = current_visit.get()
    if visit:
        return visit.exchange.call(lambda: function(visit.request))
    try:
        return function(None)
    finally:
        connections.close_all()


def request_as(user: Any, request: HttpRequest | None) -> HttpRequest:
    """A request of that user, to ask a `ModelAdmin` with."""
    asking = copy.copy(request) if request else RequestFactory().get("/")
    if request is None or request.user.pk != user.pk:
        asking.user = user
    return asking
