"""A cookie that carries a login to one download address.

With it, a browser can fetch the address without an Authorization header.
"""

import math
from datetime import timedelta

from fastapi import Request, Response

from exportgate.identity import Caller
from exportgate.web.dependencies import bearer_token, log_in, service_of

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
    in_cookie = service_of(request).downloads.token_in(request.cookies.get(_COOKIE, ""), code)
    return log_in(request, bearer_token(request) or in_cookie)
