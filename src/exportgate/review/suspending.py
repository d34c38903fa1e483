"""Suspending an account's exports, and lifting that again."""

from dataclasses import dataclass

from pydantic import BaseModel

from exportgate.access.suspensions import suspensions
from exportgate.audit.checked import SELECT_EVENTS, Members, intact_events
from exportgate.audit.events import AccountReinstated, AccountSuspended, Actor
from exportgate.audit.log import AuditLog, audit_event
from exportgate.errors import problems
from exportgate.identity import Caller, Identity, Permission, asking_host
from exportgate.keys import Keys
from exportgate.state import State, lock, tenant_key
from exportgate.tasks.lifecycle import Lifecycle
from exportgate.tasks.status import Status
from exportgate.tasks.store import lock_live_tasks
from exportgate.tasks.sweeper import Sweeper
from exportgate.tasks.tables import task_table


class Suspension(BaseModel):
    account_id: str
    name: str
    since: str
    by: str
    note: str


class SuspensionResult(Suspension):
    cancelled_tasks: int
    withdrawn_files: int


@dataclass(frozen=True, kw_only=True)
class Suspender:
    state: State
    identity: Identity
    lifecycle: Lifecycle
    sweeper: Sweeper
    log: AuditLog
    keys: Keys

    def in_force(self, tenant: str | None) -> list[Suspension]:
        with self.state.reading() as connection:
            events = suspensions(connection, self.keys, tenant).values()
        return [_suspension_of(event) for event in events]

    def suspend(self, caller: Caller, account_id: str, note: str) -> SuspensionResult:
        """The suspension, and the end of the account's tasks and files, are one transaction."""
        caller.account.require(Permission.RESPOND)
        if account_id == caller.account.id:  # They could not lift it again.
            raise problems.OWN_CASE()
        tenant = caller.account.tenant
        name = self._name_of(account_id, tenant)
        officer = Actor.of(caller)
        with self.state.writing() as connection:
            # A request takes this lock too, so no task of the account can appear meanwhile.
            lock(connection, "intake", tenant_key(tenant), account_id)
            if account_id in suspensions(connection, self.keys, tenant):
                raise problems.ALREADY_SUSPENDED()
            row = task_table.c
            is_own = (row.tenant == tenant_key(tenant)) & (row.owner_id == account_id)
            tasks = lock_live_tasks(connection, is_own)
            ended = [self.lifecycle.end(connection, task, officer) for task in tasks]
            cancelled = sum(task.status == Status.CANCELLED for task in ended)
            counts = {"cancelled_tasks": cancelled, "withdrawn_files": len(ended) - cancelled}
            event = AccountSuspended(subject_id=account_id, subject_name=name, note=note, **counts)
            self.log.append(connection, officer, event)
            suspension = _suspension_of(suspensions(connection, self.keys, tenant)[account_id])
        for task in ended:
            self.sweeper.tidy(task)
        return SuspensionResult(**suspension.model_dump(), **counts)

    def lift(self, caller: Caller, account_id: str, note: str) -> None:
        caller.account.require(Permission.RESPOND)
        tenant = caller.account.tenant
        with self.state.writing() as connection:
            lock(connection, "intake", tenant_key(tenant), account_id)
            suspended = suspensions(connection, self.keys, tenant).get(account_id)
            if suspended is None:
                raise problems.NOT_SUSPENDED()
            name = str(suspended.get("subject_name"))
            event = AccountReinstated(subject_id=account_id, subject_name=name, note=note)
            self.log.append(connection, Actor.of(caller), event)

    def _name_of(self, account_id: str, tenant: str | None) -> str:
        """The log comes first, so that this works while the host is down, and for a leaver."""
        own = SELECT_EVENTS.filter_by(tenant=tenant_key(tenant), account_id=account_id)
        with self.state.reading() as connection:
            newest = intact_events(
                connection, self.keys, own.order_by(audit_event.c.seq.desc()).limit(1)
            )
        if newest:
            return str(newest[0]["account_name"])
        with asking_host():
            account = self.identity.account(account_id, tenant)
        if account is None or (account.id, account.tenant) != (account_id, tenant):
            raise problems.ACCOUNT_NOT_FOUND()
        return account.name


def _suspension_of(event: Members) -> Suspension:
    return Suspension(
        account_id=event["subject_id"],
        name=str(event.get("subject_name")),
        since=str(event["at"]),
        by=str(event.get("account_name")),
        note=str(event.get("note")),
    )
