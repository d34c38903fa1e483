"""Pausing intake, as before a release.

No task can be requested or approved, while tasks that are under way go on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from exportgate.errors import problems
from exportgate.state import Instant, lock, metadata

pause_table = sa.Table(
    "tb_export_pause",
    metadata,
    sa.Column("since", Instant, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("allowed", sa.JSON, nullable=False),
)

_CURRENT = pause_table.select()


@dataclass(frozen=True)
class Pause:
    since: datetime
    reason: str
    allowed: Sequence[str]
    """The ids of the accounts that may still export, to test a release."""


def current_pause(connection: sa.Connection) -> Pause | None:
    row = connection.execute(_CURRENT).first()
    return Pause(row.since, row.reason, row.allowed) if row else None


def set_pause(connection: sa.Connection, pause: Pause | None) -> None:
    """Waits for requests that are being stored, so that none appears after the pause has begun."""
    lock(connection, "pause")
    connection.execute(pause_table.delete())
    if pause:
        connection.execute(pause_table.insert(), vars(pause))


def hold_off_pause(connection: sa.Connection) -> None:
    """No pause begins until this transaction has ended."""
    lock(connection, "pause", shared=True)


def refuse_if_paused(connection: sa.Connection, owner_id: str) -> None:
    pause = current_pause(connection)
    if pause and owner_id not in pause.allowed:
        raise problems.INTAKE_PAUSED(reason=pause.reason)
