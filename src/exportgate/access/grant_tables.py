"""The tables of grants and caps. What they hold counts only if the audit log confirms it."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from exportgate.access.grant_log import Grant, GrantLog, LoggedGrants, RoleInScene
from exportgate.state import Instant, Serial, metadata, tenant_column

_live = sa.column("deleted_at").is_(None)

grant_table = sa.Table(
    "tb_role_export_field_permission",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("updated_at", Instant, nullable=False),
    sa.Column("deleted_at", Instant),
    sa.Column("creator", sa.Text, nullable=False),
    sa.Column("updater", sa.Text, nullable=False),
    sa.Column("role_id", sa.Text, nullable=False),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("field_key", sa.Text, nullable=False),
    tenant_column(),
    sa.Column("expires_at", Instant),
    sa.Index(
        "uq_role_export_field",
        "role_id",
        "scene",
        "field_key",
        "tenant",
        unique=True,
        sqlite_where=_live,
        postgresql_where=_live,
    ),
    sa.Index("ix_role_export_scene", "role_id", "scene"),
)

cap_table = sa.Table(
    "tb_role_export_limit",
    metadata,
    tenant_column(),
    sa.Column("role_id", sa.Text, nullable=False),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("max_rows", sa.BigInteger, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "role_id", "scene"),
)

_FIELD_ROWS = sa.select(
    *grant_table.c["tenant", "role_id", "scene", "field_key", "expires_at"],
    sa.null().label("max_rows"),
).where(_live)
_CAP_ROWS = sa.select(
    *cap_table.c["tenant", "role_id", "scene"], sa.null(), sa.null(), cap_table.c.max_rows
)
# One statement, so that it sees a save either whole or not at all.
_ALL_ROWS = sa.union_all(_FIELD_ROWS, _CAP_ROWS).subquery()
_OF_TENANT = sa.select(_ALL_ROWS).filter_by(tenant=sa.bindparam("tenant"))
_OF_ROLES = _OF_TENANT.where(_ALL_ROWS.c.role_id.in_(sa.bindparam("roles")))
_IN_SCENE = _OF_ROLES.where(_ALL_ROWS.c.scene == sa.bindparam("scene"))


def stored_grants(
    connection: sa.Connection,
    tenant: str,
    roles: Collection[str] | None = None,
    scene: str | None = None,
) -> dict[RoleInScene, Grant]:
    """Read the tables, without checking the log. `scene` counts only together with `roles`."""
    statement = _OF_TENANT
    if roles is not None:
        statement = _OF_ROLES if scene is None else _IN_SCENE
    keys: dict[RoleInScene, set[str]] = {}
    caps: dict[RoleInScene, int] = {}
    ends: dict[RoleInScene, datetime] = {}
    parameters = {"tenant": tenant, "roles": list(roles or ()), "scene": scene}
    for row in connection.execute(statement, parameters):
        place = (row.role_id, row.scene)
        held = keys.setdefault(place, set())
        if row.field_key is None:
            caps[place] = row.max_rows
        else:
            held.add(row.field_key)
        if row.expires_at is not None:
            ends[place] = min(row.expires_at, ends.get(place, row.expires_at))
    return {
        place: Grant(frozenset(held), caps.get(place), ends.get(place))
        for place, held in keys.items()
    }


def tenants_with_grants(connection: sa.Connection) -> list[str]:
    return list(connection.scalars(sa.select(grant_table.c.tenant).where(_live).distinct()))


def confirmed(stored: dict[RoleInScene, Grant], logged: LoggedGrants) -> dict[RoleInScene, Grant]:
    """Where the tables and the log differ, the stricter of the two holds."""
    return {place: grant.within(logged.of(*place)) for place, grant in stored.items()}


def read_confirmed(
    connection: sa.Connection,
    grant_log: GrantLog,
    tenant: str,
    roles: Collection[str] | None,
    scene: str | None,
) -> tuple[dict[RoleInScene, Grant], LoggedGrants]:
    """Read the grants that both the tables and the log have.

    That takes two statements, and a save between them would give a mix of old and new.
    So if they disagree and the log has moved on, we read again.
    """
    logged = grant_log.read(connection, tenant)
    while True:
        stored = stored_grants(connection, tenant, roles, scene)
        if confirmed(stored, logged) == stored:
            return stored, logged
        newest = grant_log.read(connection, tenant)
        if newest.hash == logged.hash:
            return confirmed(stored, logged), logged
        logged = newest


def write_grant(
    connection: sa.Connection, tenant: str, place: RoleInScene, grant: Grant, by: str, now: datetime
) -> None:
    """Store a role's grant in a scene. A revoked field keeps its row, with `deleted_at` set."""
    role_id, scene = place
    row = {"tenant": tenant, "role_id": role_id, "scene": scene}
    touched = {"updated_at": now, "updater": by}
    revoked = (
        grant_table.update()
        .filter_by(**row)
        .where(_live, grant_table.c.field_key.not_in(grant.field_keys))
    )
    connection.execute(revoked.values(deleted_at=now, **touched))
    with_other_expiry = (
        grant_table.update()
        .filter_by(**row)
        .where(_live, grant_table.c.expires_at.is_distinct_from(grant.expires_at))
    )
    connection.execute(with_other_expiry.values(expires_at=grant.expires_at, **touched))
    kept = connection.scalars(sa.select(grant_table.c.field_key).filter_by(**row).where(_live))
    added = [{"field_key": key} for key in sorted(grant.field_keys.difference(kept))]
    if added:
        insert = grant_table.insert().values(
            created_at=now, creator=by, expires_at=grant.expires_at, **touched, **row
        )
        connection.execute(insert, added)
    connection.execute(cap_table.delete().filter_by(**row))
    if grant.max_rows is not None:
        connection.execute(cap_table.insert().values(max_rows=grant.max_rows, **row))
