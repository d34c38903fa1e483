"""Checking that the master secret and the store are those that the state database was used with.

The database keeps only their ids.
"""

import secrets

import sqlalchemy as sa

from exportgate.errors import SetupError
from exportgate.keys import Keys, find_keys, load_keys
from exportgate.settings import Settings
from exportgate.state import Serial, State, lock, metadata
from exportgate.storage import Storage

STORE_ID = "store-id"

key_table = sa.Table(
    "tb_export_key",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("key_id", sa.Text, nullable=False),
)
store_table = sa.Table("tb_export_store", metadata, sa.Column("store_id", sa.Text, nullable=False))


def used_key_ids(connection: sa.Connection) -> list[str]:
    """Oldest first."""
    return list(connection.scalars(sa.select(key_table.c.key_id).order_by(key_table.c.number)))


def matching_keys(state: State, settings: Settings, serving: bool) -> Keys:
    """Load the keys, and refuse a master secret that the state database was not used with.

    With another secret, a process would fail every task and take every event for a forgery.

    Only a process that is `serving` brings a new secret into use. A mistyped command must not lock
    the other processes out.
    """
    with state.writing() as connection:
        lock(connection, "keys")
        used = used_key_ids(connection)
        may_create = not used and (serving or state.embedded)
        keys = load_keys(settings) if may_create else find_keys(settings)
        held = {key.id: key for key in keys.all} if keys else {}
        if keys is None and not used:
            raise SetupError(
                "There is no master secret here. Set the service's EXPORTGATE_MASTER_SECRET."
            )
        if keys is None or (used and used[-1] not in held):
            raise SetupError(
                "The master secret does not match the state database, "
                f"which was last used with the key {used[-1]}. "
                "Set EXPORTGATE_MASTER_SECRET to that secret, "
                f"or restore {settings.data_dir / 'master.key'}. "
                "After a rotation, keep the earlier secret in EXPORTGATE_OLD_MASTER_SECRETS."
            )
        if used and not serving:
            keys.current = held[used[-1]]
        elif serving and keys.current.id not in used:
            connection.execute(key_table.insert().values(key_id=keys.current.id))
    return keys


def require_own_store(state: State, storage: Storage, place: object) -> None:
    """A worker with a store of its own would complete tasks whose files no one can fetch."""
    with state.writing() as connection:
        lock(connection, "store")
        expected = connection.scalar(store_table.select())
        found = None
        if storage.size(STORE_ID):
            with storage.open(STORE_ID) as file:
                found = file.read().decode()
        if expected is None:
            if found is None:
                found = secrets.token_hex(16)
                with storage.writing(STORE_ID) as file:
                    file.write(found.encode())
            connection.execute(store_table.insert().values(store_id=found))
        elif found != expected:
            raise SetupError(
                f"{place} is not the store that the state database was used with. "
                "Give every process the same EXPORTGATE_STORAGE_URL or data folder. "
                "If you moved the files, run `exportgate migrate --new-store`."
            )


def forget_store(state: State) -> None:
    with state.writing() as connection:
        connection.execute(store_table.delete())
