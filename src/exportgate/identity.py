"""The host's accounts, as the engine sees them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Any

from pydantic_core import to_jsonable_python

from exportgate.errors import ProblemError, SetupError, problems
from exportgate.i18n import Language
from exportgate.scenes.scene import Scene
from exportgate.scope import Contact, Scope, Viewer


class Permission(StrEnum):
    """The engine's own permissions. A host puts them among an account's `permissions`."""

    MANAGE_GRANTS = "exportgate:grants"
    APPROVE = "exportgate:approve"
    INQUIRE = "exportgate:inquire"
    READ_AUDIT = "exportgate:audit"


@dataclass(frozen=True)
class Role:
    id: str
    name: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", str(self.id))


@dataclass(frozen=True)
class Account:
    """An active account. `roles` are the ids of its effective roles; `name` is the person's real name."""

    id: str
    name: str
    _: KW_ONLY
    roles: Collection[str] = ()
    permissions: Collection[str] = ()
    super_admin: bool = False
    tenant: str | None = None
    email: str | None = None
    phone: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Hosts hand over what their database gave them. A string taken for a list would match by substring,
        # "0" taken for a flag would be true, and accounts without an id would own each other's files.
        if isinstance(self.roles, str) or isinstance(self.permissions, str):
            raise TypeError("An account's roles and permissions are lists, not strings.")
        if self.super_admin not in (True, False):
            raise TypeError("An account's super_admin is True or False.")
        if self.id in (None, ""):
            raise TypeError("An account needs an id.")
        _as_stored(self.attributes)
        object.__setattr__(self, "id", str(self.id))
        object.__setattr__(self, "name", str(self.name or self.id))
        object.__setattr__(self, "roles", tuple(sorted({str(role) for role in self.roles})))
        object.__setattr__(self, "permissions", frozenset(self.permissions))
        object.__setattr__(self, "tenant", None if self.tenant in (None, "") else str(self.tenant))

    def can(self, permission: str) -> bool:
        return self.super_admin or permission in self.permissions

    def require(self, permission: str) -> None:
        if not self.can(permission):
            raise problems.PERMISSION_DENIED(permission=permission)

    def contact(self, language: Language | None = None) -> Contact:
        return Contact(self.email, self.phone and str(self.phone), language)

    @property
    def viewer(self) -> Viewer:
        return Viewer(self.id, self.name, self.tenant, _as_stored(self.attributes))


def _as_stored(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON holds them, so that a scene sees the same at the request and in a worker."""
    stored = {}
    for name, value in attributes.items():
        try:
            stored[name] = to_jsonable_python(
                sorted(value, key=repr) if isinstance(value, Set) else value
            )
        except ValueError:
            raise TypeError(
                f"The attribute {name!r} is a {type(value).__name__}, which JSON cannot hold."
            ) from None
    return stored


class Identity(ABC):
    """What a host implements. It is asked afresh on every request, and never by a worker.

    Any exception refuses the request with 503. Raise a `Problem` to refuse in your own words.
    """

    @abstractmethod
    def authenticate(self, token: str) -> Account | None:
        """The account behind a bearer token; None if the login has ended or the account is not active."""

    @abstractmethod
    def account(self, account_id: str, tenant: str | None) -> Account | None:
        """The account as it is now, without a login; None if it is not active."""

    @abstractmethod
    def scope(self, account: Account, scene: str) -> Scope | Mapping[str, Scope]:
        """The rows that the account may have: one scope, or, where rows are scoped per role, one for each role id."""

    @abstractmethod
    def manageable_roles(self, account: Account) -> Sequence[Role]:
        """The roles whose grants the account may change, given that it has `Permission.MANAGE_GRANTS`."""

    def holders(self, permission: str, tenant: str | None) -> Sequence[Account] | None:
        """The active accounts that have a permission, super admins included. None means "cannot say"."""
        return None

    def check_password(self, caller: "Caller", password: str) -> bool:
        """Implement this to offer the password for step-up. The engine limits the tries."""
        return False

    def roles_in(self, account: Account, scene: str) -> Collection[str]:
        """Those of the account's roles whose grants count in this scene."""
        return account.roles

    def learn(self, scenes: Sequence[Scene]) -> None:  # noqa: B027
        """Called once, for an identity whose scopes depend on a scene's permission or dimensions."""

    def check(self) -> None:
        """For `exportgate doctor`: raise if logins could not work."""
        if self.authenticate("made-up-by-exportgate-doctor") is not None:
            raise SetupError(
                "A made-up token was taken for an account. `authenticate` must give None for it."
            )

    def has_password(self, account: Account) -> bool:
        """Override this where some accounts have none, such as those of a single sign-on."""
        return type(self).check_password is not Identity.check_password


@contextmanager
def asking_host() -> Iterator[None]:
    """Whatever goes wrong in a host's identity code refuses the request; nothing falls back."""
    try:
        yield
    except ProblemError:
        raise
    except Exception as error:
        raise problems.IDENTITY_UNAVAILABLE() from error


@dataclass(frozen=True)
class Origin:
    """Where a request came from, and the trace id that it was given."""

    trace_id: str
    ip: str | None = None
    user_agent: str | None = None
    language: Language | None = None
    route: str | None = None
    """What the audit event of a refusal names. Without it, that is the method of the service."""


@dataclass(frozen=True)
class Caller:
    """An authenticated request. The token is held for the request's length and is never stored."""

    account: Account
    origin: Origin
    token: str = field(repr=False)

    @property
    def contact(self) -> Contact:
        return self.account.contact(self.origin.language)


def identify(identity: Identity, token: str | None, origin: Origin) -> Caller:
    with asking_host():
        account = identity.authenticate(token) if token else None
    if not token or not isinstance(account, Account):
        raise problems.UNAUTHENTICATED()
    return Caller(account, origin, token)
