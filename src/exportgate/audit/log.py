"""The audit log's tables, and appending to its hash chain.

Triggers refuse every change to a row of either table.

An event is stored as the exact text that was hashed. That text holds the event's number and the
hash of the event before it, so a change to any event breaks every later link.

Anyone who can write to the table could make a well-formed link. So each event also has a seal,
which shows the signer of checkpoints that the service wrote it.
"""

import json
from collections.abc import Generator, Mapping
from typing import Any

import sqlalchemy as sa

from exportgate.audit.events import Actor, Event
from exportgate.audit.records import BEFORE_FIRST, COPIED, FORMAT_VERSION, Stored, hash_of
from exportgate.clock import Clock, timestamp
from exportgate.keys import Keys
from exportgate.state import Serial, lock, metadata, tenant_column, tenant_key

_SEAL = "audit event"
_CHAIN_MEMBERS = ("v", "seq", "prev")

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
    sa.Index("ix_audit_event_tenant", "tenant", "seq"),
)

audit_checkpoint = sa.Table(
    "tb_export_audit_checkpoint",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=False),
    sa.Column("seq", sa.BigInteger, nullable=False),
    sa.Column("line", sa.Text, nullable=False),
    sa.Index("ix_audit_checkpoint_seq", "seq", "id"),
    comment=(
        "Copies, for shipping and for an auditor who has the database alone. "
        "The originals are outside it"
    ),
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
        """Write an event. Call it last in the transaction of the action that it records."""
        self._append(connection, {"type": event.type, **actor.members(), **event.members()})

    def append_copy(
        self, connection: sa.Connection, event: Mapping[str, Any], origin: Mapping[str, Any]
    ) -> None:
        """Write an event again that a restore has lost. It keeps its time."""
        content = {name: value for name, value in event.items() if name not in _CHAIN_MEMBERS}
        self._append(connection, content | {"carried_from": origin})

    def _append(self, connection: sa.Connection, content: Mapping[str, Any]) -> None:
        lock(connection, "audit")  # Every writer waits from here to the commit.
        seq, previous = head_of(connection)
        members = {
            "v": FORMAT_VERSION,
            "seq": seq + 1,
            "prev": previous,
            "at": timestamp(self._clock()),
            **content,
        }
        body = json.dumps(members, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        digest = hash_of(body.encode())
        row = {"seq": seq + 1, "hash": digest, "body": body, "seal": self._keys.sign(_SEAL, digest)}
        row["tenant"] = tenant_key(content["tenant"])
        for name in COPIED:
            row[name] = members.get(name)
        connection.execute(_ADD, row)


def head_of(connection: sa.Connection) -> tuple[int, str]:
    """The number and the hash of the newest event."""
    seq, digest = connection.execute(_NEWEST).first() or (0, BEFORE_FIRST)
    return seq, str(digest)  # On SQLite, a damaged row can hold any type.


def stored_events(
    connection: sa.Connection, after: int | None = None, limit: int | None = None
) -> Generator[Stored, None, None]:
    """Stream the events in order, starting after the one numbered `after`."""
    events = audit_event.c
    search_columns = events["seq", "tenant", *COPIED]
    query = sa.select(events.body, events.hash, events.seal, *search_columns)
    query = query.order_by(events.seq).limit(limit)
    if after is not None:
        query = query.where(events.seq > after)
    with connection.execute(query, execution_options={"yield_per": 200}) as rows:
        for row in rows:
            yield Stored(
                body=str(row[0]).encode(), hash=str(row[1]), seal=str(row[2]), columns=row[3:]
            )


def is_sealed(keys: Keys, stored: Stored) -> bool:
    return keys.verify(_SEAL, hash_of(stored.body), str(stored.seal))
