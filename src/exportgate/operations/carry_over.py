"""After a restore: putting back what happened since the backup, from a shipped file's events.

Each event is copied into the log with its own time, and `carried_from` says where it was before.
Grants and caps, exports, the budgets of lists and a pause are brought up to date from them.
"""

from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from exportgate.access.grant_log import Grant, GrantLog, expiry_in
from exportgate.access.grant_tables import stored_grants, write_grant
from exportgate.access.list_usage import ListUsage
from exportgate.audit import events
from exportgate.audit.log import AuditLog
from exportgate.audit.lost_events import LostEvent, LostEvents
from exportgate.operations.carried_schedules import CarriedSchedules
from exportgate.operations.carried_tasks import CarriedTasks, Members, time_of
from exportgate.state import tenant_key
from exportgate.tasks.pause import Pause, set_pause

_GRANT_EVENTS = (events.GrantsChanged.type, events.CapChanged.type)


@dataclass
class CarriedOver:
    """What is reported to the operator."""

    events: int = 0
    grant_changes: int = 0
    exports: int = 0
    unproved: int = 0
    """Events after the file's last checkpoint. Of those, only revocations are applied."""
    first_bad: int | None = None
    """The event at which the file stops being intact."""
    lost_schedules: list[str] = field(default_factory=list)
    """Those that must be requested or approved again."""


@dataclass(kw_only=True)
class CarryOver:
    """One run, in one transaction."""

    connection: sa.Connection
    lost: LostEvents
    log: AuditLog
    grant_log: GrantLog
    tasks: CarriedTasks
    schedules: CarriedSchedules
    _counts: CarriedOver = field(default_factory=CarriedOver)
    _pause: Pause | None = None

    def run(self) -> CarriedOver:
        for event in self.lost:
            if not event.is_proved:
                self._counts.unproved += 1
            if event.members["type"] in _GRANT_EVENTS:
                self._carry_grant(event)
            elif event.is_proved:
                self._copy(event)
                self._apply(event.members)
        # A pause is never lifted here, because the operator may have set one since the restore.
        if self._pause:
            set_pause(self.connection, self._pause)
        first_bad = self.lost.fault.first if self.lost.fault else None
        return replace(
            self._counts,
            exports=self.tasks.count,
            first_bad=first_bad,
            lost_schedules=list(self.schedules.lost.values()),
        )

    def _copy(self, event: LostEvent) -> None:
        self.log.append_copy(self.connection, event.members, event.origin)
        self._counts.events += 1

    def _apply(self, event: Members) -> None:
        match event["type"]:
            case events.IntakePaused.type:
                self._pause = Pause(time_of(event), event["reason"], event["allowed"])
            case events.IntakeResumed.type:
                self._pause = None
            case events.ListRead.type:
                usage = ListUsage(event["tenant"], event["account_id"])
                rows = event["row_count"]
                usage.spend(self.connection, event["scene"], rows, budget=None, now=time_of(event))
            case _:
                self.tasks.apply(event)
                self.schedules.apply(event)

    def _carry_grant(self, event: LostEvent) -> None:
        members = event.members
        tenant = tenant_key(members["tenant"])
        place = (members["role_id"], members["scene"])
        last = self.grant_log.read(self.connection, tenant).of(*place).last_event
        if last.get("seq", 0) > self.lost.last_shared_seq and last["at"] > members["at"]:
            return  # The service has run since the restore, and someone has saved this role again.
        stored = stored_grants(self.connection, tenant, [members["role_id"]], members["scene"])
        before = stored.get(place, Grant())
        if members["type"] == events.GrantsChanged.type:
            keys = frozenset(members["after"])
            after = replace(before, field_keys=keys, expires_at=expiry_in(members))
        else:
            after = replace(before, max_rows=members["after"])
        if event.is_proved:
            self._copy(event)
        else:
            after = after.within(before)
        write_grant(self.connection, tenant, place, after, members["account_id"], time_of(members))
        self._counts.grant_changes += 1
