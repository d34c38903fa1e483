"""Repairing deadlines after the clock was set back, or was ahead for a moment.

A lease, a pause or a lock is stored as the time of its end. One that was set while the clock was
ahead would last too long, by as much as the clock was wrong. So we move any end that is impossibly
far ahead to the latest time that it could have.
"""

from datetime import datetime, timedelta

import sqlalchemy as sa

from exportgate.audit.denials import denial_window
from exportgate.audit.readers import reader_table
from exportgate.clock import LARGEST_ORDINARY_GAP
from exportgate.intake.lockout import lockout_table
from exportgate.intake.step_up import challenge_table
from exportgate.notify.outbox import message_table
from exportgate.settings import Settings
from exportgate.state import State
from exportgate.state.steady_clock import ClockReading
from exportgate.tasks import retries
from exportgate.tasks.live_workers import worker_table
from exportgate.tasks.status import Status
from exportgate.tasks.steps import LONGEST_PAUSE, step_table
from exportgate.tasks.tables import delivery_table, task_table
from exportgate.tasks.task import DAY

# The clocks of two machines may differ by this much.
_SLACK = timedelta(seconds=10)


def pull_deadlines_back(state: State, clock: ClockReading, settings: Settings) -> None:
    lease = timedelta(seconds=settings.lease_seconds)
    minute = timedelta(minutes=1)
    longest: list[tuple[sa.ColumnElement[object], timedelta]] = [
        (step_table.c.due_at, max(lease, LONGEST_PAUSE)),
        (step_table.c.sent_at, timedelta(0)),
        (worker_table.c.alive_until, max(lease, minute)),
        (message_table.c.due_at, 5 * minute),
        (delivery_table.c.due_at, retries.LONGEST_PAUSE),
        (reader_table.c.held_until, minute),
        (denial_window.c.opened_at, timedelta(0)),
        (challenge_table.c.expires_at, 5 * minute),
        (challenge_table.c.code_expires_at, minute),
        (lockout_table.c.forgotten_at, 15 * minute),
        (lockout_table.c.next_code_at, minute),
    ]
    for column, span in longest:
        latest = clock.now + span
        _pull_back(state, column, latest, is_too_late=column > latest + _SLACK)
    # If the present time is the wrong one, this would expire files and requests too early.
    if clock.is_settled:
        _pull_task_expiry_back(state, clock.now, settings)


def _pull_task_expiry_back(state: State, now: datetime, settings: Settings) -> None:
    task = task_table.c
    lifetimes = {
        Status.COMPLETED: timedelta(minutes=settings.file_minutes),
        Status.AWAITING_APPROVAL: DAY,
    }
    for status, lifetime in lifetimes.items():
        latest = now + lifetime
        is_too_late = (task.status == status) & (task.expires_at > latest + LARGEST_ORDINARY_GAP)
        _pull_back(state, task.expires_at, latest, is_too_late)


def _pull_back(
    state: State,
    column: sa.ColumnElement[object],
    latest: datetime,
    is_too_late: sa.ColumnElement[bool],
) -> None:
    # Look first, so that the usual case takes no write lock.
    with state.reading() as connection:
        if connection.execute(sa.select(column).where(is_too_late).limit(1)).first() is None:
            return
    with state.writing() as connection:
        connection.execute(sa.update(column.table).where(is_too_late).values({column: latest}))
