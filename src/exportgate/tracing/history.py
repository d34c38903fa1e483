"""Who asked for an export, who approved it and who downloaded it.

A name beside a leak is a claim. So these come from checked audit events, never from a task's row.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.checked import SELECT_EVENTS, CheckedEvent, Integrity, Members, check_events
from exportgate.audit.log import audit_event
from exportgate.keys import Keys
from exportgate.tasks.tables import file_table

_TASKS_AT_ONCE = 1_000


@dataclass(kw_only=True)
class ExportHistory:
    task_id: str
    requested: Members | None = None
    completed: Members | None = None
    approval: Members | None = None
    """Who approved it, when, and their comment."""
    downloads: list[Members] = field(default_factory=list)
    delivery: Members | None = None
    """The event of its arrival at a destination, or else of the first bytes that were sent."""
    failed_events: list[CheckedEvent] = field(default_factory=list)
    """Events about it that did not pass their check, and so are not used."""
    was_downloaded: bool = False
    """What the task's own record says."""

    @property
    def about(self) -> Members | None:
        """An event that says in full which export this is, and whose."""
        return self.completed or self.requested

    @property
    def is_complete(self) -> bool:
        lacks_download = self.was_downloaded and not (self.downloads or self.delivery)
        return bool(self.requested and self.completed) and not (
            self.failed_events or lacks_download
        )

    def contradicts(self, **stored: object) -> bool:
        """Whether the log has other values for these members than the task's tables."""
        completed = self.completed
        return completed is not None and any(completed[name] != stored[name] for name in stored)

    def add(self, event: Members) -> None:
        match event["type"]:
            case events.ExportRequested.type:
                self.requested = event
                self.approval = self.approval or event["approval"]
            case events.ExportApproved.type:
                self.approval = {
                    "account_id": event["account_id"],
                    "name": event["account_name"],
                    "comment": event["comment"],
                    "at": event["at"],
                }
            case events.ExportCompleted.type:
                self.completed = event
            case events.ExportDownloaded.type:
                self.downloads.append(event)
            case events.DeliveryStarted.type:
                self.delivery = self.delivery or event
            case events.ExportDelivered.type:
                self.delivery = event


def histories(
    connection: sa.Connection, keys: Keys, tenant: str, task_ids: Collection[str]
) -> dict[str, ExportHistory]:
    """By task id, in the order given."""
    ordered = list(task_ids)
    by_task: dict[str, ExportHistory] = {}
    for start in range(0, len(ordered), _TASKS_AT_ONCE):
        by_task |= _read(connection, keys, tenant, ordered[start : start + _TASKS_AT_ONCE])
    return by_task


def report_bad_events(found: Iterable[ExportHistory], report: Callable[[int], None]) -> None:
    failed = [event for history in found for event in history.failed_events]
    seqs = [event.seq for event in failed if event.integrity is Integrity.TAMPERED]
    if seqs:
        report(min(seqs))


def _read(
    connection: sa.Connection, keys: Keys, tenant: str, task_ids: list[str]
) -> dict[str, ExportHistory]:
    by_task = {task_id: ExportHistory(task_id=task_id) for task_id in task_ids}
    # This is read first. A download that begins between the two statements then has its event.
    downloaded = sa.select(file_table.c.task_id).where(
        file_table.c.task_id.in_(by_task), file_table.c.downloaded
    )
    for task_id in connection.scalars(downloaded):
        by_task[task_id].was_downloaded = True
    about_tasks = SELECT_EVENTS.filter_by(tenant=tenant).where(audit_event.c.task_id.in_(by_task))
    rows = connection.execute(about_tasks.order_by("task_id", "seq"))
    for event in check_events(keys, rows):
        history = by_task[event.row.task_id]
        if event.is_intact:
            history.add(event.members)
        else:
            history.failed_events.append(event)
    return by_task
