"""What the packages' tables have in common."""

from datetime import UTC, datetime

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={"pk": "pk_%(table_name)s", "fk": "fk_%(table_name)s_%(column_0_name)s"}
)

# SQLite numbers a key by itself only if its type is spelled INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Instant(sa.TypeDecorator[datetime]):
    """An aware time, stored in UTC on every database."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        if value.tzinfo is None:  # SQLite stores no zone.
            return value.replace(tzinfo=UTC)
        return value.astimezone(UTC)


def tenant_column() -> sa.Column[str]:
    return sa.Column("tenant", sa.Text, nullable=False, server_default="")


def tenant_key(tenant: str | None) -> str:
    """The tenant as it is stored. "No tenant" is the empty string.

    Unlike null, that equals itself in conditions and in unique indexes.
    """
    return tenant or ""
