"""Saved exports, schedules and their runs, deliveries, and approvals in two steps."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_INSTANT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("tb_export_approval", sa.Column("first", sa.JSON))
    op.add_column(
        "tb_export_approval", sa.Column("messages", sa.Integer, nullable=False, server_default="0")
    )
    op.add_column("tb_export_message", sa.Column("about", sa.Text))
    op.create_index("ix_message_about", "tb_export_message", ["about"])
    op.create_table(
        "tb_export_delivery",
        sa.Column("task_id", sa.Text, sa.ForeignKey("tb_export_task.id"), primary_key=True),
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
        sa.Column("due_at", _INSTANT),
        sa.Column("delivered_at", _INSTANT),
        sa.Column("error", sa.JSON),
        sa.CheckConstraint("delivered_at IS NULL OR due_at IS NULL", name="ck_delivery_once"),
        sa.Index("ix_delivery_due", "destination", "due_at"),
    )
    op.create_table(
        "tb_export_saved",
        sa.Column("id", sa.Text, primary_key=True),
        _tenant(),
        sa.Column("owner_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("request_json", sa.Text, nullable=False),
        sa.Column("saved_at", _INSTANT, nullable=False),
        sa.UniqueConstraint("tenant", "owner_id", "name", name="uq_saved_name"),
    )
    op.create_table(
        "tb_export_schedule",
        sa.Column("id", sa.Text, primary_key=True),
        _tenant(),
        sa.Column("owner_id", sa.Text, nullable=False),
        sa.Column("created_at", _INSTANT, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("due_at", _INSTANT),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("seal", sa.Text, nullable=False),
        sa.CheckConstraint(
            "(status IN ('awaiting_approval', 'active', 'paused')) = (due_at IS NOT NULL)",
            name="ck_schedule_due",
        ),
        sa.Index("ix_schedule_owner", "tenant", "owner_id", "created_at", "id"),
        sa.Index("ix_schedule_status", "tenant", "status"),
        sa.Index("ix_schedule_due", "due_at"),
    )
    op.create_table(
        "tb_export_schedule_run",
        sa.Column(
            "task_id", sa.Text, primary_key=True, comment="A restore may leave it without a task"
        ),
        sa.Column("schedule_id", sa.Text, sa.ForeignKey("tb_export_schedule.id"), nullable=False),
        sa.Column("period", _INSTANT),
        sa.Column("on_request", sa.Boolean, nullable=False),
        sa.Column("created_at", _INSTANT, nullable=False),
        sa.Index("ix_schedule_run", "schedule_id", "created_at"),
        sa.Index("ix_schedule_period", "schedule_id", "period"),
    )


def _tenant() -> sa.Column[str]:
    return sa.Column("tenant", sa.Text, nullable=False, server_default="")
