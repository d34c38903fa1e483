"""Reading events so that none is believed unchecked.

Whoever can write to the state database can change any row of the log. So everything that shows an
event, or uses one as evidence, reads it through `check_events`.
"""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from exportgate.audit.log import audit_event, is_sealed
from exportgate.audit.records import BEFORE_FIRST, COPIED, Stored, hash_of
from exportgate.keys import Keys

_SEQS_AT_ONCE = 2_000

Members = dict[str, Any]

SELECT_EVENTS = sa.select(
    audit_event.c.seq,
    audit_event.c.body,
    audit_event.c.hash,
    audit_event.c.seal,
    audit_event.c.tenant,
    *audit_event.c[*COPIED],
)
"""Narrow it with `.where()`, and give its rows to `check_events`."""


class Integrity(StrEnum):
    INTACT = "intact"
    """The service wrote exactly this event, at this place in the log."""
    TAMPERED = "tampered"
    UNKNOWN_KEY = "unknown_key"
    """Its seal names a master secret that is not configured, so it cannot be checked."""


@dataclass(frozen=True, kw_only=True)
class CheckedEvent:
    seq: int
    integrity: Integrity
    members: Members
    """Empty if it was tampered with."""
    row: sa.Row[*tuple[Any, ...]]
    """As it is stored, which proves nothing."""

    @property
    def is_intact(self) -> bool:
        return self.integrity is Integrity.INTACT


def check_events(keys: Keys, rows: Iterable[sa.Row[*tuple[Any, ...]]]) -> list[CheckedEvent]:
    return [_check(keys, row) for row in rows]


def intact_events(connection: sa.Connection, keys: Keys, found: sa.Select[Any]) -> list[Members]:
    """Only those of the events that pass the check."""
    checked = check_events(keys, connection.execute(found))
    return [event.members for event in checked if event.is_intact]


def events_numbered(
    connection: sa.Connection, keys: Keys, seqs: Collection[int]
) -> list[CheckedEvent]:
    """Oldest first. A number that no row has is left out."""
    ordered = sorted(seqs)
    events = []
    for start in range(0, len(ordered), _SEQS_AT_ONCE):
        is_wanted = audit_event.c.seq.in_(ordered[start : start + _SEQS_AT_ONCE])
        rows = connection.execute(SELECT_EVENTS.where(is_wanted).order_by(audit_event.c.seq))
        events += check_events(keys, rows)
    return [_checked_by_link(connection, event) for event in events]


def _checked_by_link(connection: sa.Connection, event: CheckedEvent) -> CheckedEvent:
    """Anyone can make up a seal of an unknown key. But the next event still has the true hash."""
    if event.integrity is not Integrity.UNKNOWN_KEY:
        return event
    following = connection.scalar(sa.select(audit_event.c.body).filter_by(seq=event.seq + 1))
    if following is None or f'"prev":"{event.row.hash}"' in str(following):
        return event
    return replace(event, integrity=Integrity.TAMPERED, members={})


def first_bad_among(connection: sa.Connection, events: Collection[CheckedEvent]) -> int | None:
    """The first of these events that was tampered with, or that is missing just before one."""
    intact = [event for event in events if event.is_intact]
    bad = [event.seq for event in events if event.integrity is Integrity.TAMPERED]
    hashes: dict[int, Any] = {0: BEFORE_FIRST}
    for start in range(0, len(intact), _SEQS_AT_ONCE):
        seqs_before = [event.seq - 1 for event in intact[start : start + _SEQS_AT_ONCE]]
        before = sa.select(*audit_event.c["seq", "hash"]).where(audit_event.c.seq.in_(seqs_before))
        hashes |= {row.seq: row.hash for row in connection.execute(before)}
    bad += [event.seq - 1 for event in intact if hashes.get(event.seq - 1) != event.members["prev"]]
    return max(1, min(bad)) if bad else None


@dataclass
class ChainPosition:
    """For reading consecutive events: the last one that was found in order."""

    seq: int = 0
    hash: str = BEFORE_FIRST

    def advance(self, event: CheckedEvent) -> int | None:
        """Move to the next stored event. Gives the number of a bad event, if this shows one."""
        expected_seq, previous_hash = self.seq + 1, self.hash
        self.seq, self.hash = event.seq, event.row.hash
        if event.seq != expected_seq or event.integrity is Integrity.TAMPERED:
            return expected_seq
        if event.members.get("prev") != previous_hash:
            return max(1, expected_seq - 1)
        return None


def _check(keys: Keys, row: sa.Row[*tuple[Any, ...]]) -> CheckedEvent:
    stored = Stored(str(row.body).encode(), row.hash, seal=row.seal)
    members = _members_if_consistent(row, stored)
    if members and is_sealed(keys, stored):
        integrity = Integrity.INTACT
    elif members and keys.is_of_unknown_key(row.seal):
        integrity = Integrity.UNKNOWN_KEY
    else:
        integrity, members = Integrity.TAMPERED, {}
    return CheckedEvent(seq=row.seq, integrity=integrity, members=members, row=row)


def _members_if_consistent(row: sa.Row[*tuple[Any, ...]], stored: Stored) -> Members:
    """Empty unless the text has its hash, and agrees with the columns that it is searched by."""
    if hash_of(stored.body) != row.hash:
        return {}
    try:
        members = json.loads(stored.body)
        in_text = (members["seq"], members["tenant"] or "", *map(members.get, COPIED))
    except (ValueError, LookupError, TypeError, RecursionError):
        return {}
    return members if in_text == (row.seq, *row[4:]) else {}
