"""Routes to log in, log out, and read one's own account."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, StringConstraints

from exportgate.web import CurrentCaller, RequestBody, refuse_unread_input
from exportgate_iot.accounts.logins import TOKEN_LIFETIME, Logins

_ShortText = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")]


class Credentials(RequestBody):
    username: _ShortText
    password: _ShortText


class Token(BaseModel):
    access_token: str
    token_type: str = "bearer"  # noqa: S105
    expires_in: int = int(TOKEN_LIFETIME.total_seconds())


class Me(BaseModel):
    id: str
    name: str
    super_admin: bool
    roles: list[str]
    permissions: list[str]


def login_router(logins: Logins) -> APIRouter:
    router = APIRouter(tags=["Login"], dependencies=[Depends(refuse_unread_input)])

    @router.post("/login")
    def log_in(body: Credentials) -> Token:
        return Token(access_token=logins.log_in(body.username, body.password))

    @router.post("/logout", status_code=204)
    def log_out(caller: CurrentCaller) -> None:
        logins.log_out(caller.token)

    @router.get("/me")
    def me(caller: CurrentCaller) -> Me:
        """The account, with the roles and permissions that menus go by."""
        permissions = sorted(caller.account.permissions)
        return Me.model_validate(vars(caller.account) | {"permissions": permissions})

    return router
