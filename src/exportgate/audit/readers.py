"""How far each reader of the log has come: a sink, the signal rules, the counters or an index."""

from typing import Any

import sqlalchemy as sa

from exportgate.audit.log import audit_event
from exportgate.state import Instant, lock, metadata

reader_table = sa.Table(
    "tb_export_audit_reader",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("seq", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("hash", sa.Text),
    sa.Column("checkpoint_id", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("held_until", Instant),
    comment="How far each follower of the log has come",
)


def is_new_to(name: str) -> sa.ColumnElement[bool]:
    """True for the events that this reader has not reached."""
    position = sa.select(reader_table.c.seq).filter_by(name=name).scalar_subquery()
    return audit_event.c.seq > sa.func.coalesce(position, 0)


def reader_row(connection: sa.Connection, name: str) -> sa.Row[*tuple[Any, ...]]:
    """Get or create a reader's row, and lock it until the transaction ends."""
    lock(connection, "audit reader", name)
    row = connection.execute(reader_table.select().filter_by(name=name)).first()
    if row:
        return row
    insert = reader_table.insert().values(name=name)
    return connection.execute(insert.returning(reader_table)).one()


def advance_reader(connection: sa.Connection, reader: sa.Row[*tuple[Any, ...]], seq: int) -> None:
    """`reader` is from `reader_row`. It never moves back, as another process may be further on."""
    if seq > reader.seq:
        connection.execute(reader_table.update().filter_by(name=reader.name).values(seq=seq))
