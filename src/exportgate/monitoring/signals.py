"""Following the audit log, and raising each risk signal once, as an event and as an alert.

No request waits for this.
"""

import logging
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from exportgate.audit.checked import SELECT_EVENTS, CheckedEvent, check_events
from exportgate.audit.events import Actor, LogRestored, SignalRaised
from exportgate.audit.log import AuditLog, audit_event
from exportgate.audit.readers import advance_reader, is_new_to, reader_row
from exportgate.clock import LARGEST_ORDINARY_GAP, Clock
from exportgate.i18n import Message
from exportgate.keys import Keys
from exportgate.monitoring.signal_rules import EarlierEvents, LoggedEvent, Signal, signals_in
from exportgate.notify.alerts import Alerts
from exportgate.state import Instant, State, lock, metadata

logger = logging.getLogger(__name__)

_READER = "signals"
_BATCH_SIZE = 200
_KEPT_AFTER_QUIET = timedelta(days=7)
_FOREVER = timedelta(days=36_500)

signal_table = sa.Table(
    "tb_export_signal",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("subject", sa.Text, primary_key=True),
    sa.Column("quiet_until", Instant, nullable=False),
)


@dataclass(frozen=True)
class SignalWatcher:
    state: State
    log: AuditLog
    alerts: Alerts
    keys: Keys
    clock: Clock

    def catch_up(self) -> None:
        """Apply the rules to every new event.

        Several processes may read the same events. The table of signals lets only one of them raise
        each signal.
        """
        while events := self._new_events():
            for event in events:
                try:
                    self._apply_rules(event.members)
                except (ValueError, LookupError, TypeError, AttributeError):
                    # Go on, so that a malformed or changed event cannot hide later ones.
                    logger.error("an audit event is malformed", extra={"seq": event.seq})
            with self.state.writing() as connection:
                advance_reader(connection, reader_row(connection, _READER), events[-1].seq)
                is_old = signal_table.c.quiet_until < self.clock() - _KEPT_AFTER_QUIET
                connection.execute(signal_table.delete().where(is_old))

    def report_tampering(self, first_bad: int) -> None:
        message = Message("signal.log_tampered", seq=str(first_bad))
        signal = Signal("log_tampered", str(first_bad), message, [first_bad], quiet_for=_FOREVER)
        self._raise_everywhere(signal, Actor(trace_id=secrets.token_hex(16)), cause={})

    def _new_events(self) -> list[CheckedEvent]:
        query = SELECT_EVENTS.where(is_new_to(_READER)).order_by(audit_event.c.seq)
        with self.state.reading() as connection:
            rows = connection.execute(query.limit(_BATCH_SIZE))
            return check_events(self.keys, rows)

    def _apply_rules(self, event: LoggedEvent) -> None:
        if "carried_from" in event:
            return  # Its signals were raised before the restore.
        with self.state.reading() as connection:
            signals = list(signals_in(EarlierEvents(connection, self.keys), event))
        for signal in signals:
            names = [member.name for member in fields(Actor)]
            actor = Actor(**{name: event[name] for name in names if name in event})
            if event["type"] == LogRestored.type:
                self._raise_everywhere(signal, actor, cause=event)
            else:
                self._raise(signal, actor, cause=event)

    def _raise_everywhere(self, signal: Signal, about: Actor, cause: LoggedEvent) -> None:
        """All tenants share the log, so what happens to it concerns the officers of each."""
        self._raise(signal, about, cause)
        for tenant in self._tenants():
            own_signal = replace(signal, subject=f"{signal.subject} {tenant}")
            self._raise(own_signal, replace(about, tenant=tenant), cause, shared=False)

    def _tenants(self) -> Iterator[str]:
        """One step in the index for each, so that a large log is not read."""
        column = audit_event.c.tenant
        following = sa.select(sa.func.min(column)).where(column > sa.bindparam("tenant"))
        tenant: object = ""
        while True:
            with self.state.reading() as connection:
                tenant = connection.scalar(following, {"tenant": tenant})
            if not isinstance(tenant, str):
                return
            yield tenant

    def _raise(
        self, signal: Signal, about: Actor, cause: LoggedEvent, *, shared: bool = True
    ) -> None:
        at = datetime.fromisoformat(cause["at"]) if cause else self.clock()
        quiet_until = at + signal.quiet_for
        key = {"kind": signal.kind, "subject": signal.subject}
        earlier = signal_table.select().filter_by(**key).where(signal_table.c.quiet_until > at)
        if cause:
            # A signal that was raised while the clock was years ahead must not silence the others
            # for years.
            earlier = earlier.where(signal_table.c.quiet_until < quiet_until + LARGEST_ORDINARY_GAP)
        with self.state.reading() as connection:
            if connection.execute(earlier).first():
                return
        alert = self.alerts.prepare(about, signal.what, shared=shared)
        with self.state.writing() as connection:
            lock(connection, "signal", signal.kind, signal.subject)
            if connection.execute(earlier).first():
                return  # Another process was faster.
            connection.execute(signal_table.delete().filter_by(**key))
            connection.execute(signal_table.insert().values(quiet_until=quiet_until, **key))
            alert(connection)
            self.log.append(connection, about, _event_of(signal, cause))


def _event_of(signal: Signal, cause: LoggedEvent) -> SignalRaised:
    return SignalRaised(
        signal=signal.kind,
        detail=signal.what.render("en"),
        message=signal.what.to_json(),
        cause=cause.get("seq"),
        evidence=sorted(signal.evidence),
        scene=cause.get("scene"),
        task_id=cause.get("task_id"),
    )
