"""The log's tables, and appending to its hash chain. Triggers refuse every change to a row of either table.

An event is stored as the exact text that was hashed. That text holds the event's number and the hash of the one
before, so a change to any event breaks every later link. Its seal shows the signer of checkpoints that the service
wrote it: anyone who can write to the table could make a well-formed link.
"""

import json
from collections.abc import Generator, Mapping
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import Actor, Event
from exportgate.audit.records import BEFORE_FIRST, COPIED, FORMAT_VERSION, Stored, hash_of
from exportgate.clock import Clock, timestamp
from exportgate.keys import Keys
from exportgate.state import Serial, lock, metadata, tenant_column, tenant_key

_SEAL = "audit event"

audit_event = sa.Table(
    "tb_export_audit_event",
    metadata,
    sa.Column("seq", Serial, primary_key=True, autoincrement=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("seal", sa.Text),
    tenant_column(),
    *(sa.Column(name, sa.Text) for name in COPIED),
    *(sa.Index(f"ix_audit_event_{name}", "tenant", name, "seq") for name in COPIED),
)

audit_checkpoint = sa.Table(
    "tb_export_audit_checkpoint",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=False),
    sa.Column("seq", sa.BigInteger, nullable=False),
    sa.Column("line", sa.Text, nullable=False),
    sa.Index("ix_audit_checkpoint_seq", "seq", "id"),
    comment="Copies, for shipping and for an auditor who has the database alone. The originals are outside it",
)

INSERT_ONLY = (audit_event, audit_checkpoint)

_ADD = audit_event.insert()
_NEWEST = (
    sa.select(audit_event.c.seq, audit_event.c.hash).order_by(audit_event.c.seq.desc()).limit(1)
)


class AuditLog:
    def __init__(self, keys: Keys, clock: Clock) -> None:
        self._keys = keys
        self._clock = clock

    def append(self, connection: sa.Connection, actor: Actor, event: Event) -> None:
        """Write an event in the transaction of the action that it records, as that transaction's last step."""
        self._append(connection, {"type": event.type, **asdict(actor), **event.members()})

    def append_copy(
        self, connection: sa.Connection, event: Mapping[str, Any], origin: Mapping[str, Any]
    ) -> None:
        """Write an event again that a restore has lost. It keeps its time."""
        told = {name: value for name, value in event.items() if name not in ("v", "seq", "prev")}
        self._append(connection, told | {"carried_from": origin})

    def _append(self, connection: sa.Connection, told: Mapping[str, Any]) -> None:
        lock(connection, "audit")  # Every writer waits from here to the commit.
        seq, previous = head_of(connection)
        members = {
            "v": FORMAT_VERSION,
            "seq": seq + 1,
            "prev": previous,
            "at": timestamp(self._clock()),
            **told,
        }
        body = json.dumps(members, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        digest = hash_of(body.encode())
        row = {"seq": seq + 1, "hash": digest, "body": body, "seal": self._keys.sign(_SEAL, digest)}
        copies = {
            "tenant": tenant_key(told["tenant"]),
            **{name: members.get(name) for name in COPIED},
        }
        connection.execute(_ADD, row | copies)


def head_of(connection: sa.Connection) -> tuple[int, str]:
    seq, digest = connection.execute(_NEWEST).first() or (0, BEFORE_FIRST)
    return seq, digest


def stored_events(
    connection: sa.Connection, after: int | None = None, limit: int | None = None
) -> Generator[Stored, None, None]:
    events = audit_event.c
    found = sa.select(
        events.body, events.hash, events.seal, events.seq, events.tenant, *events[*COPIED]
    )
    found = (
        found.order_by(events.seq)
        .limit(limit)
        .where(sa.true() if after is None else events.seq > after)
    )
    with connection.execute(found, execution_options={"yield_per": 200}) as rows:
        for row in rows:
            yield Stored(str(row[0]).encode(), row[1], row[3:], row[2])


def is_sealed(keys: Keys, stored: Stored) -> bool:
    return keys.verify(_SEAL, hash_of(stored.body), str(stored.seal))
