"""When each field was last exported: by which account, and through which of its roles."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from exportgate.clock import timestamp
from exportgate.state import metadata, tenant_column, tenant_key

use_table = sa.Table(
    "tb_export_grant_use",
    metadata,
    tenant_column(),
    sa.Column("account_id", sa.Text, nullable=False),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("uses", sa.JSON, nullable=False, comment="{field key: {role id: time}}"),
    sa.PrimaryKeyConstraint("tenant", "account_id", "scene"),
)

# In place of a role's id: for a super admin, and for an export whose roles were not recorded.
_NO_ROLE = ""

_IS_THE_ROW = sa.and_(
    use_table.c.tenant == sa.bindparam("of_tenant"),
    use_table.c.account_id == sa.bindparam("of_account"),
    use_table.c.scene == sa.bindparam("of_scene"),
)
_READ = sa.select(use_table.c.uses).where(_IS_THE_ROW)
_UPDATE = use_table.update().where(_IS_THE_ROW)


@dataclass(frozen=True, kw_only=True)
class GrantUse:
    account_id: str
    scene: str
    key: str
    role_id: str | None
    at: str


def note_use(
    connection: sa.Connection,
    *,
    tenant: str,
    account_id: str,
    scene: str,
    roles_by_key: Mapping[str, Collection[str]],
    at: datetime,
) -> None:
    """The caller holds the account's intake lock."""
    row = {"of_tenant": tenant, "of_account": account_id, "of_scene": scene}
    stored = connection.scalar(_READ, row)
    uses = stored or {}
    for key, roles in roles_by_key.items():
        times = uses.setdefault(key, {})
        for role_id in roles or [_NO_ROLE]:
            times[role_id] = max(times.get(role_id, ""), timestamp(at))
    if stored is None:
        new_row = {"tenant": tenant, "account_id": account_id, "scene": scene, "uses": uses}
        connection.execute(use_table.insert(), new_row)
    else:
        connection.execute(_UPDATE, {**row, "uses": uses})


def uses_of_tenant(connection: sa.Connection, tenant: str | None) -> list[GrantUse]:
    return [
        GrantUse(
            account_id=row.account_id, scene=row.scene, key=key, role_id=role_id or None, at=at
        )
        for row in connection.execute(use_table.select().filter_by(tenant=tenant_key(tenant)))
        for key, times in row.uses.items()
        for role_id, at in times.items()
    ]
