"""The most rows that a role may export of a scene at once. Over the cap is a refusal, never a cut file."""

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.access.grants import Grants
from exportgate.audit.events import Actor, CapChanged
from exportgate.audit.log import AuditLog
from exportgate.identity import Account, Caller
from exportgate.scenes.registry import Registry
from exportgate.state import State, lock, metadata, tenant_column, tenant_key

cap_table = sa.Table(
    "tb_role_export_limit",
    metadata,
    tenant_column(),
    sa.Column("role_id", sa.Text, nullable=False),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("max_rows", sa.BigInteger, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "role_id", "scene"),
)

_OF_ROLES = (
    sa.select(cap_table.c.max_rows)
    .filter_by(tenant=sa.bindparam("tenant"), scene=sa.bindparam("scene"))
    .where(cap_table.c.role_id.in_(sa.bindparam("roles")))
)


@dataclass(frozen=True)
class Caps:
    state: State
    scenes: Registry
    grants: Grants
    log: AuditLog

    def largest(self, account: Account, roles: Collection[str], scene: str) -> int | None:
        """The cap of an account whose fields come from these roles. None if one of them, or a super admin, has none."""
        asked = {"tenant": tenant_key(account.tenant), "scene": scene, "roles": list(roles)}
        with self.state.reading() as connection:
            caps: list[int] = list(connection.scalars(_OF_ROLES, asked))
        return max(caps) if caps and len(caps) == len(roles) else None

    def of_role(self, account: Account, role_id: str) -> dict[str, int | None]:
        role = self.grants.manageable_role(account, role_id)
        with self.state.reading() as connection:
            rows = connection.execute(cap_table.select().filter_by(tenant=tenant_key(account.tenant), role_id=role.id))
            caps = {row.scene: row.max_rows for row in rows}
        return {scene.name: caps.get(scene.name) for scene in self.scenes}

    def set(self, caller: Caller, role_id: str, scene: str, max_rows: int | None) -> None:
        role = self.grants.manageable_role(caller.account, role_id)
        place = {"tenant": tenant_key(caller.account.tenant), "role_id": role.id, "scene": self.scenes[scene].name}
        with self.state.writing() as connection:
            lock(connection, "grants", *place.values())
            before = connection.scalar(cap_table.delete().filter_by(**place).returning(cap_table.c.max_rows))
            if max_rows is not None:
                connection.execute(cap_table.insert().values(max_rows=max_rows, **place))
            event = CapChanged(
                role_id=role.id,
                role_name=role.name,
                own_role=role.id in caller.account.roles,
                scene=scene,
                before=before,
                after=max_rows,
            )
            self.log.append(connection, Actor.of(caller), event)
