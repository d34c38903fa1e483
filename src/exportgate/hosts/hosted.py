"""An identity made of functions: one says whose a token is, and the others what the host knows of that account."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple
from uuid import UUID

from exportgate.identity import Account, Caller, Identity, Role
from exportgate.scope import Scope


class Who(NamedTuple):
    id: str
    tenant: str | None = None

    @classmethod
    def found_in(cls, document: object, id_path: str, tenant_path: str | None) -> "Who | None":
        """None unless both are there: an account that lost its tenant could pass for one that has none."""
        found = [member(document, path) for path in (id_path, tenant_path) if path]
        usable = all(type(value) in (int, str) and value != "" for value in found)
        return cls(*map(str, found)) if usable else None


def member(document: object, path: str) -> Any:
    """Of JSON objects within each other, by a path such as `user.id`. A name may itself have dots, as a URL does."""
    if isinstance(document, dict) and path in document:
        return document[path]
    return reduce(
        lambda part, name: part.get(name) if isinstance(part, dict) else None,
        path.split("."),
        document,
    )


@dataclass(frozen=True, kw_only=True)
class Hosted(Identity):
    login: Callable[[str], Who | str | int | UUID | None]
    find: Callable[[str, str | None], Account | None]
    rows: Callable[[Account, str], Scope | Mapping[str, Scope]]
    roles: Callable[[Account], Sequence[Role]]
    holding: Callable[[str, str | None], Sequence[Account]] | None = None
    password: Callable[[Caller, str], bool] | None = None

    def authenticate(self, token: str) -> Account | None:
        who = self.login(token)
        if who is None:
            return None
        if type(who) not in (
            Who,
            str,
            int,
            UUID,
        ):  # True and False would be taken for the accounts 1 and 0.
            raise TypeError("A login gives an account's id, a Who, or None.")
        return self.account(*who) if isinstance(who, Who) else self.account(str(who), None)

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        found = self.find(account_id, tenant)
        if found and tenant is not None and found.tenant != str(tenant):
            raise LookupError("`find` gave an account of another tenant than it was asked for.")
        return found

    def scope(self, account: Account, scene: str) -> Scope | Mapping[str, Scope]:
        return self.rows(account, scene)

    def manageable_roles(self, account: Account) -> Sequence[Role]:
        return self.roles(account)

    def holders(self, permission: str, tenant: str | None) -> Sequence[Account] | None:
        return self.holding(permission, tenant) if self.holding else None

    def has_password(self, account: Account) -> bool:
        return self.password is not None

    def check_password(self, caller: Caller, password: str) -> bool:
        return self.password is not None and self.password(caller, password)

    def check(self) -> None:
        if check := getattr(self.login, "check", None):
            check()
        super().check()
