"""Becoming another of the sample accounts with one click. They all have one password, so it gives nobody more."""

from fastapi import APIRouter

from exportgate import LOGIN_FAILED
from exportgate.web import CurrentCaller, RequestBody
from exportgate_iot.accounts.logins import Logins
from exportgate_iot.demo.people import ACCOUNT_IDS, PERSONAS


class Switch(RequestBody):
    login: str


def switch_router(logins: Logins) -> APIRouter:
    router = APIRouter(prefix="/demo", tags=["Demo"])

    @router.get("/accounts")
    def list_accounts(_: CurrentCaller) -> dict[str, list[dict[str, str]] | None]:
        items = [
            {"id": str(ACCOUNT_IDS[one.login]), "login": one.login, "name": one.name}
            for one in PERSONAS
        ]
        return {"items": items, "next": None}

    @router.post("/switch")
    def switch(_: CurrentCaller, body: Switch) -> dict[str, str]:
        if body.login not in ACCOUNT_IDS:
            raise LOGIN_FAILED()
        return {"access_token": logins.issue(ACCOUNT_IDS[body.login])}

    return router
