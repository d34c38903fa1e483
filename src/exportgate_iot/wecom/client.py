"""The four WeCom calls that the sync needs, written from WeCom's documentation."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from email.message import Message
from email.utils import collapse_rfc2231_value
from functools import partial
from typing import Any, BinaryIO, NamedTuple, TypeVar

import httpx2

from exportgate import Clock, SetupError
from exportgate_iot.settings import PlatformSettings

_Answer = TypeVar("_Answer")

_STALE_TOKEN_CODES = {40001, 40014, 42001}
_RETRYABLE_CODES = {-1, 45009, 45033}
_CONFIGURATION_ERRORS = {
    40001: "the secret is wrong",
    40013: "the corp id is wrong",
    60020: "this server's address is not among the application's trusted IPs",
    301056: "WeCom's approval application is turned off",
}
_FORBIDDEN = 301055
_PERIOD_TOO_LONG = 301112
_BAD_MEDIA_ID = 40007
_NEEDS_RANGES = 830002

_MAX_ATTEMPTS = 5
_SECONDS_BETWEEN_CALLS = 60 / 600  # At most 600 calls a minute.
_MAX_LIST_WINDOW = timedelta(days=30)
_MIN_LIST_WINDOW = timedelta(minutes=1)
_RANGE_BYTES = 20_000_000
_MAX_FILE_BYTES = 200 << 20  # 200 MiB.


class WeComError(Exception):
    """A call to WeCom failed.

    The message has only our own words and WeCom's code. WeCom's `errmsg` and the URL are left out,
    because they may contain a secret or a token.
    """

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message if code is None else f"{message} (errcode {code})")
        self.code = code


class UnreachableError(WeComError):
    """No call can succeed at present, so the sync stops and does not try each approval."""


class ForbiddenError(WeComError):
    """The application may not read this. The cause may be just one approval or one template."""


class GoneError(WeComError):
    """This file can never be copied."""


class _Token(NamedTuple):
    value: str
    renew_at: datetime


class WeCom:
    def __init__(
        self, settings: PlatformSettings, clock: Clock, sleep: Callable[[float], None] = time.sleep
    ) -> None:
        if not (settings.wecom_corp_id and settings.wecom_secret):
            raise SetupError("The WeCom sync needs JUNHONG_WECOM_CORP_ID and JUNHONG_WECOM_SECRET.")
        self._credentials = {
            "corpid": settings.wecom_corp_id,
            "corpsecret": settings.wecom_secret.get_secret_value(),
        }
        self._base_url = settings.wecom_base_url.rstrip("/")
        self._clock = clock
        self._sleep = sleep
        self._token: _Token | None = None
        # Use a bare transport: httpx's client logs each URL, and URLs carry the secret and token.
        try:
            proxy = settings.wecom_proxy.get_secret_value() if settings.wecom_proxy else None
            self._transport = httpx2.HTTPTransport(proxy=proxy)
        except (ValueError, httpx2.InvalidURL):
            raise SetupError(
                "JUNHONG_WECOM_PROXY must be a URL such as http://host:3128."
            ) from None

    def approval_numbers(self, template: str, since: datetime, until: datetime) -> Iterator[str]:
        """Yield the numbers of a template's approvals that were submitted in the period."""
        while since < until:
            end = min(until, since + _MAX_LIST_WINDOW)
            yield from self._list_window(template, since, end)
            since = end

    def _list_window(self, template: str, start: datetime, end: datetime) -> Iterator[str]:
        """If WeCom finds the period too long, list each half. A number may then come twice."""
        try:
            yield from self._list_pages(template, start, end)
            return
        except WeComError as error:
            if error.code != _PERIOD_TOO_LONG:
                raise
        if end - start <= _MIN_LIST_WINDOW:
            raise WeComError("WeCom finds even one minute too long to list", _PERIOD_TOO_LONG)
        middle = start + (end - start) / 2
        yield from self._list_window(template, start, middle)
        yield from self._list_window(template, middle, end)

    def _list_pages(self, template: str, start: datetime, end: datetime) -> Iterator[str]:
        cursor = ""
        while True:
            body = {
                "starttime": str(int(start.timestamp())),
                "endtime": str(int(end.timestamp())),
                "size": 100,
                "new_cursor": cursor,
                "filters": [{"key": "template_id", "value": template}],
            }
            page = self._call("POST", "oa/getapprovalinfo", _read_json, json=body)
            yield from map(str, page.get("sp_no_list") or ())
            # A short page may not be the last. Only a missing cursor marks the end.
            cursor = page.get("new_next_cursor") or ""
            if not cursor:
                return

    def detail(self, sp_no: str) -> Any:
        answer = self._call("POST", "oa/getapprovaldetail", _read_json, json={"sp_no": sp_no})
        return answer.get("info")

    def download(self, media_id: str, file: BinaryIO) -> str | None:
        """Write the media to `file`, and return its file name."""
        try:
            headers = self._fetch_media(media_id, file, start=0, headers={})
            return _file_name(headers)
        except WeComError as error:
            if error.code != _NEEDS_RANGES:
                raise
        return self._download_in_ranges(media_id, file)

    def _download_in_ranges(self, media_id: str, file: BinaryIO) -> str | None:
        start = 0
        while True:
            byte_range = f"bytes={start}-{start + _RANGE_BYTES - 1}"
            headers = self._fetch_media(media_id, file, start=start, headers={"Range": byte_range})
            span, _, size = headers.get("content-range", "").rpartition("/")
            end = file.tell()
            if not (span.startswith(f"bytes {start}-") and size.isdigit() and end > start):
                raise WeComError("WeCom answered a range with other bytes than were asked for")
            if end >= int(size):
                return _file_name(headers)
            start = end

    def _fetch_media(
        self, media_id: str, file: BinaryIO, start: int, headers: dict[str, str]
    ) -> httpx2.Headers:
        """Write the response's body to `file` at `start`, and return the response's headers."""
        save = partial(_save_file, file=file, start=start)
        return self._call("GET", "media/get", save, params={"media_id": media_id}, headers=headers)

    def _call(
        self,
        method: str,
        path: str,
        read: Callable[[httpx2.Response], _Answer],
        params: Any = None,
        **options: Any,
    ) -> _Answer:
        """Call with an access token. If the token is stale, get a new one and call once more."""

        def send() -> _Answer:
            with_token = {**(params or {}), "access_token": self._access_token()}
            return self._send(method, path, read, params=with_token, **options)

        try:
            return send()
        except WeComError as error:
            if error.code not in _STALE_TOKEN_CODES or self._token is None:
                raise
        self._token = None
        return send()

    def _access_token(self) -> str:
        if self._token is None or self._token.renew_at <= self._clock():
            # Clear it first. If the request fails, `_call` must see that there is no token.
            self._token = None
            self._token = self._request_token()
        return self._token.value

    def _request_token(self) -> _Token:
        try:
            answer = self._send("GET", "gettoken", _read_json, params=self._credentials)
            # Renew early, so that the token does not expire during a call.
            lifetime = timedelta(seconds=answer["expires_in"] * 0.9)
            return _Token(answer["access_token"], renew_at=self._clock() + lifetime)
        except (KeyError, TypeError):
            raise UnreachableError("WeCom gave no access token") from None
        except WeComError as error:
            raise UnreachableError(f"WeCom gave no access token: {error}") from None

    def _send(
        self,
        method: str,
        path: str,
        read: Callable[[httpx2.Response], _Answer],
        params: Any,
        **options: Any,
    ) -> _Answer:
        """Send a request. Retry with backoff on a network error, an HTTP error or a busy code."""
        url = f"{self._base_url}/{path}"
        timeout = {"timeout": httpx2.Timeout(30).as_dict()}
        for attempt in range(_MAX_ATTEMPTS):
            self._sleep(2**attempt if attempt else _SECONDS_BETWEEN_CALLS)
            request = httpx2.Request(method, url, params=params, extensions=timeout, **options)
            try:
                with closing(self._transport.handle_request(request)) as response:
                    if response.is_success:
                        return read(response)
                    failure = f"HTTP {response.status_code}"
            except httpx2.RequestError as error:
                failure = type(error).__name__
            except WeComError as error:
                if error.code not in _RETRYABLE_CODES:
                    raise
                failure = f"errcode {error.code}"
        message = f"WeCom failed {_MAX_ATTEMPTS} times on {path}, last with {failure}"
        if path == "media/get":
            # One download that keeps failing must not stop the sync of the other approvals.
            raise WeComError(message)
        raise UnreachableError(message)

    def close(self) -> None:
        self._transport.close()


