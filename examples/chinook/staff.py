"""Chinook's employees as accounts.

A real host has its own login. This one is only good enough for trying things out.
"""

import secrets
from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter

from exportgate import Account, Caller, Identity, In, Permission, Problem, Role, Scope, Source
from exportgate.web import RequestBody

WRONG_LOGIN = Problem(
    "login_failed", 401, "The user name or the password is wrong.", "用户名或密码错误。"
)


class Credentials(RequestBody):
    username: str
    password: str


class Staff(Identity):
    def __init__(self, db: Source, employee: sa.Table, password: str) -> None:
        self._db = db
        self._employee = employee
        self._password = password
        self._logins: dict[str, int] = {}

    def authenticate(self, token: str) -> Account | None:
        if token not in self._logins:
            return None
        return self.account(str(self._logins[token]), tenant=None)

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        person = self._people().get(int(account_id))
        if person is None:
            return None
        return _account_of(person)

    def holders(self, permission: str, tenant: str | None) -> list[Account]:
        accounts = [_account_of(person) for person in self._people().values()]
        return [account for account in accounts if account.can(permission)]

    def check_password(self, caller: Caller, password: str) -> bool:
        return self._is_the_password(password)

    def scope(self, account: Account, scene: str) -> Scope:
        """The customers of the employee and of everyone below them."""
        people = self._people()
        team = {int(account.id)}
        while True:
            reports = {id_ for id_, person in people.items() if person.ReportsTo in team}
            if reports <= team:
                return In("rep", team)
            team |= reports

    def manageable_roles(self, account: Account) -> list[Role]:
        titles = {person.Title for person in self._people().values()}
        return [Role(title, title) for title in sorted(titles)]

    def login_router(self) -> APIRouter:
        router = APIRouter(tags=["Login"])

        @router.post("/login")
        def login(body: Credentials) -> dict[str, str]:
            ids = {person.FirstName.lower(): id_ for id_, person in self._people().items()}
            id_ = ids.get(body.username.strip().lower())
            if not self._is_the_password(body.password) or id_ is None:
                raise WRONG_LOGIN()
            token = secrets.token_urlsafe()
            self._logins[token] = id_
            return {"access_token": token}

        return router

    def _is_the_password(self, password: str) -> bool:
        # `compare_digest` accepts only ASCII text.
        return secrets.compare_digest(ascii(password), ascii(self._password))

    def _people(self) -> dict[Any, Any]:
        columns = self._employee.c["EmployeeId", "FirstName", "LastName", "Title", "ReportsTo"]
        with self._db.reading() as connection:
            return {person.EmployeeId: person for person in connection.execute(sa.select(*columns))}


def _account_of(person: Any) -> Account:
    """The sample's own e-mail addresses are replaced, so that no message is ever sent to them."""
    login = person.FirstName.lower()
    permissions = ["export:customer", "export:invoice", "export:revenue"]
    if login == "michael":
        # The security officer has each of the engine's permissions, except that to manage grants.
        permissions += [each for each in Permission if each != Permission.MANAGE_GRANTS]
    return Account(
        person.EmployeeId,
        f"{person.FirstName} {person.LastName}",
        login=login,
        roles=[person.Title],
        permissions=permissions,
        super_admin=login == "andrew",
        email=f"{login}@example.com",
    )
