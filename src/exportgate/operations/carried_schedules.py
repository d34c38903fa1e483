"""After a restore: bringing schedules up to date from their audit events.

A period that was offered or delivered since the backup must not run again. Any other period does.
"""

from dataclasses import dataclass, field
from datetime import datetime

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.operations.carried_tasks import Members, time_of
from exportgate.schedules.store import add_run, run_table, schedule_table


@dataclass(kw_only=True)
class CarriedSchedules:
    connection: sa.Connection
    lost: dict[str, str] = field(default_factory=dict)
    """By id, the schedules that were requested or approved since the backup, in words."""
    _requests: dict[str, Members] = field(default_factory=dict)

    def apply(self, event: Members) -> None:
        """Takes the lost events in their order."""
        match event["type"]:
            case events.ScheduleRequested.type | events.ScheduleApproved.type:
                self.lost[event["schedule_id"]] = f"{event['schedule_name']} ({event['owner_id']})"
            case (
                events.ScheduleRejected.type
                | events.ScheduleCancelled.type
                | events.ScheduleExpired.type
            ):
                self.lost.pop(event["schedule_id"], None)
            case events.ScheduleDue.type:
                self._note_period(event, run_id=f"{event['schedule_id']} {event['period']}")
            case events.ExportRequested.type if event.get("period"):
                self._requests[event["task_id"]] = event
            case events.ExportDelivered.type if event["task_id"] in self._requests:
                self._note_period(self._requests.pop(event["task_id"]), run_id=event["task_id"])

    def _note_period(self, event: Members, run_id: str) -> None:
        schedule = sa.select(schedule_table.c.id).filter_by(id=event["schedule_id"])
        run = sa.select(run_table.c.task_id).filter_by(task_id=run_id)
        if self.connection.scalar(schedule) and not self.connection.scalar(run):
            add_run(
                self.connection,
                event["schedule_id"],
                task_id=run_id,
                period=datetime.fromisoformat(event["period"]),
                on_request=False,
                at=time_of(event),
            )