def _read_json(response: httpx2.Response) -> dict[str, Any]:
    response.read()
    answer = None
    with suppress(ValueError):
        answer = response.json()
    if not isinstance(answer, dict) or not isinstance(answer.get("errcode", 0), int):
        raise WeComError("WeCom's answer is not the JSON that it documents")
    code = answer.get("errcode", 0)
    if code in _CONFIGURATION_ERRORS:
        raise UnreachableError(_CONFIGURATION_ERRORS[code], code)
    if code == _FORBIDDEN:
        raise ForbiddenError(
            "the application may not read approvals, or not those of this applicant or template",
            code,
        )
    if code == _BAD_MEDIA_ID:
        raise GoneError("WeCom no longer has the file", code)
    if code:
        raise WeComError("WeCom refused the call", code)
    return answer


def _save_file(response: httpx2.Response, file: BinaryIO, start: int) -> httpx2.Headers:
    if "content-disposition" not in response.headers:
        # An error comes as a small JSON body in place of the file.
        _read_json(response)
        raise WeComError("WeCom sent neither a file nor an error")
    file.seek(start)
    file.truncate()
    for chunk in response.iter_bytes():
        if file.tell() + len(chunk) > _MAX_FILE_BYTES:
            raise GoneError(f"the file is over {_MAX_FILE_BYTES >> 20} MiB")
        file.write(chunk)
    return response.headers


def _file_name(headers: httpx2.Headers) -> str | None:
    message = Message()
    message["content-disposition"] = headers["content-disposition"]
    parameters = message.get_params([], "content-disposition")
    names = [value for key, value in parameters if key == "filename"]
    if not names:
        return None
    # Prefer `filename*`, which states its charset. It is parsed into a tuple, and so sorts last.
    names.sort(key=lambda name: isinstance(name, tuple))
    return collapse_rfc2231_value(names[-1])
