"""Django's users as accounts: groups are roles, and the permissions are Django's own."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.module_loading import import_string

from exportgate.credentials import Credentials
from exportgate.django.mixin import ExportMixin, scene_name
from exportgate.django.visits import in_django, request_as
from exportgate.identity import Account, Caller, Identity, Permission, Role
from exportgate.scope import NONE, Scope


class DjangoIdentity(Identity):
    def __init__(self, admins: Sequence[ExportMixin], *, trusted_addresses: bool) -> None:
        self._admins = admins
        self._trusted_addresses = trusted_addresses
        self.cookies = (settings.SESSION_COOKIE_NAME,)

    def authenticate(self, token: str) -> Account | None:
        session_key = Credentials.of(token).cookies.get(settings.SESSION_COOKIE_NAME)

        def logged_in(request: HttpRequest | None) -> Account | None:
            if request is None or session_key is None:
                return None
            user = _user_of_session(session_key)
            if not user.is_active or user.pk != request.user.pk:
                return None
            # A site may ask for more than a staff login, such as a second factor.
            admins = [one for one in self._admins if one.admin_site.has_permission(request)]
            return _account_of(request, admins) if admins else None

        return in_django(logged_in)

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        def found(request: HttpRequest | None) -> Account | None:
            user = user_with_id(account_id)
            return _account_of(request_as(user, request), self._admins) if user else None

        return in_django(found)

    def scope(self, account: Account, scene: str) -> Scope:
        """It is never asked: the changelist decides the rows."""
        return NONE

    def manageable_roles(self, account: Account) -> Sequence[Role]:
        groups = in_django(lambda _: list(Group.objects.order_by("name")))
        return [Role(str(group.pk), group.name) for group in groups]

    def holders(self, permission: str, tenant: str | None) -> Sequence[Account]:
        def found(request: HttpRequest | None) -> list[Account]:
            users: Any = ModelBackend().with_perm(_in_djangos_form(permission))
            return [_account_of(request_as(one, request), []) for one in users if one.is_staff]

        return in_django(found)

    def has_trusted_addresses(self, account: Account) -> bool:
        return self._trusted_addresses

    def has_password(self, account: Account) -> bool:
        """Another backend, such as LDAP, may check a password that Django does not store."""
        if any(type(backend) is not ModelBackend for backend in auth.get_backends()):
            return True
        user = in_django(lambda _: user_with_id(account.id))
        return bool(user and user.has_usable_password())

    def check_password(self, caller: Caller, password: str) -> bool:
        def is_right(request: HttpRequest | None) -> bool:
            user = auth.authenticate(request, username=caller.account.login, password=password)
            return user is not None and str(user.pk) == caller.account.id

        return in_django(is_right)


def user_with_id(account_id: str) -> Any:
    """None unless that user is active."""
    try:
        users = auth.get_user_model()._default_manager.filter(pk=account_id)  # noqa: SLF001
    except (ValueError, ValidationError):  # It is no primary key, but perhaps a user name.
        return None
    user = users.first()
    return user if user and user.is_active else None


def _user_of_session(session_key: str) -> Any:
    """Read the session anew, so that a long download notices a logout."""
    request = HttpRequest()
    request.session = import_string(f"{settings.SESSION_ENGINE}.SessionStore")(session_key)
    return auth.get_user(request)


def _account_of(request: HttpRequest, admins: Sequence[ExportMixin]) -> Account:
    user: Any = request.user
    permissions = [str(one) for one in Permission if user.has_perm(_in_djangos_form(one))]
    for model_admin in admins:
        if model_admin.has_view_or_change_permission(request):
            permissions.append(f"export:{scene_name(model_admin)}")
    full_name = user.get_full_name() if hasattr(user, "get_full_name") else ""
    return Account(
        str(user.pk),
        full_name or user.get_username(),
        login=user.get_username(),
        roles=list(user.groups.values_list("pk", flat=True)),
        permissions=permissions,
        super_admin=user.is_superuser,
        email=getattr(user, user.get_email_field_name(), None) or None,
    )


def _in_djangos_form(permission: str) -> str:
    return permission.replace(":", ".")
