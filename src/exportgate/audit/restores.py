"""After a backup is restored, the log's last events are gone, just as if someone had cut them.

An operator who has the master secret says so in an `audit.restored` event. Each machine then sets its checkpoints and
its shipped file aside, as the record of what was lost, and begins new ones.
"""

from pathlib import Path

import sqlalchemy as sa

from exportgate.audit.events import LogRestored
from exportgate.audit.journal import holding
from exportgate.audit.log import audit_event, is_sealed, stored_events
from exportgate.audit.records import Checkpoint
from exportgate.keys import Keys
from exportgate.state import State


def set_aside_if_restored(state: State, keys: Keys, checkpoints: Path, shipped: Path) -> None:
    """Only a restore after this machine's last checkpoint counts, so an old one excuses no later cut."""
    if not checkpoints.exists():
        return
    events = audit_event.c
    newest = (
        sa.select(events.seq, events.at)
        .filter_by(tenant="", type=LogRestored.type)
        .order_by(events.seq.desc())
    )
    with holding(checkpoints) as journal, state.streaming() as connection:
        if not (
            (line := journal.last_line()) and (found := connection.execute(newest.limit(1)).first())
        ):
            return
        (stored,) = stored_events(connection, found.seq - 1, 1)
        restore = stored.members() if is_sealed(keys, stored) else {}
        if (
            restore.get("type") == LogRestored.type
            and Checkpoint.from_line(line).at < restore["at"]
        ):
            for path in filter(Path.exists, (shipped, checkpoints)):
                path.rename(path.with_name(f"{path.stem}.before-{stored.hash[:12]}{path.suffix}"))


def newest_shipped_file(shipped: Path) -> Path | None:
    """The file itself; or, if no process has started since the last restore, the one that was set aside then."""
    if shipped.exists():
        return shipped
    set_aside = shipped.parent.glob(f"{shipped.stem}.before-*{shipped.suffix}")
    return max(set_aside, key=lambda path: path.stat().st_mtime, default=None)
