"""Column types and shorthands for the platform's tables.

Money is in fen (0.01 yuan) and data is in MB. Tables refer to each other by id only.
"""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import sqlite

metadata = sa.MetaData(
    naming_convention={"pk": "pk_%(table_name)s", "ix": "ix_%(table_name)s_%(column_0_N_name)s"}
)

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Fen = sa.BigInteger
Megabytes = sa.Numeric(14, 2, asdecimal=False)


class Instant(sa.TypeDecorator[datetime]):
    """A timezone-aware time in whole seconds.

    SQLite stores it as UTC text, in the format that SQLite's own date functions return.
    """

    impl = sa.DateTime(timezone=True).with_variant(
        sqlite.DATETIME(truncate_microseconds=True),  # type: ignore[no-untyped-call]
        "sqlite",
    )
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC).replace(microsecond=0)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        if value.tzinfo is None:
            return value.replace(tzinfo=UTC)
        return value.astimezone(UTC)


def table(name: str, *parts: Any) -> sa.Table:
    return sa.Table(f"tb_{name}", metadata, sa.Column("id", Id, primary_key=True), *parts)


def required(name: str, type_: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False, **options)


def optional(name: str, type_: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, **options)


def flag(name: str, default: bool) -> sa.Column[bool]:
    return required(name, sa.Boolean, server_default=sa.true() if default else sa.false())


def deleted_at() -> sa.Column[datetime]:
    return optional("deleted_at", Instant)
