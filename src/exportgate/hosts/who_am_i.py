"""Asking the host whose a token is. Unlike checking a signature, this sees that someone has logged out."""

import re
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
        who = Who.found_in(body, self.id, self.tenant)
        if self.status is None:
            return who
        status = str(member(body, self.status))
        if status == str(self.ok) and who:
            return who
        failed = status in (str(self.ok), "None") or re.fullmatch(r"5\d\d", status)
        if failed or (who and status not in map(str, _LOGGED_OUT)):
            has = f"{self.status} = {status[:20]} and {'an' if who else 'no'} {self.id}"
            raise SetupError(
                f"The host's answer has {has}. If the host is well, mend `id`, `tenant`, `status` or `ok`."
            )
        return None

    def ask(self, method: str, url: str, token: str, body: object = None) -> Any:
        """The host's JSON, or None if it turns the token away. A redirect counts as that, and is not followed."""
        if not (token.isascii() and token.isprintable()) or ";" in token:
            return None
        answer = self._http.request(
            method, url, json=body, headers={self.header: self.template.format(token=token)}
        )
        if answer.next_request and answer.next_request.url.path.rstrip(
            "/"
        ) == answer.url.path.rstrip("/"):
            raise SetupError(f"{url} redirects to {answer.next_request.url}. Give that address.")
        if answer.status_code in _LOGGED_OUT or answer.is_redirect:
            return None
        try:
            return answer.raise_for_status().json()
        except ValueError:
            raise SetupError(
                f"{url} does not answer in JSON. Give the address of the API, not of a page."
            ) from None

    @cached_property
    def _http(self) -> httpx2.Client:
        # A cookie kept from one person's answer would make the next person's request theirs. A proxy that the
        # environment names would see every token.
        no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        direct = httpx2.HTTPTransport()
        return httpx2.Client(
            transport=direct,
            cookies=no_cookies,
            timeout=_TIMEOUT_SECONDS,
            headers={"Accept": "application/json"},
        )
