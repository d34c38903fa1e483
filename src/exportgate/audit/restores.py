"""Starting new checkpoints after the state database is restored from a backup.

The log's last events are then gone, just as if someone had cut them. An operator who has the master
secret declares the restore in an `audit.restored` event. Each machine then sets its checkpoints and
its shipped file aside, as the record of what was lost, and begins new ones.
"""

from pathlib import Path

import sqlalchemy as sa

from exportgate.audit.events import LogRestored
from exportgate.audit.journal import holding
from exportgate.audit.log import audit_event, is_sealed, stored_events
from exportgate.audit.records import Checkpoint, Stored
from exportgate.keys import Keys
from exportgate.state import State


def set_aside_if_restored(state: State, keys: Keys, checkpoints: Path, shipped: Path) -> None:
    """Rename both files if the log records a restore after this machine's last checkpoint.

    An older restore does not count, so it cannot hide a later cut.
    """
    if not checkpoints.exists():
        return
    with holding(checkpoints) as journal, state.streaming() as connection:
        line = journal.last_line()
        if not line:
            return
        restore = _newest_restore(connection, keys)
        if restore and Checkpoint.from_line(line).at < restore.members()["at"]:
            for path in filter(Path.exists, (shipped, checkpoints)):
                path.rename(path.with_name(f"{path.stem}.before-{restore.hash[:12]}{path.suffix}"))


def _newest_restore(connection: sa.Connection, keys: Keys) -> Stored | None:
    """The newest `audit.restored` event, if the service wrote it."""
    events = audit_event.c
    restores = sa.select(events.seq).filter_by(tenant="", type=LogRestored.type)
    seq = connection.scalar(restores.order_by(events.seq.desc()).limit(1))
    if seq is None:
        return None
    (stored,) = stored_events(connection, after=seq - 1, limit=1)
    # The seal covers the body but not the `type` column, so the body must say it too.
    if is_sealed(keys, stored) and stored.members().get("type") == LogRestored.type:
        return stored
    return None


def newest_shipped_file(shipped: Path) -> Path | None:
    """The shipped file, or else the newest one that was set aside.

    The shipped file is missing if no process has started since the last restore.
    """
    if shipped.exists():
        return shipped
    set_aside = shipped.parent.glob(f"{shipped.stem}.before-*{shipped.suffix}")
    return max(set_aside, key=lambda path: path.stat().st_mtime, default=None)
