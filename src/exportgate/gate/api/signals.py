"""`service.signals`: following up a risk signal, and suspending the account that it is about."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints

from exportgate.errors.validation import validate
from exportgate.gate.api.paging import Page, PageSize
from exportgate.gate.api.rules import Rules
from exportgate.gate.wiring import Parts
from exportgate.identity import Caller, Permission
from exportgate.review.event_view import EventView, event_view
from exportgate.review.signals import RaisedSignal, SignalStatus
from exportgate.review.suspending import Suspension, SuspensionResult
from exportgate.review.wording import Wording
from exportgate.tasks.request import Note

RequiredNote = Annotated[Note, StringConstraints(min_length=1)]
EventSeq = Annotated[int, Field(ge=0, lt=10**18)]


class Closure(BaseModel):
    at: str
    by: str
    note: str


class SignalView(BaseModel):
    id: int
    """The number of its event."""
    kind: str
    """In words."""
    account_id: str | None
    event: EventView
    closed: Closure | None


class SignalDetail(SignalView):
    events: list[EventView]
    """Those behind the signal."""


@dataclass(frozen=True, kw_only=True)
class SignalsApi:
    _parts: Parts
    _rules: Rules

    def page(
        self, caller: Caller, status: SignalStatus, cursor: int | None = None, limit: int = 50
    ) -> Page[SignalView]:
        """Newest first."""
        with self._rules.applied(caller, "signals.page"):
            status = validate(SignalStatus, status, "status")
            limit = validate(PageSize, limit, "limit")
            self._parts.audit_reader.record_reading(caller, {"report": "signals"})
            found = self._parts.raised_signals.page(
                caller.account.tenant, status, cursor, limit + 1
            )
            views = [_view(signal, self._rules.wording_for(caller)) for signal in found]
            return Page[SignalView].of(views, limit, cursor_of=lambda view: view.id)

    def get(self, caller: Caller, signal_id: int) -> SignalDetail:
        signals = self._parts.raised_signals
        words = self._rules.wording_for(caller)
        with self._rules.applied(caller, "signals.get"):
            signal_id = validate(EventSeq, signal_id, "signal_id")
            self._parts.audit_reader.record_reading(caller, {"report": "signals", "seq": signal_id})
            signal = signals.get(caller.account.tenant, signal_id)
            behind = signals.events_behind(caller.account.tenant, signal.event)
            events = [event_view(event, words) for event in behind]
            return SignalDetail(**dict(_view(signal, words)), events=events)

    def close(self, caller: Caller, signal_id: int, note: str) -> SignalView:
        with self._rules.applied(caller, "signals.close"):
            caller.account.require(Permission.READ_AUDIT)
            signal_id = validate(EventSeq, signal_id, "signal_id")
            note = validate(RequiredNote, note, "note")
            signal = self._parts.raised_signals.close(caller, signal_id, note)
            return _view(signal, self._rules.wording_for(caller))

    def suspensions(self, caller: Caller) -> list[Suspension]:
        with self._rules.applied(caller, "signals.suspensions"):
            if not caller.account.can(Permission.RESPOND):
                caller.account.require(Permission.READ_AUDIT)
            return self._parts.suspender.in_force(caller.account.tenant)

    def suspend(self, caller: Caller, account_id: str, note: str) -> SuspensionResult:
        """It cancels the account's tasks and withdraws its files."""
        with self._rules.applied(caller, "signals.suspend"):
            account_id = validate(RequiredNote, account_id, "account_id")
            note = validate(RequiredNote, note, "note")
            return self._parts.suspender.suspend(caller, account_id, note)

    def lift_suspension(self, caller: Caller, account_id: str, note: str) -> None:
        with self._rules.applied(caller, "signals.lift_suspension"):
            account_id = validate(RequiredNote, account_id, "account_id")
            self._parts.suspender.lift(caller, account_id, validate(RequiredNote, note, "note"))


def _view(signal: RaisedSignal, words: Wording) -> SignalView:
    event = event_view(signal.event, words)
    members = event.model_extra or {}
    view = SignalView(
        id=event.seq,
        kind=words.signal(members) if "signal" in members else event.display.title,
        account_id=members.get("account_id"),
        event=event,
        closed=None,
    )
    closure = signal.closure
    if closure:
        view.closed = Closure(at=closure["at"], by=words.actor(closure), note=closure["note"])
    return view
