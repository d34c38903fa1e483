"""Routes to switch to another sample account with one click.

All sample accounts have the same password, so this gives nobody more access.
"""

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
            {"id": str(ACCOUNT_IDS[persona.login]), "login": persona.login, "name": persona.name}
            for persona in PERSONAS
        ]
        return {"items": items, "next": None}

    @router.post("/switch")
    def switch(_: CurrentCaller, body: Switch) -> dict[str, str]:
        if body.login not in ACCOUNT_IDS:
            raise LOGIN_FAILED()
        return {"access_token": logins.issue(ACCOUNT_IDS[body.login])}

    return router
