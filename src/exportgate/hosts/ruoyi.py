"""RuoYi-Vue as the host. Its server says whose a token is, and its tables say what that user may have."""

from collections import defaultdict
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import sqlalchemy as sa

from exportgate.console import Console
from exportgate.errors import SetupError
from exportgate.hosts.who_am_i import WhoAmI
from exportgate.identity import Account, Caller, Identity, Permission, Role
from exportgate.scenes.batches import Batch, Wanted
from exportgate.scenes.fields import Text
from exportgate.scenes.scene import Declared, Scene
from exportgate.scenes.sources import Source
from exportgate.scope import ALL, NONE, In, Scope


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
_ENABLED = _KEPT = "0"
_OK = 200
_EVERY_ROW, _LISTED_DEPTS, _OWN_DEPT, _OWN_SUBTREE, _SELF = "12345"


def _is_active(table: sa.TableClause) -> sa.ColumnElement[bool]:
    return (table.c.status == _ENABLED) & (table.c.del_flag == _KEPT)


class RuoYi(Identity):
    """Scenes map the scope dimensions `dept` and `user`. `database_url` must be the primary: rights may not lag."""

    console = Console(title="数据导出", cookie="Admin-Token", login_url="/login?redirect={return}")

    def __init__(self, database_url: str, api_url: str, *, timezone: str = "Asia/Shanghai") -> None:
        self.source = Source(database_url, naive_timezone=timezone)
        self._api_url = api_url.strip().rstrip("/")
        self._login = WhoAmI(f"{self._api_url}/getInfo", id="user.userId", status="code", ok=_OK)
        self._scenes: dict[str, Scene] = {}

    def labelled(self, key: str, label: str, column: Any, dictionary: str) -> Text:
        """A field that shows a code by its label in one of RuoYi's dictionaries, as that stands at the export."""

        def load(wanted: Wanted) -> dict[Any, dict[str, Any]]:
            # Old rows use disabled entries too; where a code has two, the enabled one comes last and wins.
            entries = sa.select(_entry.c.dict_value, _entry.c.dict_label).filter_by(
                dict_type=dictionary
            )
            labels = {
                row[0]: row[1]
                for row in wanted.connection.execute(entries.order_by(_entry.c.status.desc()))
            }
            return {code: {dictionary: labels.get(str(code), code)} for code in wanted.ids}

        return Text(key, label, Batch(load, by=column)[dictionary])

    def learn(self, scenes: Sequence[Scene]) -> None:
        self._scenes = {scene.name: scene for scene in scenes}

    def authenticate(self, token: str) -> Account | None:
        who = self._login(token)
        return self.account(who.id, None) if who else None

    def check_password(self, caller: Caller, password: str) -> bool:
        answer = self._login.ask(
            "POST", f"{self._api_url}/unlockscreen", caller.token, {"password": password}
        )
        if answer is not None and answer["code"] in (
            HTTPStatus.NOT_FOUND,
            HTTPStatus.METHOD_NOT_ALLOWED,
        ):
            raise SetupError("This RuoYi has no POST /unlockscreen, so it cannot check a password.")
        return answer is not None and answer["code"] == _OK

    def account(self, account_id: str, tenant: str | None) -> Account | None:
        if tenant is not None or not account_id.isdecimal():
            return None
        return next(iter(self._accounts(_user.c.user_id == int(account_id))), None)

    def holders(self, permission: str, tenant: str | None) -> list[Account]:
        menus = sa.select(_menu.c.menu_id).where(
            _menu.c.perms.contains(str(permission), autoescape=True)
        )
        roles = sa.select(_role_menu.c.role_id).where(_role_menu.c.menu_id.in_(menus))
        likely = _user.c.user_id.in_(
            sa.select(_user_role.c.user_id).where(_user_role.c.role_id.in_(roles))
        )
        return [
            one
            for one in self._accounts(likely | (_user.c.user_id == _SUPER_ADMIN))
            if one.can(permission)
        ]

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
        mapped = () if isinstance(declared.scope, Declared) else declared.scope or ()
        # As in RuoYi, "self" gives no rows of a list that has no user.
        return {
            role: NONE
            if isinstance(scope, In) and scope.dimension == "user" and "user" not in mapped
            else scope
            for role, scope in self._scopes(account, declared.permission).items()
        }

    def manageable_roles(self, account: Account) -> list[Role]:
        """As on RuoYi's own page: the roles that someone in the manager's departments has."""
        scopes = (
            [ALL]
            if account.super_admin
            else list(self._scopes(account, Permission.MANAGE_GRANTS).values())
        )
        roles = (
            sa.select(_role.c.role_id, _role.c.role_name)
            .filter_by(del_flag=_KEPT)
            .order_by(_role.c.role_id)
        )
        if ALL not in scopes:
            depts = [
                id_
                for one in scopes
                if isinstance(one, In) and one.dimension == "dept"
                for id_ in one.values
            ]
            held = sa.select(_user_role.c.role_id).join(
                _user, _user.c.user_id == _user_role.c.user_id
            )
            roles = roles.where(_role.c.role_id.in_(held.where(_user.c.dept_id.in_(depts))))
        return [Role(*row) for row in self._read(roles)]

    def check(self) -> None:
        super().check()
        self._scopes(Account("0", "", roles=["0"]), "")

    def _accounts(self, wanted: sa.ColumnElement[bool]) -> list[Account]:
        held = (
            sa.select(_user_role)
            .join(_role, _role.c.role_id == _user_role.c.role_id)
            .where(_is_active(_role))
        )
        roles: dict[int, list[int]] = defaultdict(list)
        for user_id, role_id in self._read(
            held.join(_user, _user.c.user_id == _user_role.c.user_id).where(wanted)
        ):
            roles[user_id].append(role_id)
        permissions = self._permissions([role for own in roles.values() for role in own])
        return [
            Account(
                user.user_id,
                f"{user.nick_name} ({user.user_name})",
                roles=[str(role) for role in roles[user.user_id]],
                permissions={
                    permission for role in roles[user.user_id] for permission in permissions[role]
                },
                super_admin=user.user_id == _SUPER_ADMIN,
                email=user.email,
                phone=user.phonenumber,
                attributes={"dept_id": user.dept_id, "user_name": user.user_name},
            )
            for user in self._read(sa.select(_user).where(wanted, _is_active(_user)))
        ]

    def _permissions(self, roles: Sequence[int]) -> dict[int, set[str]]:
        menus = sa.select(_role_menu.c.role_id, _menu.c.perms).join(
            _menu, _menu.c.menu_id == _role_menu.c.menu_id
        )
        found: dict[int, set[str]] = defaultdict(set)
        for role_id, perms in self._read(
            menus.where(_role_menu.c.role_id.in_(set(roles)), _menu.c.status == _ENABLED)
        ):
            found[role_id] |= {name for part in (perms or "").split(",") if (name := part.strip())}
        return found

    def _scopes(self, account: Account, permission: str) -> dict[str, Scope]:
        """Only the roles that hold the permission count."""
        own = [int(role) for role in account.roles]
        permissions = self._permissions(own)
        kinds = self._read(
            sa.select(_role.c.role_id, _role.c.data_scope).where(_role.c.role_id.in_(own))
        )
        return {
            str(role): self._scope(account, role, kind)
            for role, kind in kinds
            if permission in permissions[role]
        }

    def _scope(self, account: Account, role_id: int, kind: str) -> Scope:
        dept_id = account.attributes["dept_id"]
        if kind == _LISTED_DEPTS:
            return In(
                "dept",
                [
                    row.dept_id
                    for row in self._read(sa.select(_role_dept).filter_by(role_id=role_id))
                ],
            )
        if kind == _OWN_SUBTREE and dept_id is not None:
            return In("dept", self._subtree(int(dept_id)))
        return {
            _EVERY_ROW: ALL,
            _OWN_DEPT: In("dept", [dept_id]),
            _SELF: In("user", [account.id]),
        }.get(kind, NONE)

    def _subtree(self, top: int) -> set[int]:
        children: dict[int, list[int]] = defaultdict(list)
        for dept_id, parent_id in self._read(sa.select(_dept)):
            children[parent_id].append(dept_id)
        found, waiting = set(), [top]
        while waiting:
            found.add(dept_id := waiting.pop())
            waiting += children.pop(dept_id, ())  # Each is walked once, so a cycle ends.
        return found

    def _read(self, statement: sa.Select[*tuple[Any, ...]]) -> Sequence[sa.Row[*tuple[Any, ...]]]:
        with self.source.engine.connect() as connection:
            return connection.execute(statement).all()
