"""The host's accounts, as the engine sees them."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import to_jsonable_python

from exportgate.credentials import Credentials
from exportgate.errors import ProblemError, SetupError, problems
from exportgate.i18n import LANGUAGES, Language
from exportgate.scenes.scene import Scene
from exportgate.scope import Contact, Scope, Viewer


class Permission(StrEnum):
    """The engine's own permissions. A host puts them among an account's `permissions`."""

    MANAGE_GRANTS = "exportgate:grants"
    APPROVE = "exportgate:approve"
    INQUIRE = "exportgate:inquire"
    READ_AUDIT = "exportgate:audit"
    RESPOND = "exportgate:respond"


@dataclass(frozen=True)
class Role:
    id: str
    name: str

    def __post_init__(self) -> None:
        object.__setattr__(self, "id", str(self.id))


def _text_or_none(value: object) -> str | None:
    return None if value in (None, "") else str(value)


def _list_unless_text(values: Iterable[object]) -> object:
    """Accept any iterable, also a mapping's keys. Leave a string for Pydantic to refuse."""
    return values if isinstance(values, str | bytes) else list(values)


class _AccountMembers(BaseModel):
    """Validates and converts the members of an `Account` that decide what it may do.

    Hosts pass on whatever their database gave them. A string in place of a list would match by
    substring, the flag "0" would be true, and accounts without an id would own each other's files.
    Each description is the message for an invalid value.
    """

    model_config = ConfigDict(defer_build=True)  # The client commands build no account.

    id: Annotated[str, BeforeValidator(_text_or_none)] = Field(
        description="An account needs an id."
    )
    roles: Annotated[list[Any], BeforeValidator(_list_unless_text)] = Field(
        description="An account's roles are a list, not a string."
    )
    permissions: Annotated[frozenset[Any], BeforeValidator(_list_unless_text)] = Field(
        description="An account's permissions are a list of names, not a string."
    )
    super_admin: Literal[True, False] = Field(
        description="An account's super_admin is True or False."
    )
    tenant: Annotated[str | None, BeforeValidator(_text_or_none)]


@dataclass(frozen=True)
class Account:
    """An active account.

    `roles` are the ids of its effective roles. `name` is the person's real name. `login`
    is what they type to log in. It goes into the audit log, so that a search can find them by it.
    """

    id: str
    name: str
    _: KW_ONLY
    login: str | None = None
    roles: Collection[str] = ()
    permissions: Collection[str] = ()
    super_admin: bool = False
    tenant: str | None = None
    email: str | None = None
    phone: str | None = None
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            valid = _AccountMembers.model_validate(self, from_attributes=True)
        except ValidationError as error:
            member = str(error.errors()[0]["loc"][0])
            raise TypeError(_AccountMembers.model_fields[member].description) from None
        _as_stored(self.attributes)  # Fails here, in the host's code, if JSON cannot hold one.
        object.__setattr__(self, "id", valid.id)
        object.__setattr__(self, "name", str(self.name or valid.id))
        object.__setattr__(self, "login", _text_or_none(self.login))
        object.__setattr__(self, "roles", tuple(sorted({str(role) for role in valid.roles})))
        object.__setattr__(self, "permissions", valid.permissions)
        object.__setattr__(self, "tenant", valid.tenant)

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
    """Convert the attributes to JSON values, so a scene sees the same at intake and in a worker."""
    stored = {}
    for name, value in attributes.items():
        try:
            # A set has no order of its own, and the stored text must be the same each time.
            ordered = sorted(value, key=repr) if isinstance(value, Set) else value
            stored[name] = to_jsonable_python(ordered)
        except ValueError:
            raise TypeError(
                f"The attribute {name!r} is a {type(value).__name__}, which JSON cannot hold."
            ) from None
    return stored


class Identity(ABC):
    """What a host implements. It is asked afresh on every request, and never by a worker.

    Any exception refuses the request with 503. Raise a `Problem` to refuse in your own words.
    """

    cookies: Sequence[str] = ()
    headers: Sequence[str] = ()
    """The request's cookies and further headers that a login needs, by name."""

    @abstractmethod
    def authenticate(self, token: str) -> Account | None:
        """Find the account behind a token. With `cookies` or `headers`, see `Credentials.of`.

        Return None if the login has ended or the account is not active.
        """

    @abstractmethod
    def account(self, account_id: str, tenant: str | None) -> Account | None:
        """The account as it is now, without a login; None if it is not active."""

    @abstractmethod
    def scope(self, account: Account, scene: str) -> Scope | Mapping[str, Scope]:
        """Return the rows that the account may have.

        This is one scope. Where rows are scoped per role, it is one scope for each role id.
        """

    @abstractmethod
    def manageable_roles(self, account: Account) -> Sequence[Role]:
        """List the roles whose grants the account may change.

        The engine has already checked that it has `Permission.MANAGE_GRANTS`.
        """

    def holders(self, permission: str, tenant: str | None) -> Sequence[Account] | None:
        """List the active accounts that have a permission, super admins included.

        None means that the host cannot list them.
        """
        return None

    def manager_of(self, account: Account) -> Account | None:
        """Implement this for a policy with `Approvers.manager()`. None if there is no manager."""
        return None

    def check_password(self, caller: "Caller", password: str) -> bool:
        """Implement this to offer the password for step-up. The engine limits the tries."""
        return False

    def roles_in(self, account: Account, scene: str) -> Collection[str]:
        """Those of the account's roles whose grants count in this scene."""
        return account.roles

    def learn(self, scenes: Sequence[Scene]) -> None:  # noqa: B027
        """Receive the scenes, once.

        Implement this if scopes depend on a scene's permission or dimensions.
        """

    def check(self) -> None:
        """For `exportgate doctor`: raise if logins could not work."""
        if self.authenticate("made-up-by-exportgate-doctor") is not None:
            raise SetupError(
                "A made-up token was taken for an account. `authenticate` must give None for it."
            )

    def has_password(self, account: Account) -> bool:
        """Override this where some accounts have none, such as those of a single sign-on."""
        return type(self).check_password is not Identity.check_password

    def knows_managers(self) -> bool:
        return type(self).manager_of is not Identity.manager_of

    def has_trusted_addresses(self, account: Account) -> bool:
        """Return False if a session alone can change the account's e-mail address or phone.

        Whoever steals a token could then have its messages sent to themselves. So no step-up code
        is sent, and an encrypted export needs step-up by password.
        """
        return True


@contextmanager
def asking_host() -> Iterator[None]:
    """Refuse the request if the host's identity code fails. There is no fallback."""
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

    def __post_init__(self) -> None:
        if self.language not in (None, *LANGUAGES):
            raise SetupError(f"An origin's language is one of {', '.join(LANGUAGES)}, or None.")


@dataclass(frozen=True)
class Caller:
    """An authenticated request. The token is kept until the request ends, and is never stored."""

    account: Account
    origin: Origin
    token: str = field(repr=False)

    @property
    def login_key(self) -> str:
        """What tickets and step-up proofs are bound to.

        A host may change its cookie with every answer. So a login by cookie is told only by its
        account.
        """
        return Credentials.of(self.token).bearer or repr((self.account.tenant, self.account.id))

    @property
    def contact(self) -> Contact:
        return self.account.contact(self.origin.language)


def identify(identity: Identity, token: str | None, origin: Origin) -> Caller:
    with asking_host():
        account = identity.authenticate(token) if token else None
    if not token or not isinstance(account, Account):
        raise problems.UNAUTHENTICATED()
    return Caller(account, origin, token)
