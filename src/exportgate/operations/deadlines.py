"""Repairing deadlines after the clock was set back, or was ahead for a moment.

A lease, a pause or a lock is stored as the time of its end. If that lies further ahead than it could
have been set, it would hold for as long as the clock had been wrong. So it is moved to the latest end that it can have.
"""

from datetime import timedelta

import sqlalchemy as sa

from exportgate.audit.denials import denial_window
from exportgate.audit.shipping import reader_table
from exportgate.clock import LARGEST_ORDINARY_GAP
from exportgate.intake.lockout import lockout_table
from exportgate.intake.step_up import challenge_table
from exportgate.notify.outbox import message_table
from exportgate.settings import Settings
from exportgate.state import State
from exportgate.state.steady_clock import ClockReading
from exportgate.tasks.live_workers import worker_table
from exportgate.tasks.status import Status
from exportgate.tasks.steps import LONGEST_PAUSE, step_table
from exportgate.tasks.tables import task_table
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
        (reader_table.c.held_until, minute),
        (denial_window.c.opened_at, timedelta(0)),
        (challenge_table.c.expires_at, 5 * minute),
        (challenge_table.c.code_expires_at, minute),
        (lockout_table.c.forgotten_at, 15 * minute),
        (lockout_table.c.next_code_at, minute),
    ]
    for column, span in longest:
        _pull_back(state, column, clock.now + span, column > clock.now + span + _SLACK)
    if clock.is_settled:  # If it is the present time that is wrong, this would cut a file's or a request's time short.
        task = task_table.c
        for status, span in (
            (Status.COMPLETED, timedelta(minutes=settings.file_minutes)),
            (Status.AWAITING_APPROVAL, DAY),
        ):
            is_too_late = (task.status == status) & (
                task.expires_at > clock.now + span + LARGEST_ORDINARY_GAP
            )
            _pull_back(state, task.expires_at, clock.now + span, is_too_late)


def _pull_back(
    state: State,
    column: sa.ColumnElement[object],
    latest: object,
    is_too_late: sa.ColumnElement[bool],
) -> None:
    with state.reading() as connection:
        if connection.execute(sa.select(column).where(is_too_late).limit(1)).first() is None:
            return
    with state.writing() as connection:
        connection.execute(sa.update(column.table).where(is_too_late).values({column: latest}))
