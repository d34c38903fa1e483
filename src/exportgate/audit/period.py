"""All of a tenant's events in a period, read so that none can have been hidden."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from exportgate.audit.checked import SELECT_EVENTS, ChainPosition, CheckedEvent, check_events
from exportgate.audit.log import audit_event, head_of
from exportgate.keys import Keys
from exportgate.state import State, tenant_key

_EVENTS_AT_ONCE = 500

_events = audit_event.c


@dataclass(kw_only=True)
class PeriodReader:
    """A search by the table's columns would miss an event whose row was changed or deleted.

    So this follows the chain through every tenant's events, from before the period to the log's
    end. It cannot stop at the period's end, because a restore adds events with earlier times.
    """

    state: State
    keys: Keys
    tenant: str | None
    since: str | None
    until: str | None
    known_bad: int | None
    """The first bad event that is on record. A cut that was written over shows only there."""
    report_tampering: Callable[[int], None]
    first_bad: int | None = None
    """The first reason to doubt that the events are complete. It is set by reading them all."""

    def __iter__(self) -> Iterator[CheckedEvent]:
        """An event that does not pass its check is left out."""
        with self.state.reading() as connection:
            last_seq, _ = head_of(connection)
            first_seq = self._seq_before_period(connection) or 1
        if self.known_bad and self.known_bad >= first_seq:
            self.first_bad = self.known_bad
        position = ChainPosition(seq=first_seq - 1)
        for event in self._events_between(first_seq, last_seq):
            if event.seq == first_seq > 1:  # The event before it is of no concern here.
                position.hash = event.members.get("prev", "")
            bad_seq = position.advance(event)
            if bad_seq:
                self._note_tampering(bad_seq)
            if not self._is_wanted(event):
                continue
            if event.is_intact:
                yield event
            else:  # Its key is gone, so we cannot sign for it.
                self.first_bad = min(event.seq, self.first_bad or event.seq)
        if position.seq < last_seq:
            self._note_tampering(position.seq + 1)

    def _seq_before_period(self, connection: sa.Connection) -> int | None:
        """The tenant's last event before the first that has a time in or after the period."""
        if self.since is None:
            return None
        is_own = _events.tenant == tenant_key(self.tenant)
        # Adding 0 keeps the database on the index of times.
        first = sa.select(sa.func.min(_events.seq + 0)).where(is_own, _events.at >= self.since)
        first_seq = connection.scalar(first)
        before = sa.select(_events.seq).where(is_own).order_by(_events.seq.desc()).limit(1)
        if first_seq is not None:
            before = before.where(_events.seq < first_seq)
        seq: int | None = connection.scalar(before)
        return seq

    def _events_between(self, first_seq: int, last_seq: int) -> Iterator[CheckedEvent]:
        next_seq = first_seq
        while next_seq <= last_seq:
            following = SELECT_EVENTS.where(_events.seq.between(next_seq, last_seq))
            with self.state.reading() as connection:
                rows = connection.execute(following.order_by("seq").limit(_EVENTS_AT_ONCE)).all()
            if not rows:
                return
            yield from check_events(self.keys, rows)
            next_seq = rows[-1].seq + 1

    def _is_wanted(self, event: CheckedEvent) -> bool:
        members = event.members
        if not members or tenant_key(members["tenant"]) != tenant_key(self.tenant):
            return False
        is_too_early = self.since is not None and str(members["at"]) < self.since
        is_too_late = self.until is not None and str(members["at"]) >= self.until
        return not (is_too_early or is_too_late)

    def _note_tampering(self, seq: int) -> None:
        if self.first_bad is None or seq < self.first_bad:
            self.first_bad = seq
            self.report_tampering(seq)
