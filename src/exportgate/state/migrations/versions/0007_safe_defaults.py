"""The budget of lists, what is known of the clock, and proxies that are not trusted."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Instant = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "tb_export_list_usage",
        sa.Column("tenant", sa.Text(), server_default="", nullable=False),
        sa.Column("account_id", sa.Text(), nullable=False),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("minute", Instant, nullable=False),
        sa.Column("row_count", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint(
            "tenant", "account_id", "scene", "minute", name="pk_tb_export_list_usage"
        ),
    )
    op.create_table(
        "tb_export_clock",
        sa.Column("seen_at", Instant, nullable=False),
        sa.Column("steady_since", Instant, nullable=False),
        sa.Column(
            "trusted_at",
            Instant,
            nullable=False,
            comment="The last time that was seen on a trusted clock",
        ),
    )
    op.create_table(
        "tb_export_untrusted_proxy",
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("seen_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("address", name="pk_tb_export_untrusted_proxy"),
    )
