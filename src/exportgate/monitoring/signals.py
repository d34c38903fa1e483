"""Following the log, and raising each signal once: as an event, and as an alert. No request waits for this."""

import json
import logging
import secrets
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import Actor, SignalRaised
from exportgate.audit.log import AuditLog, audit_event
from exportgate.audit.shipping import reader_row, reader_table
from exportgate.clock import LARGEST_ORDINARY_GAP, Clock
from exportgate.i18n import Message
from exportgate.monitoring.signal_rules import Seen, Signal, signals_in
from exportgate.notify.alerts import Alerts
from exportgate.state import Instant, State, lock, metadata

logger = logging.getLogger(__name__)

_READER = "signals"
_EVENTS_AT_ONCE = 200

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
    clock: Clock

    def catch_up(self) -> None:
        """Several processes may read the same events. The table of signals lets only one of them raise each."""
        while events := self._unseen():
            for seq, body in events:
                try:
                    event = json.loads(body)
                    if "carried_from" in event:  # Its signals were raised before the restore.
                        continue
                    with self.state.reading() as connection:
                        signals = list(signals_in(connection, event))
                    for signal in signals:
                        self._raise(
                            signal, Actor(*(event[member.name] for member in fields(Actor))), event
                        )
                except (ValueError, LookupError, TypeError, AttributeError):
                    logger.error(
                        "an audit event is malformed", extra={"seq": seq}
                    )  # It must not hide later ones.
            with self.state.writing() as connection:
                reached = max(reader_row(connection, _READER).seq, events[-1].seq)
                connection.execute(
                    reader_table.update().filter_by(name=_READER).values(seq=reached)
                )
                connection.execute(
                    signal_table.delete().where(
                        signal_table.c.quiet_until < self.clock() - timedelta(days=7)
                    )
                )

    def report_tampering(self, first_bad: int) -> None:
        signal = Signal(
            "log_tampered",
            str(first_bad),
            Message("signal.log_tampered", seq=str(first_bad)),
            timedelta(days=36_500),
        )
        self._raise(signal, Actor(secrets.token_hex(16)), {})

    def _unseen(self) -> list[sa.Row[int, str]]:
        seen = sa.func.coalesce(
            sa.select(reader_table.c.seq).filter_by(name=_READER).scalar_subquery(), 0
        )
        unseen = sa.select(audit_event.c.seq, audit_event.c.body).where(audit_event.c.seq > seen)
        with self.state.reading() as connection:
            return list(
                connection.execute(unseen.order_by(audit_event.c.seq).limit(_EVENTS_AT_ONCE))
            )

    def _raise(self, signal: Signal, about: Actor, cause: Seen) -> None:
        at = datetime.fromisoformat(cause["at"]) if cause else self.clock()
        same = {"kind": signal.kind, "subject": signal.subject}
        quiet = signal_table.select().filter_by(**same).where(signal_table.c.quiet_until > at)
        if cause:  # One that was raised while the clock was years ahead must not silence the others for years.
            quiet = quiet.where(
                signal_table.c.quiet_until < at + signal.quiet_for + LARGEST_ORDINARY_GAP
            )
        with self.state.reading() as connection:
            if connection.execute(quiet).first():
                return
        alert = self.alerts.prepare(about, signal.what)
        with self.state.writing() as connection:
            lock(connection, "signal", *same.values())
            if connection.execute(quiet).first():
                return
            connection.execute(signal_table.delete().filter_by(**same))
            connection.execute(
                signal_table.insert().values(quiet_until=at + signal.quiet_for, **same)
            )
            alert(connection)
            told: dict[str, Any] = {
                "signal": signal.kind,
                "detail": signal.what.render("en"),
                "message": signal.what.to_json(),
            }
            event = SignalRaised(
                **told,
                cause=cause.get("seq"),
                scene=cause.get("scene"),
                task_id=cause.get("task_id"),
            )
            self.log.append(connection, about, event)
