"""What `exportgate doctor` looks for in the state database."""

from collections.abc import Iterator

import sqlalchemy as sa

from exportgate.access.grant_log import GrantLog
from exportgate.access.grant_tables import confirmed, grant_table, stored_grants
from exportgate.audit.log import audit_event
from exportgate.gate.core import Core
from exportgate.gate.deployment_checks import used_key_ids
from exportgate.scenes.registry import Registry

_OWNS_AUDIT_LOG = sa.text(
    "SELECT pg_has_role(relowner, 'MEMBER') FROM pg_class WHERE oid = CAST(:table AS regclass)"
).bindparams(table=audit_event.name)


def grant_and_key_warnings(core: Core, scenes: Registry) -> Iterator[str]:
    live_grants = sa.select(*grant_table.c["tenant", "scene", "field_key"]).filter_by(
        deleted_at=None
    )
    expires_at = grant_table.c.expires_at
    live_grants = live_grants.where(expires_at.is_(None) | (expires_at > core.clock()))
    with core.state.reading() as connection:
        granted = connection.execute(live_grants).all()
        used_keys = used_key_ids(connection)
        for tenant in sorted({row.tenant for row in granted}):
            yield from _unsealed_grants(connection, core, tenant)

    granted_scenes = {row.scene for row in granted}
    without_grants = [scene.name for scene in scenes if scene.name not in granted_scenes]
    if without_grants:
        yield (
            f"only super admins can export {', '.join(without_grants)}. "
            "Grant fields to roles in the console."
        )
    for scene, key in sorted({(row.scene, row.field_key) for row in granted}):
        if scene not in scenes or key not in scenes[scene].catalogue:
            yield (
                f"{key!r} of {scene!r} is granted but no longer declared. "
                "If it was renamed, grant the new key."
            )
    for key_id in used_keys:
        if core.keys.with_id(key_id) is None:
            yield (
                f"exports of the key {key_id} cannot be traced. "
                "Put its secret in EXPORTGATE_OLD_MASTER_SECRETS."
            )


def proxy_warnings(core: Core) -> Iterator[str]:
    addresses = core.proxies.seen_lately()
    if addresses:
        yield (
            f"requests with X-Forwarded-For came from {', '.join(addresses)}, so the audit log has "
            "that address for everyone. If it is your proxy, add it to EXPORTGATE_TRUSTED_PROXIES."
        )
    elif core.settings.root_path and not core.settings.trusted_proxies:
        yield (
            "EXPORTGATE_ROOT_PATH says that there is one, but none is trusted, so the audit log "
            "will have its address for everyone. Set EXPORTGATE_TRUSTED_PROXIES."
        )


def owns_audit_log(core: Core) -> bool:
    """Whether our PostgreSQL role could drop the triggers that keep the log insert-only."""
    with core.state.reading() as connection:
        return bool(connection.scalar(_OWNS_AUDIT_LOG))


def _unsealed_grants(connection: sa.Connection, core: Core, tenant: str) -> Iterator[str]:
    stored = stored_grants(connection, tenant)
    counting = confirmed(stored, GrantLog(core.keys).read(connection, tenant))
    for (role, scene), grant in sorted(stored.items()):
        ignored = sorted(grant.field_keys - counting[role, scene].field_keys)
        if ignored:
            whose = f"the role {role!r} of {tenant!r}" if tenant else f"the role {role!r}"
            yield (
                f"{', '.join(ignored)} of {scene!r} is in the table for {whose}, but no sealed "
                "event grants it, so it is ignored. If it is wanted, grant it in the console."
            )
