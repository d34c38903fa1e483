"""The demo's shops, roles and accounts. Every name starts with 示例, "sample"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from exportgate import Permission
from exportgate_iot.accounts.identity import SEE_WECOM_SYNC, voucher_permission
from exportgate_iot.accounts.logins import hash_password
from exportgate_iot.attachments import RECORDS
from exportgate_iot.constants import AccountKind
from exportgate_iot.database import Database
from exportgate_iot.tables import people

Row = tuple[sa.Table, dict[str, Any]]

# A shop's name and its parent's id. Ids are positions in this list, from 1.
SHOPS = [
    ("示例·深圳总代理", None),
    ("示例·南山分销店", 1),
    ("示例·杭州总代理", None),
    ("示例·宝安分销店", 1),
    ("示例·科技园门店", 2),
    ("示例·滨江分销店", 3),
    ("示例·成都总代理", None),
    ("示例·高新分销店", 7),
]

# Role ids.
OPERATIONS, FINANCE, NEWCOMER, AGENT, SECURITY, ROLE_ADMIN = range(1, 7)

EVERY_FIELD = None
GRANTS: dict[int, dict[str, list[str] | None]] = {
    OPERATIONS: {
        "device": EVERY_FIELD,
        "iot_card": [
            "iccid",
            "carrier_name",
            "shop_name",
            "network_status",
            "package_name",
            "remaining_data_mb",
        ],
        "order": ["order_no", "shop_name", "package_names", "payment_status", "created_at"],
        "expiring_asset": EVERY_FIELD,
        "demo_receiver": ["exchange_no", "receiver_name", "receiver_phone", "created_at"],
    },
    FINANCE: {
        "order": ["order_no", "actual_paid_amount", "payment_method", "third_party_trade_no"],
        "refund": EVERY_FIELD,
        "agent_recharge": EVERY_FIELD,
    },
}

_SECURITY_PERMISSIONS = [one for one in Permission if one != Permission.MANAGE_GRANTS]


@dataclass(frozen=True)
class Persona:
    login: str
    name: str
    about: str
    kind: AccountKind
    roles: tuple[int, ...] = ()
    shop_id: int | None = None


PERSONAS = [
    Persona("admin", "示例·超级管理员", "Super admin", AccountKind.SUPER_ADMIN),
    Persona(
        "security",
        "示例·安全员",
        "Approves exports, reads the audit log, traces leaks; exports nothing",
        AccountKind.PLATFORM,
        roles=(SECURITY,),
    ),
    Persona(
        "role_admin",
        "示例·角色管理员",
        "Manages roles' grants; exports nothing",
        AccountKind.PLATFORM,
        roles=(ROLE_ADMIN,),
    ),
    Persona(
        "ops",
        "示例·运营专员",
        "Staff with two roles and some grants",
        AccountKind.PLATFORM,
        roles=(OPERATIONS, FINANCE),
    ),
    Persona(
        "newcomer",
        "示例·新员工",
        "Staff with scene access and no grants",
        AccountKind.PLATFORM,
        roles=(NEWCOMER,),
    ),
    Persona(
        "agent", "示例·深圳代理", "A shop and the shops below it", AccountKind.AGENT, shop_id=1
    ),
    Persona("subagent", "示例·南山代理", "Its child shop", AccountKind.AGENT, shop_id=2),
    Persona("other_agent", "示例·杭州代理", "An unrelated shop", AccountKind.AGENT, shop_id=3),
    Persona("enterprise", "示例·企业客户", "Cannot export", AccountKind.ENTERPRISE),
]
ACCOUNT_IDS = {persona.login: number for number, persona in enumerate(PERSONAS, 1)}


def people_rows(view_permissions: list[str]) -> Iterator[Row]:
    """Yield the rows of roles, shops and accounts. `view_permissions` open the scenes."""
    yield from _role_rows(view_permissions)
    for shop_id, (name, parent_id) in enumerate(SHOPS, 1):
        yield people.shop, {"id": shop_id, "name": name, "parent_id": parent_id}
        yield people.shop_role, {"shop_id": shop_id, "role_id": AGENT}
    for persona in PERSONAS:
        yield from _account_rows(persona)


def _role_rows(view_permissions: list[str]) -> Iterator[Row]:
    vouchers = [voucher_permission(scene) for scene in RECORDS]
    roles: dict[int, tuple[str, Sequence[str]]] = {
        OPERATIONS: ("运营", view_permissions),
        FINANCE: ("财务", [*view_permissions, *vouchers, SEE_WECOM_SYNC]),
        NEWCOMER: ("新员工", view_permissions),
        AGENT: ("代理商", [*view_permissions, *vouchers]),
        SECURITY: ("安全审计", _SECURITY_PERMISSIONS),
        ROLE_ADMIN: ("角色管理", [Permission.MANAGE_GRANTS]),
    }
    for role_id, (name, permissions) in roles.items():
        yield people.role, {"id": role_id, "name": name}
        for permission in permissions:
            yield people.role_permission, {"role_id": role_id, "permission": permission}


def _account_rows(persona: Persona) -> Iterator[Row]:
    account_id = ACCOUNT_IDS[persona.login]
    row = {
        "id": account_id,
        "kind": persona.kind,
        "shop_id": persona.shop_id,
        "password_hash": "",  # `set_password` fills it in.
        "username": persona.login,
        "real_name": persona.name,
        "email": f"{persona.login}@example.com",
    }
    yield people.account, row
    for role_id in persona.roles:
        yield people.account_role, {"account_id": account_id, "role_id": role_id}


def set_password(database: Database, password: str) -> None:
    """Give all sample accounts this password, and clear every lockout."""
    update = people.account.update().where(people.account.c.id.in_(ACCOUNT_IDS.values()))
    with database.writing() as connection:
        connection.execute(update.values(password_hash=hash_password(password)))
        connection.execute(people.login_attempt.delete())


def complete_security_role(database: Database) -> None:
    """A demo that an earlier release has seeded lacks the engine's newer permissions."""
    table = people.role_permission
    with database.writing() as connection:
        connection.execute(table.delete().filter_by(role_id=SECURITY))
        rows = [{"role_id": SECURITY, "permission": one} for one in _SECURITY_PERMISSIONS]
        connection.execute(table.insert(), rows)
