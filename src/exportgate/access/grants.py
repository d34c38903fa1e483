"""Which role may export which field of which scene. Grants decide columns, and never access or rows."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from exportgate.audit.events import Actor, GrantsChanged
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import problems, shown
from exportgate.identity import Account, Caller, Identity, Permission, Role, asking_host
from exportgate.scenes.registry import Registry
from exportgate.scenes.scene import Scene
from exportgate.state import Instant, Serial, State, lock, metadata, tenant_column, tenant_key

_live = sa.column("deleted_at").is_(None)

grant = sa.Table(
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
    sa.Index(
        "uq_role_export_field",
        *("role_id", "scene", "field_key", "tenant"),
        unique=True,
        sqlite_where=_live,
        postgresql_where=_live,
    ),
    sa.Index("ix_role_export_scene", "role_id", "scene"),
)

_OF_ROLES = (
    sa.select(grant.c.role_id, grant.c.scene, grant.c.field_key)
    .filter_by(tenant=sa.bindparam("tenant"))
    .where(_live, grant.c.role_id.in_(sa.bindparam("roles")))
)
_IN_SCENE = _OF_ROLES.filter_by(scene=sa.bindparam("scene")).order_by(grant.c.id)


class Grants:
    def __init__(self, state: State, scenes: Registry, identity: Identity, log: AuditLog, clock: Clock) -> None:
        self._state = state
        self._scenes = scenes
        self._identity = identity
        self._log = log
        self._clock = clock

    def of_account(self, account: Account, scene: Scene) -> dict[str, set[str]]:
        """The account's fields in catalogue order, each with the roles that grant it.

        A super admin has the whole catalogue, whatever the table holds, and through no role.
        """
        if account.super_admin:
            return {key: set() for key in scene.catalogue}
        granting: dict[str, set[str]] = {}
        with asking_host():
            roles = list(self._identity.roles_in(account, scene.name))
        with self._state.reading() as connection:
            for row in _held(connection, account, roles, scene.name):
                granting.setdefault(row.field_key, set()).add(row.role_id)
        return {key: granting[key] for key in scene.catalogue if key in granting}

    def manageable_roles(self, account: Account) -> Sequence[Role]:
        account.require(Permission.MANAGE_GRANTS)
        with asking_host():
            return list(self._identity.manageable_roles(account))

    def manageable_role(self, account: Account, role_id: str) -> Role:
        for role in self.manageable_roles(account):
            if role.id == role_id:
                return role
        raise problems.ROLE_NOT_FOUND()

    def of_role(self, account: Account, role_id: str) -> dict[Scene, list[str]]:
        """Every scene, with the keys that the role holds there."""
        role = self.manageable_role(account, role_id)
        with self._state.reading() as connection:
            rows = connection.execute(_OF_ROLES, {"tenant": tenant_key(account.tenant), "roles": [role.id]})
            held = {(row.scene, row.field_key) for row in rows}
        return {scene: [key for key in scene.catalogue if (scene.name, key) in held] for scene in self._scenes}

    def replace(self, caller: Caller, role_id: str, scene_name: str, field_keys: Iterable[str]) -> list[str]:
        """Make these the role's only fields in the scene. One unknown key, or a failure to audit, saves nothing."""
        account, wanted = caller.account, dict.fromkeys(field_keys)
        role = self.manageable_role(account, role_id)
        scene = self._scenes[scene_name]
        for key in wanted:
            if key not in scene.catalogue:
                raise problems.UNKNOWN_FIELD(
                    scene=shown(scene.name), field=shown(key), known=", ".join(scene.catalogue)
                )
        after = [key for key in scene.catalogue if key in wanted]
        place = {"tenant": tenant_key(account.tenant), "role_id": role.id, "scene": scene.name}
        now = self._clock()
        touched = {"updated_at": now, "updater": account.id}
        with self._state.writing() as connection:
            lock(connection, "grants", *place.values())
            before = [row.field_key for row in _held(connection, account, [role.id], scene.name)]
            revoked = grant.update().filter_by(**place).where(_live, grant.c.field_key.not_in(after))
            connection.execute(revoked.values(deleted_at=now, **touched))
            if added := [{"field_key": key} for key in after if key not in before]:
                connection.execute(grant.insert().values(created_at=now, creator=account.id, **touched, **place), added)
            event = GrantsChanged(
                role_id=role.id,
                role_name=role.name,
                own_role=role.id in account.roles,
                scene=scene.name,
                before=before,
                after=after,
            )
            self._log.append(connection, Actor.of(caller), event)
        return after


def _held(connection: sa.Connection, account: Account, roles: list[str], scene: str) -> sa.Result[str, str, str]:
    return connection.execute(_IN_SCENE, {"tenant": tenant_key(account.tenant), "roles": roles, "scene": scene})
