"""Workers and their steps, paused intake, the metrics' counters, and the ids of the master secrets and the store."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("tb_export_step", sa.Column("worker", sa.Text()))
    op.create_table(
        "tb_export_worker",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("alive_until", Instant, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_tb_export_worker"),
    )
    op.create_table(
        "tb_export_pause",
        sa.Column("since", Instant, nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("allowed", sa.JSON(), nullable=False),
    )
    op.create_table(
        "tb_export_counter",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name", "labels", name="pk_tb_export_counter"),
    )
    op.create_table(
        "tb_export_key",
        sa.Column("number", Serial, nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number", name="pk_tb_export_key"),
    )
    op.create_table("tb_export_store", sa.Column("store_id", sa.Text(), nullable=False))
