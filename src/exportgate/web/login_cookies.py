"""A cookie that carries a login to one download address.

With it, a browser can fetch the address without an Authorization header.
"""

import math
from datetime import timedelta

from fastapi import Request, Response

from exportgate.identity import Caller
from exportgate.web.dependencies import credentials_of, log_in, service_of

_COOKIE = "exportgate_ticket"


def set_login_cookie(
    request: Request,
    response: Response,
    caller: Caller,
    *,
    code: str,
    path: str,
    lifetime: timedelta,
) -> None:
    """`code` is the secret part of the address, to which the cookie is bound."""
    response.set_cookie(
        _COOKIE,
        service_of(request).downloads.cookie_for(caller, code),
        max_age=math.ceil(lifetime.total_seconds()),
        path=path,
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )


def log_in_for_download(request: Request, code: str) -> Caller:
    """A link cannot send our header against CSRF. The secret in its address takes that place."""
    credentials = credentials_of(request)
    if credentials.bearer:
        return log_in(request, credentials.token)
    in_cookie = service_of(request).downloads.token_in(request.cookies.get(_COOKIE, ""), code)
    return log_in(request, in_cookie or credentials.token)
