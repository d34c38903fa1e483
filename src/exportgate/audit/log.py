"""Appending to the hash chain.

An event is stored as the exact text that was hashed. That text holds the event's number and the hash of the one
before, so a change to any event breaks every later link. The other columns only copy members, for searching.
"""

import hashlib
import json
from dataclasses import asdict

import sqlalchemy as sa

from exportgate.audit.events import Actor, Event
from exportgate.clock import Clock, timestamp
from exportgate.state import Serial, lock, metadata, tenant_column, tenant_key

FORMAT_VERSION = 1
BEFORE_FIRST = "0" * 64
COPIED = ("at", "type", "trace_id", "account_id", "scene", "task_id", "sha256")

audit_event = sa.Table(
    "tb_export_audit_event",
    metadata,
    sa.Column("seq", Serial, primary_key=True, autoincrement=False),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    tenant_column(),
    *(sa.Column(name, sa.Text) for name in COPIED),
    *(sa.Index(f"ix_audit_event_{name}", "tenant", name, "seq") for name in COPIED),
)


def hash_of(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


class AuditLog:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def append(self, connection: sa.Connection, actor: Actor, event: Event) -> None:
        """Write an event in the transaction of the action that it records, as that transaction's last step."""
        lock(connection, "audit")
        newest = sa.select(audit_event.c.seq, audit_event.c.hash).order_by(audit_event.c.seq.desc()).limit(1)
        seq, previous = connection.execute(newest).first() or (0, BEFORE_FIRST)
        members = {
            "v": FORMAT_VERSION,
            "seq": seq + 1,
            "prev": previous,
            "at": timestamp(self._clock()),
            "type": event.type,
            **asdict(actor),
            **asdict(event),
        }
        body = json.dumps(members, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        copies = {name: members.get(name) for name in COPIED}
        row = {"seq": seq + 1, "hash": hash_of(body), "body": body, "tenant": tenant_key(actor.tenant), **copies}
        connection.execute(audit_event.insert(), row)
