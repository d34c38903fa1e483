"""Grants, tasks and their steps, tickets, and the audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "tb_export_audit_event",
        sa.Column("seq", Serial, autoincrement=False, nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), server_default="", nullable=False),
        sa.Column("at", sa.Text()),
        sa.Column("type", sa.Text()),
        sa.Column("trace_id", sa.Text()),
        sa.Column("account_id", sa.Text()),
        sa.Column("scene", sa.Text()),
        sa.Column("task_id", sa.Text()),
        sa.Column("sha256", sa.Text()),
        sa.PrimaryKeyConstraint("seq", name="pk_tb_export_audit_event"),
    )
    op.create_index("ix_audit_event_account_id", "tb_export_audit_event", ["tenant", "account_id", "seq"])
    op.create_index("ix_audit_event_at", "tb_export_audit_event", ["tenant", "at", "seq"])
    op.create_index("ix_audit_event_scene", "tb_export_audit_event", ["tenant", "scene", "seq"])
    op.create_index("ix_audit_event_sha256", "tb_export_audit_event", ["tenant", "sha256", "seq"])
    op.create_index("ix_audit_event_task_id", "tb_export_audit_event", ["tenant", "task_id", "seq"])
    op.create_index("ix_audit_event_trace_id", "tb_export_audit_event", ["tenant", "trace_id", "seq"])
    op.create_index("ix_audit_event_type", "tb_export_audit_event", ["tenant", "type", "seq"])
    op.create_table(
        "tb_export_denial_window",
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("opened_at", Instant, nullable=False),
        sa.Column("denials", sa.Integer(), nullable=False),
        sa.Column("actor", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("subject", name="pk_tb_export_denial_window"),
    )
    op.create_table(
        "tb_export_task",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("trace_id", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), server_default="", nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("owner_name", sa.Text(), nullable=False),
        sa.Column("ip", sa.Text()),
        sa.Column("user_agent", sa.Text()),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("csv_profile", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("given_filters", sa.JSON(), nullable=False),
        sa.Column("query_json", sa.Text()),
        sa.Column("snapshot_json", sa.Text()),
        sa.Column("snapshot_seal", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("error", sa.JSON(none_as_null=True)),
        sa.Column("counted_rows", sa.BigInteger(), nullable=False),
        sa.Column("row_count", sa.BigInteger(), nullable=False),
        sa.Column("vanished_rows", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("shard_count", sa.Integer(), server_default="0", nullable=False),
        sa.Column("shards_done", sa.Integer(), server_default="0", nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("file_key", sa.Text()),
        sa.Column("file_size", sa.BigInteger()),
        sa.Column("sha256", sa.Text()),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("finished_at", Instant),
        sa.Column("expires_at", Instant),
        sa.CheckConstraint("(status = 'completed') = (file_key IS NOT NULL)", name="ck_task_file_while_completed"),
        sa.PrimaryKeyConstraint("id", name="pk_tb_export_task"),
    )
    op.create_index("ix_task_owner", "tb_export_task", ["tenant", "owner_id", "created_at"])
    op.create_index("ix_task_status", "tb_export_task", ["status", "expires_at"])
    op.create_table(
        "tb_role_export_field_permission",
        sa.Column("id", Serial, nullable=False),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("updated_at", Instant, nullable=False),
        sa.Column("deleted_at", Instant),
        sa.Column("creator", sa.Text(), nullable=False),
        sa.Column("updater", sa.Text(), nullable=False),
        sa.Column("role_id", sa.Text(), nullable=False),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("field_key", sa.Text(), nullable=False),
        sa.Column("tenant", sa.Text(), server_default="", nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_role_export_field_permission"),
    )
    op.create_index("ix_role_export_scene", "tb_role_export_field_permission", ["role_id", "scene"])
    op.create_index(
        "uq_role_export_field",
        "tb_role_export_field_permission",
        ["role_id", "scene", "field_key", "tenant"],
        unique=True,
        sqlite_where=sa.text("deleted_at IS NULL"),
        postgresql_where=sa.text("deleted_at IS NULL"),
    )
    op.create_table(
        "tb_export_step",
        sa.Column("id", Serial, nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("input", sa.JSON(), nullable=False),
        sa.Column("output", sa.JSON(none_as_null=True)),
        sa.Column("attempt", sa.Integer(), server_default="0", nullable=False),
        sa.Column(
            "due_at", Instant, comment="When a worker may take the step: its lease's end, or null once it is done"
        ),
        sa.ForeignKeyConstraint(["task_id"], ["tb_export_task.id"], name="fk_tb_export_step_task_id"),
        sa.PrimaryKeyConstraint("id", name="pk_tb_export_step"),
        sa.UniqueConstraint("task_id", "stage", "number", name="uq_step"),
    )
    op.create_index("ix_step_due", "tb_export_step", ["due_at"])
    op.create_table(
        "tb_export_ticket",
        sa.Column("digest", sa.Text(), nullable=False, comment="Of the ticket together with its login's token"),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("expires_at", Instant, nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tb_export_task.id"], name="fk_tb_export_ticket_task_id"),
        sa.PrimaryKeyConstraint("digest", name="pk_tb_export_ticket"),
    )
