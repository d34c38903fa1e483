"""What routes ask for: the service, the caller, and the caller's language."""

import re
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from exportgate.credentials import Credentials
from exportgate.errors import problems
from exportgate.gate import Service
from exportgate.i18n import Language
from exportgate.identity import Caller, Origin
from exportgate.web.origins import require_own_page

_MAX_HEADER_KEPT = 400


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def origin_of(request: Request) -> Origin:
    def kept(text: str | None) -> str | None:
        return text.replace("\0", "")[:_MAX_HEADER_KEPT] if text else None

    address = request.client.host if request.client else None
    return Origin(
        trace_id=request.state.trace_id,
        ip=kept(address),
        user_agent=kept(request.headers.get("user-agent")),
        language=language_of(request),
        route=route_of(request),
    )


def route_of(request: Request) -> str:
    """The route as declared. The address itself may hold a ticket or a filter's value."""
    return f"{request.method} {getattr(request.scope.get('route'), 'path', '-')}"


def credentials_of(request: Request) -> Credentials:
    """A bearer token wins over cookies, which may be of someone else's login."""
    service = service_of(request)
    bearer = bearer_token(request)
    cookies = {name: request.cookies.get(name) for name in service.login_cookies if not bearer}
    headers = {name: request.headers.get(name) for name in service.login_headers}
    return Credentials(
        bearer=bearer,
        cookies={name: value for name, value in cookies.items() if value},
        headers={name: value for name, value in headers.items() if value},
    )


def token_of(request: Request) -> str | None:
    """Raises if the login is a cookie, and another site's page may have sent the request."""
    credentials = credentials_of(request)
    if credentials.cookies:
        require_own_page(request, service_of(request).origins)
    return credentials.token


def bearer_token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return None
    return token.strip() or None


def log_in(request: Request, token: str | None) -> Caller:
    """The caller is remembered, so that a later refusal can be recorded against them."""
    request.state.caller = None
    caller = service_of(request).log_in(token, origin_of(request))
    request.state.caller = caller
    return caller


def _caller(
    request: Request, _shown_in_openapi: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Caller:
    caller = log_in(request, token_of(request))
    _require_shown_account(request, caller)
    return caller


def _require_shown_account(request: Request, caller: Caller) -> None:
    """A page names the account that it shows, since another tab may have replaced its cookie."""
    shown = request.headers.get("x-exportgate-account")
    if shown is None:
        return
    tenant, _, account_id = shown.partition(":")
    account = caller.account
    if (unquote(tenant), unquote(account_id)) != (account.tenant or "", account.id):
        raise problems.ACCOUNT_CHANGED()


def language_of(request: Request) -> Language:
    """Chinese or English, as Accept-Language prefers. With neither, the deployment's language."""
    header = request.headers.get("accept-language", "")[:_MAX_HEADER_KEPT].lower()
    offers = re.findall(r"(?:^|,) *(en|zh)\b[\w-]* *(?:; *q=(\d(?:\.\d*)?))?", header)
    best, weight = max(offers, key=lambda offer: float(offer[1] or 1), default=("", "0"))
    if not float(weight or 1):
        return service_of(request).settings.language
    return "zh" if best == "zh" else "en"


# FastAPI would send a plain function to a thread, where it waits behind those that do real work.
async def _service(request: Request) -> Service:
    return service_of(request)


async def _language(request: Request) -> Language:
    return language_of(request)


CurrentService = Annotated[Service, Depends(_service)]
CurrentCaller = Annotated[Caller, Depends(_caller)]
CurrentLanguage = Annotated[Language, Depends(_language)]
