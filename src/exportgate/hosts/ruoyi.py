"""RuoYi-Vue as the host.

Its server says who owns a token, and its tables say what that user may have.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from exportgate.console import Console
from exportgate.hosts.ruoyi_passwords import RuoYiPasswords
from exportgate.hosts.who_am_i import WhoAmI
from exportgate.identity import Account, Caller, Identity, Permission, Role
from exportgate.scenes.batches import Batch, Wanted
from exportgate.scenes.fields import Text
from exportgate.scenes.scene import Declared, Scene
from exportgate.scenes.sources import Source
from exportgate.scope import ALL, NONE, In, Scope, ScopeValue


def _table(name: str, columns: str) -> sa.TableClause:
    return sa.table(name, *map(sa.column, columns.split()))


_user = _table("sys_user", "user_id dept_id user_name nick_name email phonenumber status del_flag")
_role = _table("sys_role", "role_id role_name data_scope status del_flag")
_dept = _table("sys_dept", "dept_id parent_id")
_menu = _table("sys_menu", "menu_id perms status")
_user_role = _table("sys_user_role", "user_id role_id")
_role_dept = _table("sys_role_dept", "role_id dept_id")
_role_menu = _table("sys_role_menu", "role_id menu_id")
_entry = _table("sys_dict_data", "dict_type dict_value dict_label status")

_SUPER_ADMIN = 1
_ENABLED = "0"
_NOT_DELETED = "0"
_OK = 200

# The values of `sys_role.data_scope`.
_EVERY_ROW = "1"
_LISTED_DEPTS = "2"
_OWN_DEPT = "3"
_OWN_SUBTREE = "4"
_SELF = "5"


def _is_active(table: sa.TableClause) -> sa.ColumnElement[bool]:
    return (table.c.status == _ENABLED) & (table.c.del_flag == _NOT_DELETED)


class RuoYi(Identity):
    """RuoYi's users, roles and data scopes. Scenes map the scope dimensions `dept` and `user`.

    `database_url` must be the primary database. A replica could still show revoked rights.

    RuoYi lets any session change its own e-mail address and phone. Set `trusted_addresses` only if
    yours was changed so that it does not.
    """

    # No `{return}`: RuoYi follows `?redirect=` only inside its own router, which lacks our pages.
    console = Console(title="数据导出", cookie="Admin-Token", login_url="/login")

    def __init__(
        self,
        database_url: str,
        api_url: str,
        *,
        timezone: str = "Asia/Shanghai",
        trusted_addresses: bool = False,
    ) -> None:
        self.source = Source(database_url, naive_timezone=timezone)
        api_url = api_url.strip().rstrip("/")
        self._login = WhoAmI(f"{api_url}/getInfo", id="user.userId", status="code", ok=_OK)
        self._passwords = RuoYiPasswords(self.source, self._login, f"{api_url}/unlockscreen")
        self._trusted_addresses = trusted_addresses
        self._scenes: dict[str, Scene] = {}

    def labelled(self, key: str, label: str, column: Any, dictionary: str) -> Text:
        """Make a field that shows a code by its label in one of RuoYi's dictionaries.

        The labels are read at the time of the export.
        """

        # The qualified name of this function is part of the scene digest. Do not rename it.
        def load(wanted: Wanted) -> dict[Any, dict[str, Any]]:
            # Old rows use disabled entries too. If a code has two entries, the enabled one comes
            # last and wins.
            entries = (
                sa.select(_entry.c.dict_value, _entry.c.dict_label)
                .filter_by(dict_type=dictionary)
                .order_by(_entry.c.status.desc())
            )
            labels = {row[0]: row[1] for row in wanted.connection.execute(entries)}
            return {code: {dictionary: labels.get(str(code), code)} for code in wanted.ids}

        return Text(key, label, Batch(load, by=column)[dictionary])

    def learn(self, scenes: Sequence[Scene]) -> None:
        self._scenes = {scene.name: scene for scene in scenes}

    def authenticate(self, token: str) -> Account | None:
        who = self._login(token)
        return self.account(who.id, None) if who else None

    def check_password(self, caller: Caller, password: str) -> bool:
        return self._passwords.is_correct(caller, password)

    def has_trusted_addresses(self, account: Account) -> bool:
        return self._trusted_addresses is True

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        if tenant is not None or not account_id.isdecimal():
            return None
        accounts = self._accounts(_user.c.user_id == int(account_id))
        return accounts[0] if accounts else None

    def holders(self, permission: str, tenant: str | None) -> list[Account]:
        # `perms` is a list with commas, so SQL only finds candidates. `can` then checks exactly.
        mentions_permission = _menu.c.perms.contains(str(permission), autoescape=True)
        menus = sa.select(_menu.c.menu_id).where(mentions_permission)
        roles = sa.select(_role_menu.c.role_id).where(_role_menu.c.menu_id.in_(menus))
        users = sa.select(_user_role.c.user_id).where(_user_role.c.role_id.in_(roles))
        candidates = self._accounts(_user.c.user_id.in_(users) | (_user.c.user_id == _SUPER_ADMIN))
        return [account for account in candidates if account.can(permission)]

    def roles_in(self, account: Account, scene: str) -> list[str]:
        permissions = self._permissions([int(role) for role in account.roles])
        return [
            role
            for role in account.roles
            if self._scenes[scene].permission in permissions[int(role)]
        ]

    def scope(self, account: Account, scene: str) -> Scope | dict[str, Scope]:
        if account.super_admin:
            return ALL
        declared = self._scenes[scene]
        scopes = self._scopes(account, declared.permission)
        dimensions = () if isinstance(declared.scope, Declared) else declared.scope or ()
        if "user" not in dimensions:
            # As in RuoYi, "self" gives no rows of a list that has no user.
            for role, scope in scopes.items():
                if isinstance(scope, In) and scope.dimension == "user":
                    scopes[role] = NONE
        return scopes

    def manageable_roles(self, account: Account) -> list[Role]:
        """As on RuoYi's own page: the roles that someone in the manager's departments has."""
        roles = (
            sa.select(_role.c.role_id, _role.c.role_name)
            .filter_by(del_flag=_NOT_DELETED)
            .order_by(_role.c.role_id)
        )
        depts = self._managed_depts(account)
        if depts is not None:
            roles_in_depts = (
                sa.select(_user_role.c.role_id)
                .join(_user, _user.c.user_id == _user_role.c.user_id)
                .where(_user.c.dept_id.in_(depts))
            )
            roles = roles.where(_role.c.role_id.in_(roles_in_depts))
        return [Role(id=role_id, name=name) for role_id, name in self._read(roles)]

    def check(self) -> None:
        super().check()
        # Runs the queries for a made-up account, to see that the tables can be read.
        self._scopes(Account("0", "", roles=["0"]), permission="")

    def _managed_depts(self, account: Account) -> list[ScopeValue] | None:
        """List the departments in which the account manages grants. None means all of them."""
        if account.super_admin:
            return None
        depts: list[ScopeValue] = []
        for scope in self._scopes(account, Permission.MANAGE_GRANTS).values():
            if scope == ALL:
                return None
            if isinstance(scope, In) and scope.dimension == "dept":
                depts += scope.values
        return depts

    def _accounts(self, condition: sa.ColumnElement[bool]) -> list[Account]:
        """Load the active users that meet a condition on `sys_user`."""
        roles_by_user = self._active_roles(condition)
        permissions = self._permissions([role for own in roles_by_user.values() for role in own])
        accounts = []
        for user in self._read(sa.select(_user).where(condition, _is_active(_user))):
            roles = roles_by_user[user.user_id]
            account = Account(
                id=user.user_id,
                name=f"{user.nick_name} ({user.user_name})",
                login=user.user_name,
                roles=[str(role) for role in roles],
                permissions={permission for role in roles for permission in permissions[role]},
                super_admin=user.user_id == _SUPER_ADMIN,
                email=user.email,
                phone=user.phonenumber,
                attributes={"dept_id": user.dept_id, "user_name": user.user_name},
            )
            accounts.append(account)
        return accounts

    def _active_roles(self, condition: sa.ColumnElement[bool]) -> dict[int, list[int]]:
        statement = (
            sa.select(_user_role)
            .join(_role, _role.c.role_id == _user_role.c.role_id)
            .join(_user, _user.c.user_id == _user_role.c.user_id)
            .where(_is_active(_role), condition)
        )
        roles_by_user: dict[int, list[int]] = defaultdict(list)
        for user_id, role_id in self._read(statement):
            roles_by_user[user_id].append(role_id)
        return roles_by_user

    def _permissions(self, roles: Sequence[int]) -> dict[int, set[str]]:
        statement = (
            sa.select(_role_menu.c.role_id, _menu.c.perms)
            .join(_menu, _menu.c.menu_id == _role_menu.c.menu_id)
            .where(_role_menu.c.role_id.in_(set(roles)), _menu.c.status == _ENABLED)
        )
        by_role: dict[int, set[str]] = defaultdict(set)
        for role_id, perms in self._read(statement):
            names = [name.strip() for name in (perms or "").split(",")]
            by_role[role_id].update(name for name in names if name)
        return by_role

    def _scopes(self, account: Account, permission: str) -> dict[str, Scope]:
        """Find the scope of each of the account's roles that holds the permission."""
        roles = [int(role) for role in account.roles]
        permissions = self._permissions(roles)
        kinds = sa.select(_role.c.role_id, _role.c.data_scope).where(_role.c.role_id.in_(roles))
        return {
            str(role): self._scope(account, role, kind)
            for role, kind in self._read(kinds)
            if permission in permissions[role]
        }

    def _scope(self, account: Account, role_id: int, kind: str) -> Scope:
        dept_id = account.attributes["dept_id"]
        if kind == _EVERY_ROW:
            return ALL
        if kind == _LISTED_DEPTS:
            listed = self._read(sa.select(_role_dept).filter_by(role_id=role_id))
            return In("dept", [row.dept_id for row in listed])
        if kind == _OWN_DEPT:
            return In("dept", [dept_id])
        if kind == _OWN_SUBTREE and dept_id is not None:
            return In("dept", self._subtree(int(dept_id)))
        if kind == _SELF:
            return In("user", [account.id])
        return NONE

    def _subtree(self, top: int) -> set[int]:
        children: dict[int, list[int]] = defaultdict(list)
        for dept_id, parent_id in self._read(sa.select(_dept)):
            children[parent_id].append(dept_id)
        found = set()
        waiting = [top]
        while waiting:
            dept_id = waiting.pop()
            found.add(dept_id)
            waiting += children.pop(dept_id, ())  # Each is walked once, so a cycle ends.
        return found

    def _read(self, statement: sa.Select[*tuple[Any, ...]]) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        with self.source.engine.connect() as connection:
            return connection.execute(statement).all()
