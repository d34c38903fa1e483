"""The periodic job that runs due periods and ends schedules. Any number may run at once.

A period stays the schedule's next one until its task is stored, in the same transaction. So none is
lost in a downtime, and none runs twice. Missed periods run in their order, one after another.
"""

import logging
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from exportgate.audit import events
from exportgate.audit.events import Actor
from exportgate.audit.log import AuditLog
from exportgate.clock import Clock
from exportgate.errors import ProblemError, causes_of, problems
from exportgate.identity import Account, Caller, Identity, Origin, asking_host
from exportgate.keys import Keys
from exportgate.notify import templates
from exportgate.notify.outbox import Outbox
from exportgate.schedules.lifecycle import ScheduleLifecycle
from exportgate.schedules.runs import PeriodTakenError, Runs, is_temporary
from exportgate.schedules.schedule import LIVE, Schedule, ScheduleStatus
from exportgate.schedules.store import (
    find_schedule,
    is_run_of,
    runs_of_period,
    save_schedule,
    schedule_table,
)
from exportgate.state import State
from exportgate.state.steady_clock import observe_clock
from exportgate.tasks import retries
from exportgate.tasks.status import UNFINISHED
from exportgate.tasks.tables import task_table
from exportgate.tasks.task import stored_error

logger = logging.getLogger(__name__)

_AT_ONCE = 100


