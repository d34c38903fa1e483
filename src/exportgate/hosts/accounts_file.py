"""Accounts in a small TOML file, for trials.

Logins are kept in memory, so it works with one API process only.
"""

import secrets
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt

from exportgate.clock import Clock, system_clock
from exportgate.errors import SetupError, problems
from exportgate.identity import Account, Caller, Identity, Role, asking_host
from exportgate.scenes.scene import Declared, Scene
from exportgate.scope import ALL, NONE, In, Scope, all_of
from exportgate.toml_file import read_toml

if TYPE_CHECKING:
    from fastapi import APIRouter

_SESSION_LIFETIME = timedelta(hours=8)
# This many failed logins within the window, of any accounts, block all logins.
_MAX_FAILURES = 20
_FAILURE_WINDOW = timedelta(minutes=1)

# A list, or a single value without brackets.
_Values = Annotated[
    list[StrictInt | str],
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    password: Annotated[str, Field(min_length=8)]
    name: str = ""
    roles: _Values = []
    permissions: list[str] = []
    super_admin: StrictBool = False
    tenant: StrictInt | str | None = None
    email: str | None = None
    scope: dict[str, Literal["all", "none"] | dict[str, _Values]] = {}


class _Login(BaseModel):
    model_config = ConfigDict(extra="forbid")

    username: str
    password: str


class _Session(NamedTuple):
    login: str
    expires_at: datetime


class AccountsFile(Identity):
    """An identity that reads the file at each request, so a change applies at once.

    Serve `router` for its login.
    """

    def __init__(self, path: str | Path, clock: Clock = system_clock) -> None:
        self._path = Path(path)
        self._clock = clock
        self._sessions: dict[str, _Session] = {}
        self._failures: deque[datetime] = deque(maxlen=_MAX_FAILURES)
        self._login_lock = threading.Lock()
        self._scenes: dict[str, Scene] = {}

    def learn(self, scenes: Sequence[Scene]) -> None:
        self._scenes = {scene.name: scene for scene in scenes}
        self.check()

    def check(self) -> None:
        for login, entry in self._entries().items():
            for name, scope in entry.scope.items():
                if name not in self._scenes:
                    raise SetupError(
                        f"{self._path}: {login} has a scope for {name!r}, which is not a scene."
                    )
                if isinstance(scope, dict):
                    self._check_dimensions(self._scenes[name], scope)

    def _check_dimensions(self, scene: Scene, dimensions: Iterable[str]) -> None:
        known = [] if isinstance(scene.scope, Declared) else list(scene.scope or ())
        for dimension in dimensions:
            if dimension not in known:
                raise SetupError(
                    f"{self._path}: {scene.name} is scoped by {', '.join(known)}, "
                    f"not by {dimension!r}."
                )

    def authenticate(self, token: str) -> Account | None:
        session = self._sessions.get(token)
        if session is None or self._clock() >= session.expires_at:
            return None
        return self._accounts().get(session.login)

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        found = self._accounts().get(account_id)
        return found if found and found.tenant == tenant else None

    def scope(self, account: Account, scene: str) -> Scope:
        chosen = self._entries()[account.id].scope.get(scene, "none")
        if isinstance(chosen, str):
            return ALL if chosen == "all" else NONE
        return all_of(In(dimension, values) for dimension, values in chosen.items())

    def manageable_roles(self, account: Account) -> list[Role]:
        role_ids: set[str] = set()
        for other in self._accounts().values():
            if other.tenant == account.tenant:
                role_ids.update(other.roles)
        return [Role(id=role_id, name=role_id) for role_id in sorted(role_ids)]

    def holders(self, permission: str, tenant: str | None) -> list[Account]:
        accounts = self._accounts().values()
        return [one for one in accounts if one.can(permission) and one.tenant == tenant]

    def check_password(self, caller: Caller, password: str) -> bool:
        return self._has_password(caller.account.id, password)

    @property
    def router(self) -> "APIRouter":
        from fastapi import APIRouter, Header  # Workers load this module too, and need no FastAPI.

        router = APIRouter(tags=["Login"])

        @router.post("/login")
        def log_in(body: _Login) -> dict[str, str]:
            with asking_host():
                return {"access_token": self._log_in(body.username.strip(), body.password)}

        @router.post("/logout", status_code=204)
        def log_out(authorization: Annotated[str, Header()] = "") -> None:
            token = authorization.rpartition(" ")[2]
            self._sessions.pop(token, None)

        return router

    def _log_in(self, login: str, password: str) -> str:
        with self._login_lock:
            now = self._clock()
            if self._is_locked(now):
                raise problems.LOGIN_LOCKED(minutes=1)
            if not self._has_password(login, password):
                self._failures.append(now)
                raise problems.LOGIN_FAILED()
            self._sessions = {
                token: session
                for token, session in self._sessions.items()
                if now < session.expires_at
            }
            token = secrets.token_urlsafe()
            self._sessions[token] = _Session(login, expires_at=now + _SESSION_LIFETIME)
        return token

    def _is_locked(self, now: datetime) -> bool:
        return len(self._failures) == _MAX_FAILURES and now - self._failures[0] < _FAILURE_WINDOW

    def _has_password(self, login: str, password: str) -> bool:
        entry = self._entries().get(login)
        # `compare_digest` takes only ASCII text, so other characters are escaped first.
        return entry is not None and secrets.compare_digest(ascii(entry.password), ascii(password))

    def _entries(self) -> dict[str, _Entry]:
        return read_toml(self._path, dict[str, _Entry])

    def _accounts(self) -> dict[str, Account]:
        members = {"roles", "permissions", "super_admin", "tenant", "email"}
        return {
            login: Account(login, entry.name, login=login, **entry.model_dump(include=members))
            for login, entry in self._entries().items()
        }
