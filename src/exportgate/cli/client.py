"""The HTTP client of the commands that talk to a running service. It uses only the API."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import httpx2
import typer

from exportgate.errors import ExportGateError

DEFAULT_URL = "http://127.0.0.1:8000"
Url = Annotated[
    str, typer.Option(envvar="EXPORTGATE_URL", help="The service, such as http://127.0.0.1:8000.")
]
User = Annotated[
    str | None,
    typer.Option("--user", "--username", "-u", envvar="EXPORTGATE_USER", help="Log in as."),
]
Password = Annotated[
    str | None, typer.Option(envvar="EXPORTGATE_PASSWORD", help="Asked for if it is needed.")
]
Token = Annotated[
    str | None,
    typer.Option(envvar="EXPORTGATE_TOKEN", help="A bearer token, in place of logging in."),
]

_API = "/api/admin"
_RETRY_SECONDS = 60


class CommandError(ExportGateError):
    code = "command_failed"


class RefusedError(CommandError):
    """The service answered with a problem."""

    def __init__(self, problem: dict[str, Any]) -> None:
        super().__init__(
            f"{problem['detail']} [{problem['code']}, trace id {problem.get('trace_id')}]"
        )
        self.code = problem["code"]
        self.problem = problem


class Client:
    def __init__(self, http: httpx2.Client, password: str | None) -> None:
        self.http = http
        self._password = password

    def call(self, method: str, path: str, **options: Any) -> Any:
        response = checked(self.http.request(method, path, **options))
        try:
            return response.json()
        except ValueError:
            raise CommandError(
                f"{response.url} did not answer in JSON. Is --url an exportgate service?"
            ) from None

    def call_with_retries(self, method: str, path: str) -> Any:
        """Retry while the service or its database restarts. The call must be safe to repeat."""
        for _ in range(_RETRY_SECONDS):
            try:
                response = self.http.request(method, path)
                if not response.is_server_error:
                    return checked(response).json()
            except httpx2.TransportError:
                pass
            time.sleep(1)
        return self.call(method, path)

    def items(self, path: str, **params: Any) -> Iterator[Any]:
        """Yield the items of every page."""
        cursor: str | None = ""
        while cursor is not None:
            page = self.call("GET", path, params={**params, "cursor": cursor})
            yield from page["items"]
            cursor = page["next"]

    def forget_password(self) -> None:
        self._password = None

    def password(self) -> str:
        """Return the password, and ask for it if it is not known yet."""
        if not self._password:
            self._password = typer.prompt("Password", hide_input=True, err=True)
        return str(self._password)


@contextmanager
def connect(
    url: str, user: str | None, password: str | None, token: str | None
) -> Iterator[Client]:
    """Open a client. Without a token, log in first."""
    if user and token:
        raise CommandError(
            "There is both a user and a token, by option or EXPORTGATE_ variable. Give one only."
        )
    language = "zh" if os.environ.get("LANG", "").startswith("zh") else "en"
    headers = {"User-Agent": "exportgate-cli", "Accept-Language": language}
    timeout = httpx2.Timeout(330, connect=10)
    try:
        with httpx2.Client(base_url=_api_url(url), headers=headers, timeout=timeout) as http:
            client = Client(http, password)
            http.headers["Authorization"] = _bearer_header(token or _log_in(client, user))
            yield client
    except (httpx2.TransportError, httpx2.InvalidURL) as error:
        raise CommandError(f"{url} cannot be reached: {error}. Is the service running?") from None


def _api_url(url: str) -> str:
    """Accept the service's address with or without its scheme and the API's path."""
    if "://" not in url:
        url = f"http://{url}"
    root = url.strip().rstrip("/").removesuffix(_API)
    return root + _API


def _log_in(client: Client, user: str | None) -> str:
    username = user or typer.prompt("User", err=True)
    login = {"username": username, "password": client.password()}
    token: str = client.call("POST", "/login", json=login)["access_token"]
    return token


def _bearer_header(token: str) -> str:
    if not (token.isascii() and token.strip().isprintable()):
        raise CommandError("The token holds characters that no token has. Copy it again.")
    return f"Bearer {token.strip().removeprefix('Bearer ')}"


def checked(response: httpx2.Response) -> httpx2.Response:
    """Return a successful response, and raise an error for any other."""
    if response.is_success:
        return response
    response.read()
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        raise RefusedError(response.json())
    raise CommandError(
        f"{response.url} answered {response.status_code}. Is --url an exportgate service?"
    )


def printable(line: str) -> str:
    """Replace control characters with spaces.

    Other people's text must not send commands to the terminal, or start a line of its own.
    """
    return "".join(char if char.isprintable() else " " for char in line)


def rows_in_words(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"
