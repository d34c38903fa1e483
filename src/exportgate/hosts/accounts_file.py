"""Accounts in a small TOML file, for trials. Logins are kept in memory, so it serves one process."""

import secrets
import threading
from collections import deque
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StrictInt

from exportgate.clock import Clock, system_clock
from exportgate.errors import SetupError, problems
from exportgate.identity import Account, Caller, Identity, Role, asking_host
from exportgate.scenes.scene import Declared, Scene
from exportgate.scope import ALL, NONE, In, Scope, all_of
from exportgate.toml_file import read_toml

if TYPE_CHECKING:
    from fastapi import APIRouter

_LOGIN_LASTS = timedelta(hours=8)
_MOST_FAILURES, _FAILURES_COUNT_FOR = 20, timedelta(minutes=1)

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


class AccountsFile(Identity):
    """The file is read at each request, so a change holds at once. Serve `router` for its login."""

    def __init__(self, path: str | Path, clock: Clock = system_clock) -> None:
        self._path = Path(path)
        self._clock = clock
        self._logins: dict[str, tuple[str, datetime]] = {}
        self._failures: deque[datetime] = deque(maxlen=_MOST_FAILURES)
        self._one_try = threading.Lock()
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
                known = (
                    []
                    if isinstance(mapped := self._scenes[name].scope, Declared)
                    else list(mapped or ())
                )
                for dimension in set(scope).difference(known) if isinstance(scope, dict) else ():
                    raise SetupError(
                        f"{self._path}: {name} is scoped by {', '.join(known)}, not by {dimension!r}."
                    )

    def authenticate(self, token: str) -> Account | None:
        login, until = self._logins.get(token, ("", self._clock()))
        return self._accounts().get(login) if self._clock() < until else None

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        found = self._accounts().get(account_id)
        return found if found and found.tenant == tenant else None

    def scope(self, account: Account, scene: str) -> Scope:
        chosen = self._entries()[account.id].scope.get(scene, "none")
        if isinstance(chosen, str):
            return ALL if chosen == "all" else NONE
        return all_of(In(dimension, values) for dimension, values in chosen.items())

    def manageable_roles(self, account: Account) -> list[Role]:
        fellows = (one for one in self._accounts().values() if one.tenant == account.tenant)
        return [
            Role(role, role) for role in sorted({role for one in fellows for role in one.roles})
        ]

    def holders(self, permission: str, tenant: str | None) -> list[Account]:
        return [
            one for one in self._accounts().values() if one.can(permission) and one.tenant == tenant
        ]

    def check_password(self, caller: Caller, password: str) -> bool:
        return self._has_password(caller.account.id, password)

    @property
    def router(self) -> "APIRouter":
        from fastapi import APIRouter, Header

        router = APIRouter(tags=["Login"])

        @router.post("/login")
        def log_in(body: _Login) -> dict[str, str]:
            with asking_host():
                return {"access_token": self._log_in(body.username.strip(), body.password)}

        @router.post("/logout", status_code=204)
        def log_out(authorization: Annotated[str, Header()] = "") -> None:
            self._logins.pop(authorization.rpartition(" ")[2], None)

        return router

    def _log_in(self, login: str, password: str) -> str:
        with self._one_try:
            now = self._clock()
            if (
                len(self._failures) == _MOST_FAILURES
                and now - self._failures[0] < _FAILURES_COUNT_FOR
            ):
                raise problems.LOGIN_LOCKED(minutes=1)
            if not self._has_password(login, password):
                self._failures.append(now)
                raise problems.LOGIN_FAILED()
            self._logins = {token: held for token, held in self._logins.items() if now < held[1]}
            self._logins[token := secrets.token_urlsafe()] = (login, now + _LOGIN_LASTS)
        return token

    def _has_password(self, login: str, password: str) -> bool:
        entry = self._entries().get(login)
        return entry is not None and secrets.compare_digest(ascii(entry.password), ascii(password))

    def _entries(self) -> dict[str, _Entry]:
        return read_toml(self._path, dict[str, _Entry])

    def _accounts(self) -> dict[str, Account]:
        told = {"roles", "permissions", "super_admin", "tenant", "email"}
        return {
            login: Account(login, one.name, **one.model_dump(include=told))
            for login, one in self._entries().items()
        }
