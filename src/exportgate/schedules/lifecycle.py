"""Each change of a schedule, with its message and its audit event.

Every method runs in the caller's transaction, and the caller has locked the schedule.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from urllib.parse import urlencode

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.events import Actor
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock, timestamp
from exportgate.errors import ProblemError
from exportgate.i18n import Message
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox
from exportgate.notify.templates import Template
from exportgate.scenes.registry import Registry
from exportgate.schedules.schedule import Schedule, ScheduleStatus
from exportgate.schedules.store import add_schedule, save_schedule
from exportgate.scope import Contact, scope_to_json
from exportgate.settings import Settings
from exportgate.tasks.decisions import decision_by
from exportgate.tasks.task import stored_error


@dataclass(frozen=True, kw_only=True)
class ScheduleLifecycle:
    scenes: Registry
    log: AuditLog
    outbox: Outbox
    keys: Keys
    settings: Settings
    clock: Clock

    def create(
        self, connection: sa.Connection, schedule: Schedule, by: Actor, step_up: dict[str, str]
    ) -> None:
        add_schedule(connection, self.keys, schedule)
        plan = schedule.plan
        request = schedule.request
        event = schedule.event(
            events.ScheduleRequested,
            format=request.format,
            filters=dict(request.filters),
            order=list(request.order),
            options=request.options,
            fields=list(plan.resolved_fields),
            columns=list(plan.resolved_headers),
            scope=scope_to_json(plan.scope),
            row_count=schedule.counted_rows,
            max_rows=schedule.max_rows,
            cron=schedule.cron,
            timezone=schedule.timezone.key,
            until=timestamp(schedule.ends_at),
            destination=plan.destination.name if plan.destination else None,
            address=plan.destination.address if plan.destination else None,
            reason=request.reason,
            guards=[reason.stored() | reason.rendered("en") for reason in schedule.reasons],
            step_up=step_up,
        )
        self.log.append(connection, by, event)

    def ask(
        self, connection: sa.Connection, schedule: Schedule, approvers: Sequence[Contact]
    ) -> None:
        plan = schedule.plan
        mail = templates.SCHEDULE_WANTED(
            schedule=schedule.name,
            name=plan.viewer.name,
            scene=self.scenes[plan.scene].label,
            rows=schedule.max_rows,
            until=schedule.in_words(schedule.ends_at),
            place=plan.destination.address if plan.destination else plan.viewer.name,
            reason=schedule.request.reason,
        )
        self.outbox.post(connection, approvers, mail, shared=True)

    def approve(
        self, connection: sa.Connection, schedule: Schedule, by: Actor, comment: str | None
    ) -> Schedule:
        """After the last step the schedule is active. Periods before that do not run."""
        now = self.clock()
        schedule = schedule.changed(approvals=[*schedule.approvals, decision_by(by, comment, now)])
        if not schedule.is_approved:
            return self._decide(connection, schedule, by, comment, events.ScheduleFirstApproval)
        first = schedule.timetable.first(now, schedule.ends_at)
        schedule = schedule.changed(status=ScheduleStatus.ACTIVE, next_period=first)
        self._tell_decision(connection, schedule, templates.SCHEDULE_APPROVED, by, comment)
        return self._decide(connection, schedule, by, comment, events.ScheduleApproved)

    def reject(
        self, connection: sa.Connection, schedule: Schedule, by: Actor, comment: str | None
    ) -> Schedule:
        rejection = decision_by(by, comment, self.clock())
        schedule = schedule.changed(status=ScheduleStatus.REJECTED, rejection=rejection)
        self._tell_decision(connection, schedule, templates.SCHEDULE_REJECTED, by, comment)
        return self._decide(connection, schedule, by, comment, events.ScheduleRejected)

    def pass_period(self, connection: sa.Connection, schedule: Schedule, period: datetime) -> None:
        following = schedule.timetable.first(period, schedule.ends_at)
        schedule = schedule.changed(next_period=following, failed_tries=0, error=None)
        save_schedule(connection, self.keys, schedule)

    def offer(self, connection: sa.Connection, schedule: Schedule, period: datetime) -> None:
        """Send the owner the link that makes the period's file."""
        self.pass_period(connection, schedule, period)
        link = self._link(schedule, period=timestamp(period))
        when = schedule.in_words(period)
        until = schedule.in_words(schedule.ends_at)
        self.tell_owner(
            connection, schedule, templates.SCHEDULE_DUE, period=when, until=until, link=link
        )
        event = schedule.event(events.ScheduleDue, period=timestamp(period))
        self.log.append(connection, schedule.owner, event)

    def pause(self, connection: sa.Connection, schedule: Schedule, why: ProblemError) -> None:
        schedule = schedule.changed(status=ScheduleStatus.PAUSED, error=stored_error(why))
        link = self._link(schedule)
        self.tell_owner(connection, schedule, templates.SCHEDULE_PAUSED, why=why.detail, link=link)
        event = schedule.event(
            events.SchedulePaused, code=why.code, detail=str(why), message=why.detail.to_json()
        )
        self._save(connection, schedule, schedule.owner, event)

    def resume(
        self, connection: sa.Connection, schedule: Schedule, by: Actor, skipped: datetime | None
    ) -> Schedule:
        schedule = schedule.changed(status=ScheduleStatus.ACTIVE, failed_tries=0, error=None)
        if skipped:
            following = schedule.timetable.first(skipped, schedule.ends_at)
            schedule = schedule.changed(next_period=following)
        period = timestamp(skipped) if skipped else None
        event = schedule.event(events.ScheduleResumed, skipped_period=period)
        return self._save(connection, schedule, by, event)

    def cancel(self, connection: sa.Connection, schedule: Schedule, by: Actor) -> Schedule:
        schedule = schedule.changed(status=ScheduleStatus.CANCELLED, error=None)
        if by.account_id != schedule.owner_id:
            self.tell_owner(
                connection, schedule, templates.SCHEDULE_CANCELLED, name=by.account_name
            )
        return self._save(connection, schedule, by, schedule.event(events.ScheduleCancelled))

    def remind(self, connection: sa.Connection, schedule: Schedule) -> None:
        until = schedule.in_words(schedule.ends_at)
        link = self._link(schedule)
        self.tell_owner(connection, schedule, templates.SCHEDULE_ENDING, until=until, link=link)
        save_schedule(connection, self.keys, schedule.changed(is_reminded=True))

    def expire(self, connection: sa.Connection, schedule: Schedule) -> None:
        if not schedule.is_approved:
            self.tell_owner(connection, schedule, templates.SCHEDULE_UNDECIDED)
        else:
            missed = Message("schedule.nothing_missed")
            if schedule.next_period:
                missed = Message("schedule.missed", period=schedule.in_words(schedule.next_period))
            self.tell_owner(connection, schedule, templates.SCHEDULE_EXPIRED, missed=missed)
        schedule = schedule.changed(status=ScheduleStatus.EXPIRED)
        self._save(connection, schedule, schedule.owner, schedule.event(events.ScheduleExpired))

    def tell_owner(
        self, connection: sa.Connection, schedule: Schedule, template: Template, **parameters: Any
    ) -> None:
        mail = template(schedule=schedule.name, **parameters)
        self.outbox.post(connection, [schedule.contact], mail)

    def advice_to_repeat(self, schedule: Schedule, period: datetime | None) -> Message:
        if period is None:
            return Message("schedule.run_again", schedule=schedule.name, link=self._link(schedule))
        return Message(
            "schedule.run_period_again",
            schedule=schedule.name,
            period=schedule.in_words(period),
            link=self._link(schedule, period=timestamp(period)),
        )

    def _link(self, schedule: Schedule, **query: str) -> Message | str:
        public_url = self.settings.public_url
        console = f"{str(public_url).rstrip('/')}/console/" if public_url else schedule.console_url
        if console is None:
            return Message("schedule.no_link")
        return f"{console}#/schedules/{schedule.id}?{urlencode(query)}".rstrip("?")

    def _tell_decision(
        self,
        connection: sa.Connection,
        schedule: Schedule,
        template: Template,
        by: Actor,
        comment: str | None,
    ) -> None:
        self.tell_owner(
            connection, schedule, template, name=by.account_name, comment=comment or "-"
        )

    def _decide(
        self,
        connection: sa.Connection,
        schedule: Schedule,
        by: Actor,
        comment: str | None,
        kind: type[events.ScheduleDecided],
    ) -> Schedule:
        is_own = by.account_id == schedule.owner_id
        event = schedule.event(kind, own_request=is_own, comment=comment)
        return self._save(connection, schedule, by, event)

    def _save(
        self, connection: sa.Connection, schedule: Schedule, by: Actor, event: events.Event
    ) -> Schedule:
        save_schedule(connection, self.keys, schedule)
        self.log.append(connection, replace(by, trace_id=schedule.trace_id), event)
        return schedule
