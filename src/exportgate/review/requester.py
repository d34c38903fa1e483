"""What an approver should know of a requester: their recent exports, and what has changed."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.checked import SELECT_EVENTS, intact_events
from exportgate.audit.log import audit_event
from exportgate.clock import Clock, timestamp
from exportgate.errors import ProblemError
from exportgate.identity import Account, Caller, Identity, Origin, asking_host
from exportgate.intake.assessment import Assessor
from exportgate.keys import Keys
from exportgate.review.summaries import summary_of
from exportgate.review.wording import Wording
from exportgate.scenes.query.plan import ExportPlan
from exportgate.schedules.schedule import Schedule
from exportgate.state import State, tenant_key
from exportgate.tasks.request import ExportRequest
from exportgate.tasks.seal import unsealed
from exportgate.tasks.store import SELECT_TASKS, read_tasks
from exportgate.tasks.tables import file_table, task_table
from exportgate.tasks.task import Task
from exportgate.tasks.view import RecentExport, RequesterContext

_RECENT = timedelta(days=30)
_MOST_LISTED = 10


@dataclass(frozen=True)
class _Asked:
    plan: ExportPlan
    request: ExportRequest
    counted_rows: int
    is_schedule: bool
    """A task keeps its plan, but each run of a schedule follows the rights of its time."""


@dataclass(frozen=True, kw_only=True)
class Requesters:
    state: State
    identity: Identity
    assessor: Assessor
    keys: Keys
    clock: Clock

    def context_of_task(self, task: Task, words: Wording) -> RequesterContext:
        asked = _Asked(
            unsealed(self.keys, task), task.request, task.counted_rows, is_schedule=False
        )
        return self._context(asked, words)

    def context_of_schedule(self, schedule: Schedule, words: Wording) -> RequesterContext:
        asked = _Asked(schedule.plan, schedule.request, schedule.counted_rows, is_schedule=True)
        return self._context(asked, words)

    def _context(self, asked: _Asked, words: Wording) -> RequesterContext:
        plan = asked.plan
        now = self.clock()
        task = task_table.c
        is_recent = sa.and_(
            task.tenant == tenant_key(plan.viewer.tenant),
            task.owner_id == plan.viewer.id,
            task.created_at > now - _RECENT,
        )
        with_file = SELECT_TASKS.where(is_recent, file_table.c.task_id.is_not(None))
        rows = sa.select(sa.func.sum(task.row_count)).join_from(task_table, file_table)
        with self.state.reading() as connection:
            newest = with_file.order_by(task.created_at.desc()).limit(_MOST_LISTED)
            tasks = read_tasks(connection, newest)
            recent_rows = connection.scalar(rows.where(is_recent)) or 0
        recent = [
            RecentExport(
                id=one.id,
                scene=one.scene,
                status=one.status_at(now),
                row_count=one.row_count,
                created_at=one.created_at,
                downloaded=one.downloaded,
            )
            for one in tasks
        ]
        changes = self._changes(asked, words)
        return RequesterContext(recent=recent, recent_rows=int(recent_rows), changes=changes)

    def _changes(self, asked: _Asked, words: Wording) -> list[str]:
        plan = asked.plan
        changes = []
        try:
            with asking_host():
                owner = self.identity.account(plan.viewer.id, plan.viewer.tenant)
            if owner is None:
                return [words.say("change.inactive")]
            changes += self._saved_grants(owner, plan, words)
            caller = Caller(owner, Origin(trace_id=secrets.token_hex(16)), token="")
            live = self.assessor.plan_only(caller, asked.request).query.plan
        except ProblemError as refusal:
            code = "change.unknown" if refusal.problem.retryable else "change.refused"
            return [*changes, words.say(code, why=refusal.detail)]
        lost = [key for key in plan.resolved_fields if key not in live.resolved_fields]
        if lost:
            changes.append(words.say("change.lost", fields=words.fields(plan.scene, lost)))
        gained = [key for key in live.resolved_fields if key not in plan.resolved_fields]
        if gained and asked.is_schedule:
            changes.append(words.say("change.gained", fields=words.fields(plan.scene, gained)))
        if live.scope != plan.scope:
            code = "change.scope_of_schedule" if asked.is_schedule else "change.scope"
            changes.append(words.say(code))
        if live.row_limit < min(plan.row_limit, asked.counted_rows):
            changes.append(words.say("change.over_cap", limit=live.row_limit))
        return changes

    def _saved_grants(self, owner: Account, plan: ExportPlan, words: Wording) -> list[str]:
        """The saves of the owner's roles in the scene, since the request."""
        log = audit_event.c
        since = SELECT_EVENTS.filter_by(tenant=tenant_key(owner.tenant), scene=plan.scene).where(
            log.type.in_([events.GrantsChanged.type, events.CapChanged.type]),
            log.at > timestamp(plan.as_of),
        )
        with self.state.reading() as connection:
            saves = intact_events(connection, self.keys, since)
        return [
            words.say(
                "change.saved",
                name=event["account_name"],
                at=words.time(event["at"]),
                what=summary_of(words, event),
            )
            for event in sorted(saves, key=lambda event: event["seq"])
            if event["role_id"] in owner.roles and event["before"] != event["after"]
        ]
