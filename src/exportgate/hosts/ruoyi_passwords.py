"""Checking the password of a RuoYi user, for step-up.

Every version keeps a bcrypt hash in `sys_user`. Only 3.9.2 and later have a route that checks a
password, so that is asked only where the hash cannot be used.
"""

from dataclasses import dataclass
from http import HTTPStatus

import httpx2
import sqlalchemy as sa
from pwdlib.hashers.bcrypt import BcryptHasher

from exportgate.errors import SetupError
from exportgate.hosts.who_am_i import WhoAmI
from exportgate.identity import Caller
from exportgate.scenes.sources import Source

_user = sa.table("sys_user", sa.column("user_id"), sa.column("password"))

_BCRYPT_MAX_BYTES = 72  # The algorithm reads no more, and the library refuses more.
_NO_SUCH_ROUTE = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)
_CANNOT_CHECK = (
    "This RuoYi has no POST /unlockscreen, so a password must be checked against its bcrypt hash. "
    "Let the database user read sys_user.password."
)


@dataclass(frozen=True)
class RuoYiPasswords:
    source: Source
    login: WhoAmI
    unlock_url: str

    def is_correct(self, caller: Caller, password: str) -> bool:
        stored = self._stored_hash(caller.account.id)
        if stored and BcryptHasher.identify(stored):
            return BcryptHasher().verify(password.encode()[:_BCRYPT_MAX_BYTES], stored)
        return self._ask_server(caller.token, password)

    def _stored_hash(self, account_id: str) -> str | None:
        """None also if the column is kept from the database user."""
        statement = sa.select(_user.c.password).where(_user.c.user_id == int(account_id))
        with self.source.engine.connect() as connection:
            try:
                stored: str | None = connection.scalar(statement)
            except sa.exc.DBAPIError as error:
                if error.connection_invalidated:
                    raise
                return None
        return stored

    def _ask_server(self, token: str, password: str) -> bool:
        try:
            answer = self.login.ask("POST", self.unlock_url, token, body={"password": password})
        except httpx2.HTTPStatusError as error:
            if error.response.status_code in _NO_SUCH_ROUTE:
                raise SetupError(_CANNOT_CHECK) from None
            raise
        if answer is None:
            return False
        # A missing route may have the code 500, like a wrong password. Its message names the route.
        if answer["code"] in _NO_SUCH_ROUTE or "unlockscreen" in str(answer.get("msg")):
            raise SetupError(_CANNOT_CHECK)
        return bool(answer["code"] == HTTPStatus.OK)
