"""An export is read once: generations of a read, the order that was asked for, and queues.

The earlier release's shards held keys, not rows. So an unfinished task starts its read again.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Instant = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column(
        "tb_export_task", sa.Column("given_order", sa.JSON(), server_default="[]", nullable=False)
    )
    op.add_column("tb_export_task", sa.Column("approved_rows", sa.BigInteger()))
    op.add_column(
        "tb_export_task", sa.Column("generation", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column(
        "tb_export_task",
        sa.Column("rendered_rows", sa.BigInteger(), server_default="0", nullable=False),
    )
    op.add_column("tb_export_task", sa.Column("read_at", Instant))
    op.add_column(
        "tb_export_step", sa.Column("generation", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column(
        "tb_export_step",
        sa.Column("is_long", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column("tb_export_step", sa.Column("sent_at", Instant))
    op.add_column(
        "tb_export_worker", sa.Column("queues", sa.Text(), server_default="", nullable=False)
    )

    op.execute("DELETE FROM tb_export_step WHERE stage <> 'dispatch'")
    op.execute(
        "UPDATE tb_export_step SET output = NULL, worker = NULL,"
        " due_at = (SELECT created_at FROM tb_export_task WHERE id = task_id)"
    )
    op.execute(
        "UPDATE tb_export_task SET shard_count = 0, shards_done = 0, row_count = counted_rows"
        " WHERE status = 'processing'"
    )
    op.execute(
        "UPDATE tb_export_task SET approved_rows = counted_rows"
        " WHERE status = 'awaiting_approval'"
        " OR status IN ('pending', 'processing') AND approved_at IS NOT NULL"
    )
