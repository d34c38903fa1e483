"""Which master secrets a state database has been used with. Only their ids are stored."""

import sqlalchemy as sa

from exportgate.errors import SetupError
from exportgate.keys import Keys, find_keys, load_keys
from exportgate.settings import Settings
from exportgate.state.database import State, lock
from exportgate.state.schema import Serial, metadata

key_table = sa.Table(
    "tb_export_key",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("key_id", sa.Text, nullable=False),
)


def used_key_ids(connection: sa.Connection) -> list[str]:
    """Oldest first."""
    return list(connection.scalars(sa.select(key_table.c.key_id).order_by(key_table.c.number)))


def matching_keys(state: State, settings: Settings) -> Keys:
    """With another secret, a process would fail every task and take every event for a forgery."""
    with state.writing() as connection:
        lock(connection, "keys")
        used = used_key_ids(connection)
        keys = find_keys(settings) if used else load_keys(settings)
        if keys is None or (used and used[-1] not in [key.id for key in keys.all]):
            raise SetupError(
                f"The master secret does not match the state database, which was last used with the key {used[-1]}. "
                f"Set EXPORTGATE_MASTER_SECRET to that secret, or restore {settings.data_dir / 'master.key'}. "
                "After a rotation, keep the earlier secret in EXPORTGATE_OLD_MASTER_SECRETS."
            )
        if keys.current.id not in used:
            connection.execute(key_table.insert().values(key_id=keys.current.id))
    return keys
