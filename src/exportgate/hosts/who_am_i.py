"""Asking the host who owns a token. Unlike checking a signature, this notices a logout."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from http import HTTPStatus
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2

from exportgate.credentials import Credentials
from exportgate.errors import SetupError
from exportgate.hosts.hosted import Who, member

_TIMEOUT_SECONDS = 5
_LOGGED_OUT = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


@dataclass(frozen=True)
class WhoAmI:
    """A login for `Hosted`. `id`, `tenant` and `status` are paths into the host's JSON answer.

    With `status`, only the value `ok` there is a success. `cookies` and `headers` name those of the
    visitor's request that are sent on too.
    """

    url: str
    _: KW_ONLY
    id: str
    tenant: str | None = None
    status: str | None = None
    ok: object = 200
    header: str = "Authorization"
    template: str = "Bearer {token}"
    cookies: Sequence[str] = ()
    headers: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise SetupError("The host's address must start with http:// or https://.")

    def __call__(self, token: str) -> Who | None:
        body = self.ask("GET", self.url, token)
        if body is None:
            return None
        who = Who.found_in(body, self.id, self.tenant)
        if self.status is None:
            return who
        status = str(member(body, self.status))
        if status == str(self.ok) and who:
            return who
        if self._is_unexpected(status, who):
            found = f"{self.status} = {status[:20]} and {'an' if who else 'no'} {self.id}"
            raise SetupError(
                f"The host's answer has {found}. "
                "If the host is working, fix `id`, `tenant`, `status` or `ok`."
            )
        return None

    def _is_unexpected(self, status: str, who: Who | None) -> bool:
        """Whether an answer that is not a success shows a failure, and not just a logout."""
        is_ok_without_id = status == str(self.ok)
        has_no_status = status == "None"
        is_server_error = re.fullmatch(r"5\d\d", status)
        if is_ok_without_id or has_no_status or is_server_error:
            return True
        # The host names an account but does not say `ok`, so `ok` is probably set wrongly.
        return who is not None and status not in map(str, _LOGGED_OUT)

    def ask(self, method: str, url: str, token: str, body: object = None) -> Any:
        """Return the host's JSON, or None if it rejects the token.

        A redirect counts as a rejection, and is not followed.
        """
        headers = self._headers_for(Credentials.of(token))
        if headers is None:
            return None
        answer = self._http.request(method, url, json=body, headers=headers)
        redirect = answer.next_request
        # A redirect to the same path is no login page. It means that the address is slightly wrong.
        if redirect and redirect.url.path.rstrip("/") == answer.url.path.rstrip("/"):
            raise SetupError(f"{url} redirects to {redirect.url}. Give that address.")
        if answer.status_code in _LOGGED_OUT or answer.is_redirect:
            return None
        try:
            return answer.raise_for_status().json()
        except ValueError:
            raise SetupError(
                f"{url} does not answer in JSON. Give the address of the API, not of a page."
            ) from None

    def _headers_for(self, credentials: Credentials) -> dict[str, str] | None:
        """None if a value cannot be sent on as it is."""
        # In a Cookie header, a semicolon would add another cookie.
        secrets = [credentials.bearer or "", *credentials.cookies.values()]
        text = "".join([*secrets, *credentials.headers.values()])
        if not (text.isascii() and text.isprintable()) or ";" in "".join(secrets):
            return None
        headers = dict(credentials.headers)
        if credentials.cookies:
            pairs = [f"{name}={value}" for name, value in credentials.cookies.items()]
            headers["Cookie"] = "; ".join(pairs)
        if credentials.bearer:
            headers[self.header] = self.template.format(token=credentials.bearer)
        return headers

    @cached_property
    def _http(self) -> httpx2.Client:
        # A cookie kept from one person's answer would log the next request in as that person.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        # A transport of our own ignores the environment's proxy, which would see every token.
        direct = httpx2.HTTPTransport()
        return httpx2.Client(
            transport=direct,
            cookies=no_cookies,
            timeout=_TIMEOUT_SECONDS,
            headers={"Accept": "application/json"},
        )
