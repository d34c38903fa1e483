"""An index of who appears in the log, so that a search can go by a name, a login or an address.

It only points to events. What a search shows still comes from the checked events themselves.
"""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from exportgate.audit.log import audit_event
from exportgate.audit.readers import advance_reader, is_new_to, reader_row
from exportgate.state import State, metadata, tenant_column

_READER = "actors"
_EVENTS_AT_ONCE = 2_000
_LONGEST_TERM = 200

# The kinds of term, and the member of an event that holds each.
_MEMBERS = {"name": "account_name", "login": "account_login", "ip": "ip"}

actor_table = sa.Table(
    "tb_export_audit_actor",
    metadata,
    tenant_column(),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("term", sa.Text, nullable=False),
    sa.Column("account_id", sa.Text, nullable=False),
    sa.Column("first_seq", sa.BigInteger, nullable=False),
    sa.Column("last_seq", sa.BigInteger, nullable=False),
    sa.PrimaryKeyConstraint("tenant", "kind", "term", "account_id"),
)


class _Entry(NamedTuple):
    tenant: str
    kind: str
    term: str
    account_id: str
    """Empty for events without an account."""


_UPDATE = actor_table.update().where(
    *(actor_table.c[name] == sa.bindparam(f"of_{name}") for name in _Entry._fields)
)


@dataclass(frozen=True, kw_only=True)
class Appearance:
    """An account had this name, login or address in some events between these two."""

    account_id: str | None
    term: str
    first_seq: int
    last_seq: int


def index_new_actors(state: State) -> None:
    while _has_new_events(state):
        with state.writing() as connection:
            _index_batch(connection)


def appearances(
    connection: sa.Connection, tenant: str, kind: str, text: str, *, is_part: bool, limit: int
) -> list[Appearance]:
    """Those whose term is the text in any case, or with `is_part` contains it."""
    actor = actor_table.c
    term = text.casefold()
    matches = actor.term.contains(term, autoescape=True) if is_part else actor.term == term
    found = actor_table.select().filter_by(tenant=tenant, kind=kind).where(matches).limit(limit)
    return [
        Appearance(
            account_id=row.account_id or None,
            term=row.term,
            first_seq=row.first_seq,
            last_seq=row.last_seq,
        )
        for row in connection.execute(found)
    ]


def _has_new_events(state: State) -> bool:
    newer = sa.select(audit_event.c.seq).where(is_new_to(_READER))
    with state.reading() as connection:
        return connection.scalar(newer.order_by(audit_event.c.seq).limit(1)) is not None


def _index_batch(connection: sa.Connection) -> None:
    reader = reader_row(connection, _READER)
    events = audit_event.c
    newer = sa.select(*events["seq", "tenant", "account_id", "body"]).where(events.seq > reader.seq)
    rows = connection.execute(newer.order_by(events.seq).limit(_EVENTS_AT_ONCE)).all()
    seqs_by_entry: dict[_Entry, list[int]] = {}
    for row in rows:
        for entry in _entries_of(row):
            seqs_by_entry.setdefault(entry, []).append(row.seq)
    for entry, seqs in seqs_by_entry.items():
        of_entry = {f"of_{name}": value for name, value in entry._asdict().items()}
        if connection.execute(_UPDATE, of_entry | {"last_seq": seqs[-1]}).rowcount == 0:
            span = {"first_seq": seqs[0], "last_seq": seqs[-1]}
            connection.execute(actor_table.insert(), entry._asdict() | span)
    if rows:
        advance_reader(connection, reader, rows[-1].seq)


def _entries_of(row: sa.Row[*tuple[Any, ...]]) -> list[_Entry]:
    try:
        event = json.loads(row.body)
        terms = {kind: event.get(member) for kind, member in _MEMBERS.items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return []  # A damaged event must not hold up the later ones.
    return [
        _Entry(str(row.tenant), kind, _storable(term), str(row.account_id or ""))
        for kind, term in terms.items()
        if term and isinstance(term, str)
    ]


def _storable(term: str) -> str:
    return "".join(filter(str.isprintable, " ".join(term.split()))).casefold()[:_LONGEST_TERM]
