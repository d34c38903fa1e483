"""Following up risk signals: which are open, the events behind each, and closing one."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from exportgate.audit.checked import SELECT_EVENTS, CheckedEvent, Members, intact_events
from exportgate.audit.events import Actor, SignalClosed, SignalRaised
from exportgate.audit.log import AuditLog, audit_event
from exportgate.audit.search import AuditReader, Match, Search
from exportgate.errors import problems
from exportgate.identity import Caller, Permission
from exportgate.keys import Keys
from exportgate.state import State, lock, tenant_key

SignalStatus = Literal["open", "closed"]

_SIGNALS_AT_ONCE = 200


@dataclass(frozen=True)
class RaisedSignal:
    event: CheckedEvent
    closure: Members | None
    """The event that closed it."""


@dataclass(frozen=True, kw_only=True)
class Signals:
    """A signal is known by the number of its event. Only a sealed event can close one."""

    state: State
    reader: AuditReader
    log: AuditLog
    keys: Keys

    def page(
        self, tenant: str | None, status: SignalStatus, before: int | None, limit: int
    ) -> list[RaisedSignal]:
        """Newest first."""
        with self.state.reading() as connection:
            closures = self._closures(connection, tenant)
        wanted: list[RaisedSignal] = []
        while len(wanted) < limit:
            search = Search(
                all_of=[[Match({"type": SignalRaised.type})]],
                cursor=before,
                newest_first=True,
                limit=_SIGNALS_AT_ONCE,
            )
            events = self.reader.search(tenant, search)
            for event in events:
                closure = closures.get(_key_of(event.members))
                if (closure is not None) == (status == "closed"):
                    wanted.append(RaisedSignal(event, closure))
            if len(events) < _SIGNALS_AT_ONCE:
                break
            before = events[-1].seq
        return wanted[:limit]

    def get(self, tenant: str | None, seq: int) -> RaisedSignal:
        events = self.reader.numbered(tenant, [seq])
        if not events or events[0].row.type != SignalRaised.type:
            raise problems.SIGNAL_NOT_FOUND()
        with self.state.reading() as connection:
            closure = self._closures(connection, tenant).get(_key_of(events[0].members))
        return RaisedSignal(events[0], closure)

    def events_behind(self, tenant: str | None, signal: CheckedEvent) -> list[CheckedEvent]:
        if not signal.is_intact:
            return []
        members = signal.members
        # The first release kept only the last of them.
        seqs = members.get("evidence") or list(filter(None, [members["cause"]]))
        if "carried_from" not in members:
            return self.reader.numbered(tenant, seqs)
        # A restore has moved the signal, and with it those of its events that the backup lacked.
        moved_by = signal.seq - members["carried_from"]["seq"]
        candidates = self.reader.numbered(tenant, {*seqs, *(seq + moved_by for seq in seqs)})
        return [
            event
            for event in candidates
            if event.is_intact
            and _first_seq(event) in seqs
            and event.members["at"] <= members["at"]
        ]

    def close(self, caller: Caller, seq: int, note: str) -> RaisedSignal:
        caller.account.require(Permission.RESPOND)
        tenant = caller.account.tenant
        signal = self.get(tenant, seq).event.members
        if not signal:
            raise problems.SIGNAL_NOT_FOUND()
        if signal["account_id"] == caller.account.id:
            raise problems.OWN_CASE()
        with self.state.writing() as connection:
            lock(connection, "signal closure", str(seq))
            closure = self._closures(connection, tenant).get(_key_of(signal))
            if closure:
                raise problems.SIGNAL_CLOSED(name=closure["account_name"])
            event = SignalClosed(signal=signal["signal"], signal_id=_key_of(signal), note=note)
            self.log.append(connection, Actor.of(caller), event)
        return self.get(tenant, seq)

    def _closures(self, connection: sa.Connection, tenant: str | None) -> dict[str, Members]:
        is_closure = audit_event.c.type == SignalClosed.type
        found = SELECT_EVENTS.filter_by(tenant=tenant_key(tenant)).where(is_closure)
        return {event["signal_id"]: event for event in intact_events(connection, self.keys, found)}


def _first_seq(event: CheckedEvent) -> int:
    return int(event.members.get("carried_from", event.members)["seq"])


def _key_of(signal: Members) -> str:
    """What a closure names. It is not the event's number, which a restore may change."""
    return "/".join(str(signal.get(member)) for member in ("at", "signal", "trace_id", "cause"))
