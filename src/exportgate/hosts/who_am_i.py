"""Asking the host whose a token is. Unlike checking a signature, this sees that someone has logged out."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from http import HTTPStatus
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx2

from exportgate.errors import SetupError
from exportgate.hosts.hosted import Who, member

_TIMEOUT_SECONDS = 5
_LOGGED_OUT = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


@dataclass(frozen=True)
class WhoAmI:
    """`id`, `tenant` and `status` are paths into the answer. With `status`, only the value `ok` there is a success."""

    url: str
    _: KW_ONLY
    id: str
    tenant: str | None = None
    status: str | None = None
    ok: object = 200
    header: str = "Authorization"
    template: str = "Bearer {token}"

    def __post_init__(self) -> None:
        if not self.url.startswith(("http://", "https://")):
            raise SetupError("The host's address must start with http:// or https://.")

    def __call__(self, token: str) -> Who | None:
        if (body := self.ask("GET", self.url, token)) is None:
            return None
        if self.status and (status := member(body, self.status)) != self.ok:
            if status is None or status in range(500, 600):
                raise LookupError(f"The answer of {self.url} has {self.status} = {status}.")
            return None
        who = Who.found_in(body, self.id, self.tenant)
        if who is None and self.status:
            raise LookupError(f"The answer of {self.url} is a success, but lacks {self.id} or the tenant.")
        return who

    def ask(self, method: str, url: str, token: str, body: object = None) -> Any:
        """The host's JSON, or None if it turns the token away. A redirect counts as that, and is not followed."""
        if not (token.isascii() and token.isprintable()) or ";" in token:
            return None
        answer = self._http.request(method, url, json=body, headers={self.header: self.template.format(token=token)})
        if answer.status_code in _LOGGED_OUT or answer.is_redirect:
            return None
        return answer.raise_for_status().json()

    @cached_property
    def _http(self) -> httpx2.Client:
        # A cookie kept from one person's answer would make the next person's request theirs. A proxy that the
        # environment names would see every token.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        direct = httpx2.HTTPTransport()
        return httpx2.Client(
            transport=direct, cookies=no_cookies, timeout=_TIMEOUT_SECONDS, headers={"Accept": "application/json"}
        )
