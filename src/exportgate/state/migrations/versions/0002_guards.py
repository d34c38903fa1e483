"""Step-up, approvals, caps, encryption and the outbox."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "tb_export_message",
        sa.Column("id", Serial, nullable=False),
        sa.Column("medium", sa.Text(), nullable=False),
        sa.Column("address", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("due_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_export_message"),
    )
    op.create_index("ix_message_due", "tb_export_message", ["medium", "due_at"])
    op.create_table(
        "tb_export_step_up",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("login", sa.Text(), nullable=False, comment="A keyed hash of the token"),
        sa.Column("request", sa.Text(), nullable=False, comment="A hash of all that is asked for"),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), comment="A keyed hash"),
        sa.Column("code_expires_at", Instant),
        sa.Column("passed_by", sa.Text()),
        sa.Column("expires_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_export_step_up"),
    )
    op.create_table(
        "tb_export_step_up_lock",
        sa.Column("tenant", sa.Text(), server_default="", nullable=False),
        sa.Column("account_id", sa.Text(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("forgotten_at", Instant, nullable=False),
        sa.Column("next_code_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("tenant", "account_id", name="pk_tb_export_step_up_lock"),
    )
    op.create_table(
        "tb_role_export_limit",
        sa.Column("tenant", sa.Text(), server_default="", nullable=False),
        sa.Column("role_id", sa.Text(), nullable=False),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("max_rows", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("tenant", "role_id", "scene", name="pk_tb_role_export_limit"),
    )
    op.add_column("tb_export_task", sa.Column("guards", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("tb_export_task", sa.Column("step_up", sa.JSON(none_as_null=True)))
    op.add_column("tb_export_task", sa.Column("encrypt_asked", sa.Boolean()))
    op.add_column("tb_export_task", sa.Column("rerun_of", sa.Text()))
    op.add_column("tb_export_task", sa.Column("decision", sa.JSON(none_as_null=True)))
    op.add_column("tb_export_task", sa.Column("approved_at", Instant))
    op.add_column("tb_export_task", sa.Column("approval_seal", sa.Text()))
    op.add_column(
        "tb_export_task", sa.Column("approval_spent", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("tb_export_task", sa.Column("downloaded", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("tb_export_task", sa.Column("content_sha256", sa.Text()))