@dataclass(frozen=True, kw_only=True)
class Timer:
    state: State
    identity: Identity
    runs: Runs
    lifecycle: ScheduleLifecycle
    outbox: Outbox
    log: AuditLog
    keys: Keys
    clock: Clock

    def tick(self) -> None:
        """A schedule that fails holds up no other. Its error is raised at the end."""
        due = sa.select(schedule_table.c.id).where(schedule_table.c.due_at <= self.clock())
        with self.state.reading() as connection:
            schedule_ids = list(connection.scalars(due.order_by("due_at").limit(_AT_ONCE)))
        # A clock that is far ahead for a moment must not run or end anything.
        if not schedule_ids or not observe_clock(self.state, self.clock()).is_settled:
            return
        errors = []
        for schedule_id in schedule_ids:
            try:
                self._advance(schedule_id)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _advance(self, schedule_id: str) -> None:
        try:
            self._refresh_contact(schedule_id)
            with self.state.writing() as connection:
                schedule = find_schedule(connection, self.keys, schedule_id, lock=True)
                period = self._prepare(connection, schedule) if schedule else None
        except ProblemError as error:
            if error.problem is not problems.SCHEDULE_DAMAGED:
                raise
            self._stop_damaged(schedule_id)
            return
        if schedule and period:
            self._run(schedule, period)

    def _refresh_contact(self, schedule_id: str) -> None:
        """If the host does not answer, the owner's last known address stays."""
        with self.state.reading() as connection:
            seen = find_schedule(connection, self.keys, schedule_id)
        owner = None
        with suppress(ProblemError):
            owner = self._account(seen.owner_id, seen.tenant) if seen else None
        if not (seen and owner) or owner.contact(seen.contact.language) == seen.contact:
            return
        with self.state.writing() as connection:
            schedule = find_schedule(connection, self.keys, schedule_id, lock=True) or seen
            contact = owner.contact(schedule.contact.language)
            save_schedule(connection, self.keys, schedule.changed(contact=contact))

    def _prepare(self, connection: sa.Connection, schedule: Schedule) -> datetime | None:
        """Do what needs only the state database. Gives the period to run, if one is due."""
        now = self.clock()
        period = schedule.next_period
        is_active = schedule.status is ScheduleStatus.ACTIVE
        if schedule.status in LIVE and schedule.expires_at <= now:
            self.lifecycle.expire(connection, schedule)
        elif is_active and schedule.reminder_at and schedule.reminder_at <= now:
            self.lifecycle.remind(connection, schedule)
        elif not is_active or period is None or period > now:
            save_schedule(connection, self.keys, schedule)  # This corrects the copied columns.
        elif runs_of_period(connection, schedule.id, period):  # On request, or before a restore.
            self.lifecycle.pass_period(connection, schedule, period)
        else:
            # This also keeps other processes from counting the same rows meanwhile.
            save_schedule(connection, self.keys, schedule, wait_until=now + retries.FIRST_PAUSE)
            return None if _has_unfinished_run(connection, schedule) else period
        return None

    def _run(self, schedule: Schedule, period: datetime) -> None:
        try:
            with suppress(PeriodTakenError), self.runs.pausing_on_refusal(schedule):
                self.runs.of_period(self._owner_of(schedule), schedule, period)
        except ProblemError as refusal:
            if is_temporary(refusal):
                self._try_later(schedule, period, refusal)
            elif refusal.problem is problems.SCHEDULE_OWNER_INACTIVE:
                self._tell_approvers(schedule)
        except Exception:
            self._try_later(schedule, period, problems.INTERNAL())
            raise

    def _tell_approvers(self, schedule: Schedule) -> None:
        """The message to an inactive owner may reach nobody."""
        ids = [decision["account_id"] for decision in schedule.approvals]
        approvers = [self._account(one, schedule.tenant) for one in ids]
        mail = templates.SCHEDULE_ORPHANED(schedule=schedule.name, name=schedule.plan.viewer.name)
        contacts = [one.contact() for one in approvers if one]
        with self.state.writing() as connection:
            self.outbox.post(connection, contacts, mail, shared=True)

    def _owner_of(self, schedule: Schedule) -> Caller:
        account = self._account(schedule.owner_id, schedule.tenant)
        if account is None:
            raise problems.SCHEDULE_OWNER_INACTIVE()
        return Caller(account, Origin(trace_id=secrets.token_hex(16)), token="")

    def _account(self, account_id: str, tenant: str | None) -> Account | None:
        with asking_host():
            account = self.identity.account(account_id, tenant)
        is_that_one = account and (account.id, account.tenant) == (account_id, tenant)
        return account if is_that_one else None

    def _try_later(self, seen: Schedule, period: datetime, why: ProblemError) -> None:
        details = {"trace_id": seen.trace_id, "code": why.code, "causes": causes_of(why)}
        logger.warning("a schedule is late", extra=details)
        with self.state.writing() as connection:
            schedule = find_schedule(connection, self.keys, seen.id, lock=True)
            if not schedule or (schedule.status, schedule.next_period) != (seen.status, period):
                return
            tries = schedule.failed_tries + 1
            pause = retries.pause_after(tries)
            schedule = schedule.changed(failed_tries=tries, error=stored_error(why))
            save_schedule(connection, self.keys, schedule, wait_until=self.clock() + pause)
            if tries == retries.TELL_OWNER_AFTER:
                when = schedule.in_words(period)
                late = templates.SCHEDULE_LATE
                self.lifecycle.tell_owner(connection, schedule, late, period=when, why=why.detail)

    def _stop_damaged(self, schedule_id: str) -> None:
        """Nothing in its record can be trusted, so the host is asked for the owner's address."""
        with self.state.reading() as connection:
            row = connection.execute(schedule_table.select().filter_by(id=schedule_id)).one()
        owner = self._account(row.owner_id, row.tenant or None)
        stop = schedule_table.update().filter_by(id=schedule_id)
        stop = stop.where(schedule_table.c.due_at.is_not(None))
        with self.state.writing() as connection:
            if not connection.execute(stop.values(status="damaged", due_at=None)).rowcount:
                return
            mail = templates.SCHEDULE_DAMAGED(schedule=schedule_id)
            self.outbox.post(connection, [owner.contact()] if owner else [], mail, shared=True)
            event = events.ScheduleDamaged(schedule_id=schedule_id, owner_id=row.owner_id)
            self.log.append(connection, Actor(secrets.token_hex(16), row.tenant or None), event)


def _has_unfinished_run(connection: sa.Connection, schedule: Schedule) -> bool:
    unfinished = sa.select(task_table.c.id).where(
        is_run_of(schedule.id), task_table.c.status.in_(UNFINISHED)
    )
    return connection.execute(unfinished.limit(1)).first() is not None
