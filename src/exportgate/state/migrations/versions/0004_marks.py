"""What marks a task's file carries, and where its ledger is."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Instant = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("tb_export_task", sa.Column("marks", sa.JSON(none_as_null=True)))
    op.add_column("tb_export_task", sa.Column("trace_code", sa.Text()))
    op.add_column("tb_export_task", sa.Column("ledger_key", sa.Text()))
    op.add_column("tb_export_task", sa.Column("ledger_sha256", sa.Text()))
    op.add_column("tb_export_task", sa.Column("ledger_expires_at", Instant))
    op.create_index("ix_task_ledger", "tb_export_task", ["ledger_expires_at"])
