"""The tables of schedules and their runs.

Only `record` is believed, and only with its seal. The other columns are copies to search by.
To change a schedule, first lock it with `find_schedule(..., lock=True)`, before any task.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.checked import SELECT_EVENTS, check_events
from exportgate.audit.log import audit_event
from exportgate.errors import problems
from exportgate.keys import Keys
from exportgate.schedules.schedule import LIVE, Schedule, ScheduleStatus
from exportgate.state import Instant, metadata, tenant_column, tenant_key
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import is_task_id

_SEAL = "schedule"
_STATUS_AFTER_END = {
    events.ScheduleRejected.type: ScheduleStatus.REJECTED,
    events.ScheduleCancelled.type: ScheduleStatus.CANCELLED,
    events.ScheduleExpired.type: ScheduleStatus.EXPIRED,
}

schedule_table = sa.Table(
    "tb_export_schedule",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    tenant_column(),
    sa.Column("owner_id", sa.Text, nullable=False),
    sa.Column("created_at", Instant, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("due_at", Instant),
    sa.Column("record", sa.Text, nullable=False),
    sa.Column("seal", sa.Text, nullable=False),
    sa.CheckConstraint(
        "(status IN ('awaiting_approval', 'active', 'paused')) = (due_at IS NOT NULL)",
        name="ck_schedule_due",
    ),
    sa.Index("ix_schedule_owner", "tenant", "owner_id", "created_at", "id"),
    sa.Index("ix_schedule_status", "tenant", "status"),
    sa.Index("ix_schedule_due", "due_at"),
)

run_table = sa.Table(
    "tb_export_schedule_run",
    metadata,
    sa.Column(
        "task_id", sa.Text, primary_key=True, comment="A restore may leave it without a task"
    ),
    sa.Column("schedule_id", sa.ForeignKey(schedule_table.c.id), nullable=False),
    sa.Column("period", Instant),
    sa.Column("on_request", sa.Boolean, nullable=False),
    sa.Column("created_at", Instant, nullable=False),
    sa.Index("ix_schedule_run", "schedule_id", "created_at"),
    sa.Index("ix_schedule_period", "schedule_id", "period"),
)


def find_schedule(
    connection: sa.Connection, keys: Keys, schedule_id: str, *, lock: bool = False
) -> Schedule | None:
    """Raises `schedule_damaged` if it was changed in the database."""
    if not is_task_id(schedule_id):  # The two kinds of id have one form.
        return None
    found = schedule_table.select().filter_by(id=schedule_id)
    row = connection.execute(found.with_for_update(key_share=True) if lock else found).first()
    if row is None:
        return None
    schedule = _unsealed(keys, row)
    if schedule is None:
        raise problems.SCHEDULE_DAMAGED()
    return _with_logged_end(connection, keys, schedule)


def read_schedules(
    connection: sa.Connection, keys: Keys, statement: sa.Select[Any]
) -> Iterator[Schedule]:
    """Damaged ones are left out."""
    for row in connection.execute(statement).all():
        schedule = _unsealed(keys, row)
        if schedule:
            yield _with_logged_end(connection, keys, schedule)


def add_schedule(connection: sa.Connection, keys: Keys, schedule: Schedule) -> None:
    connection.execute(schedule_table.insert(), _columns(keys, schedule))


def save_schedule(
    connection: sa.Connection, keys: Keys, schedule: Schedule, *, wait_until: datetime | None = None
) -> Schedule:
    columns = _columns(keys, schedule)
    if wait_until:
        columns["due_at"] = wait_until
    connection.execute(schedule_table.update().filter_by(id=schedule.id).values(columns))
    return schedule


def add_run(
    connection: sa.Connection,
    schedule_id: str,
    *,
    task_id: str,
    period: datetime | None,
    on_request: bool,
    at: datetime,
) -> None:
    run = run_table.insert().values(
        task_id=task_id,
        schedule_id=schedule_id,
        period=period,
        on_request=on_request,
        created_at=at,
    )
    connection.execute(run)


def runs_of_period(connection: sa.Connection, schedule_id: str, period: datetime) -> list[str]:
    """The ids of their tasks."""
    runs = sa.select(run_table.c.task_id).filter_by(schedule_id=schedule_id, period=period)
    return list(connection.scalars(runs))


def is_run_of(schedule_id: str) -> sa.ColumnElement[bool]:
    """A condition on tasks."""
    return task_table.c.id.in_(sa.select(run_table.c.task_id).filter_by(schedule_id=schedule_id))


def _columns(keys: Keys, schedule: Schedule) -> dict[str, Any]:
    record = schedule.model_dump_json()
    return {
        "id": schedule.id,
        "tenant": tenant_key(schedule.tenant),
        "owner_id": schedule.owner_id,
        "created_at": schedule.created_at,
        "status": schedule.status,
        "due_at": schedule.due_at,
        "record": record,
        "seal": keys.sign(_SEAL, record),
    }


def _unsealed(keys: Keys, row: sa.Row[Any]) -> Schedule | None:
    if not keys.verify(_SEAL, str(row.record), str(row.seal)):
        return None
    try:
        schedule = Schedule.model_validate_json(row.record)
    except ValueError:
        return None
    sealed = (schedule.id, tenant_key(schedule.tenant), schedule.owner_id)
    return schedule if sealed == (row.id, row.tenant, row.owner_id) else None


def _with_logged_end(connection: sa.Connection, keys: Keys, schedule: Schedule) -> Schedule:
    """An older row has a valid seal too, as after a restore. So an end in the log overrules it."""
    if schedule.status not in LIVE:
        return schedule
    ends = SELECT_EVENTS.filter_by(tenant=tenant_key(schedule.tenant), trace_id=schedule.trace_id)
    ends = ends.where(audit_event.c.type.in_(_STATUS_AFTER_END))
    for event in check_events(keys, connection.execute(ends)):
        # An event that fails its check has no members, and ends the schedule too.
        if event.members.get("schedule_id", schedule.id) == schedule.id:
            return schedule.changed(status=_STATUS_AFTER_END[event.row.type])
    return schedule
