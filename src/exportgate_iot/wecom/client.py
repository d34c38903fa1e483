"""The four WeCom calls that the sync needs, written from WeCom's documentation."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime, timedelta
from email.message import Message
from email.utils import collapse_rfc2231_value
from typing import Any, BinaryIO, TypeVar

import httpx2

from exportgate import Clock, SetupError
from exportgate_iot.settings import PlatformSettings

_Answer = TypeVar("_Answer")

_STALE_TOKEN = {40001, 40014, 42001}
_BUSY = {-1, 45009, 45033}
_CONFIGURATION = {
    40001: "the secret is wrong",
    40013: "the corp id is wrong",
    60020: "this server's address is not among the application's trusted IPs",
    301055: "the application may not read approvals",
}
_BAD_MEDIA_ID, _NEEDS_RANGES = 40007, 830002

_TRIES = 5
_SECONDS_A_CALL = 60 / 600
_LONGEST_WINDOW = timedelta(days=30)
_RANGE_BYTES = 20_000_000
_MAX_FILE_BYTES = 200 << 20


class WeComError(Exception):
    """Its message is our own words and WeCom's code. WeCom's `errmsg`, like any URL, may hold a secret or a token."""

    def __init__(self, said: str, code: int | None = None) -> None:
        super().__init__(said if code is None else f"{said} (errcode {code})")
        self.code = code


class UnreachableError(WeComError):
    """No call can succeed for now, so the sync stops instead of failing on each approval in turn."""


class GoneError(WeComError):
    """This file can never be copied."""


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
        self._token: tuple[str, datetime] | None = None
        # A bare transport, because httpx's client logs each URL, and secret and token travel in the URL.
        try:
            proxy = settings.wecom_proxy.get_secret_value() if settings.wecom_proxy else None
            self._transport = httpx2.HTTPTransport(proxy=proxy)
        except (ValueError, httpx2.InvalidURL):
            raise SetupError(
                "JUNHONG_WECOM_PROXY must be a URL such as http://host:3128."
            ) from None

    def approval_numbers(self, template: str, since: datetime, until: datetime) -> Iterator[str]:
        """Those of one template that were submitted in the period. A short page is not the end; no cursor is."""
        while since < until:
            end, cursor = min(until, since + _LONGEST_WINDOW), ""
            asked = {
                "starttime": str(int(since.timestamp())),
                "endtime": str(int(end.timestamp())),
                "size": 100,
            }
            while True:
                body = {
                    **asked,
                    "new_cursor": cursor,
                    "filters": [{"key": "template_id", "value": template}],
                }
                page = self._call("POST", "oa/getapprovalinfo", _json, json=body)
                yield from map(str, page.get("sp_no_list") or ())
                if not (cursor := page.get("new_next_cursor") or ""):
                    break
            since = end

    def detail(self, sp_no: str) -> Any:
        return self._call("POST", "oa/getapprovaldetail", _json, json={"sp_no": sp_no}).get("info")

    def download(self, media_id: str, file: BinaryIO) -> str | None:
        """Write the file, and give its name."""

        def fetch(start: int, headers: dict[str, str]) -> httpx2.Headers:
            return self._call(
                "GET",
                "media/get",
                lambda got: _save(got, file, start),
                {"media_id": media_id},
                headers=headers,
            )

        try:
            return _file_name(fetch(0, {}))
        except WeComError as error:
            if error.code != _NEEDS_RANGES:
                raise
        done = 0
        while True:
            headers = fetch(done, {"Range": f"bytes={done}-{done + _RANGE_BYTES - 1}"})
            span, _, size = headers.get("content-range", "").rpartition("/")
            if not (span.startswith(f"bytes {done}-") and size.isdigit() and file.tell() > done):
                raise WeComError("WeCom answered a range with other bytes than were asked for")
            if (done := file.tell()) >= int(size):
                return _file_name(headers)

    def _call(
        self,
        method: str,
        path: str,
        read: Callable[[httpx2.Response], _Answer],
        params: Any = None,
        **options: Any,
    ) -> _Answer:
        def send() -> _Answer:
            return self._send(
                method,
                path,
                read,
                {**(params or {}), "access_token": self._access_token()},
                **options,
            )

        try:
            return send()
        except WeComError as error:
            if error.code not in _STALE_TOKEN or self._token is None:
                raise
        self._token = None
        return send()

    def _access_token(self) -> str:
        if self._token is None or self._token[1] <= self._clock():
            self._token = None
            try:
                answer = self._send("GET", "gettoken", _json, self._credentials)
                self._token = (
                    answer["access_token"],
                    self._clock() + timedelta(seconds=answer["expires_in"] * 0.9),
                )
            except (KeyError, TypeError):
                raise UnreachableError("WeCom gave no access token") from None
            except WeComError as error:
                raise UnreachableError(f"WeCom gave no access token: {error}") from None
        return self._token[0]

    def _send(
        self,
        method: str,
        path: str,
        read: Callable[[httpx2.Response], _Answer],
        params: Any,
        **options: Any,
    ) -> _Answer:
        timeout = {"timeout": httpx2.Timeout(30).as_dict()}
        for attempt in range(_TRIES):
            self._sleep(2**attempt if attempt else _SECONDS_A_CALL)
            request = httpx2.Request(
                method, f"{self._base_url}/{path}", params=params, extensions=timeout, **options
            )
            try:
                with closing(self._transport.handle_request(request)) as response:
                    if response.is_success:
                        return read(response)
                    fault = f"HTTP {response.status_code}"
            except httpx2.RequestError as error:
                fault = type(error).__name__
            except WeComError as error:
                if error.code not in _BUSY:
                    raise
                fault = f"errcode {error.code}"
        # One file that keeps breaking off must not hold up all the other approvals.
        kind = WeComError if path == "media/get" else UnreachableError
        raise kind(f"WeCom failed {_TRIES} times on {path}, last with {fault}")

    def close(self) -> None:
        self._transport.close()


def _json(response: httpx2.Response) -> dict[str, Any]:
    response.read()
    answer = None
    with suppress(ValueError):
        answer = response.json()
    if not isinstance(answer, dict) or not isinstance(code := answer.get("errcode", 0), int):
        raise WeComError("WeCom's answer is not the JSON that it documents")
    if code in _CONFIGURATION:
        raise UnreachableError(_CONFIGURATION[code], code)
    if code == _BAD_MEDIA_ID:
        raise GoneError("WeCom no longer has the file", code)
    if code:
        raise WeComError("WeCom refused the call", code)
    return answer


def _save(response: httpx2.Response, file: BinaryIO, start: int) -> httpx2.Headers:
    if (
        "content-disposition" not in response.headers
    ):  # An error comes as a small JSON body in place of the file.
        _json(response)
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
    names = [
        value for key, value in message.get_params([], "content-disposition") if key == "filename"
    ]
    names.sort(
        key=lambda name: isinstance(name, tuple)
    )  # `filename*` is the one that comes with its charset.
    return collapse_rfc2231_value(names[-1]) if names else None
