"""An identity made of functions.

One finds the owner of a token. The others say what the host knows about that account.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from exportgate.identity import Account, Caller, Identity, Role
from exportgate.scope import Scope


class Who(NamedTuple):
    """The owner of a token."""

    id: str
    tenant: str | None = None

    @classmethod
    def found_in(cls, document: object, id_path: str, tenant_path: str | None) -> "Who | None":
        """Read the id and the tenant from JSON. Return None if one that has a path is missing.

        Otherwise an account whose tenant is missing could pass for an account without a tenant.
        """
        values = [member(document, path) for path in (id_path, tenant_path) if path]
        for value in values:
            if type(value) not in (int, str) or value == "":
                return None
        return cls(*map(str, values))


def member(document: object, path: str) -> Any:
    """Find a value in nested JSON objects by a path such as `user.id`, or return None.

    The whole path is tried as one name first, because a name may have dots, as a URL does.
    """
    if isinstance(document, dict) and path in document:
        return document[path]
    for name in path.split("."):
        if not isinstance(document, dict):
            return None
        document = document.get(name)
    return document


@dataclass(frozen=True, kw_only=True)
class Hosted(Identity):
    login: Callable[[str], Who | str | int | UUID | None]
    find: Callable[[str, str | None], Account | None]
    rows: Callable[[Account, str], Scope | Mapping[str, Scope]]
    roles: Callable[[Account], Sequence[Role]]
    holding: Callable[[str, str | None], Sequence[Account]] | None = None
    manager: Callable[[Account], Account | None] | None = None
    password: Callable[[Caller, str], bool] | None = None
    trusted_addresses: bool = True
    cookies: Sequence[str] = ()
    headers: Sequence[str] = ()

    def __post_init__(self) -> None:
        """A login such as `WhoAmI` names its own cookies and headers."""
        for member in ("cookies", "headers"):
            names = getattr(self, member) or getattr(self.login, member, ())
            object.__setattr__(self, member, names)

    def authenticate(self, token: str) -> Account | None:
        who = self.login(token)
        if who is None:
            return None
        # Not `isinstance`: True and False are integers, but must not pass for account ids.
        if type(who) not in (Who, str, int, UUID):
            raise TypeError("A login gives an account's id, a Who, or None.")
        if isinstance(who, Who):
            return self.account(who.id, who.tenant)
        return self.account(str(who), None)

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

    def manager_of(self, account: Account) -> Account | None:
        return self.manager(account) if self.manager else None

    def knows_managers(self) -> bool:
        return self.manager is not None

    def has_password(self, account: Account) -> bool:
        return self.password is not None

    def check_password(self, caller: Caller, password: str) -> bool:
        return self.password is not None and self.password(caller, password)

    def has_trusted_addresses(self, account: Account) -> bool:
        return self.trusted_addresses is True

    def check(self) -> None:
        check_login = getattr(self.login, "check", None)
        if check_login:
            check_login()
        super().check()
