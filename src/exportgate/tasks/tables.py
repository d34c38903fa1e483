"""The tables of a task, one for each concern. Their constraints are the task's invariants.

The columns that begin with `snapshot_` hold the export plan. They keep the name that it had in the
first release.
"""

import sqlalchemy as sa

from exportgate.state import Instant, metadata, tenant_column

_UNFINISHED = "('awaiting_approval', 'pending', 'processing')"
_FINISHED = "('completed', 'failed', 'cancelled', 'rejected', 'expired')"

task_table = sa.Table(
    "tb_export_task",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    # Who asked.
    sa.Column("trace_id", sa.Text, nullable=False),
    tenant_column(),
    sa.Column("owner_id", sa.Text, nullable=False),
    sa.Column("owner_name", sa.Text, nullable=False),
    sa.Column("ip", sa.Text),
    sa.Column("user_agent", sa.Text),
    sa.Column("created_at", Instant, nullable=False),
    # What was asked and decided. It is sealed, and never changes.
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("request_json", sa.Text, nullable=False),
    sa.Column("query_json", sa.Text),
    sa.Column("snapshot_json", sa.Text),
    sa.Column("snapshot_seal", sa.Text),
    sa.Column("guards", sa.JSON, nullable=False, server_default="[]"),
    sa.Column("step_up", sa.JSON(none_as_null=True)),
    sa.Column("rerun_of", sa.Text),
    sa.Column("counted_rows", sa.BigInteger, nullable=False),
    # Where it stands.
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("finished_at", Instant),
    sa.Column("expires_at", Instant),
    sa.Column("file_name", sa.Text, nullable=False),
    sa.Column("file_key", sa.Text),
    # How far the workers are.
    sa.Column("row_count", sa.BigInteger, nullable=False),
    sa.Column("read_at", Instant),
    sa.Column("generation", sa.Integer, nullable=False, server_default="0"),
    sa.Column("shard_count", sa.Integer, nullable=False, server_default="0"),
    sa.Column("shards_done", sa.Integer, nullable=False, server_default="0"),
    sa.Column("rendered_rows", sa.BigInteger, nullable=False, server_default="0"),
    sa.CheckConstraint(f"status IN {_UNFINISHED} OR status IN {_FINISHED}", name="ck_task_status"),
    sa.CheckConstraint(
        f"(status IN {_UNFINISHED}) = (finished_at IS NULL)", name="ck_task_finished_at"
    ),
    sa.CheckConstraint(
        "(status = 'completed') = (file_key IS NOT NULL)", name="ck_task_file_while_completed"
    ),
    sa.CheckConstraint("(status = 'failed') = (error IS NOT NULL)", name="ck_task_error"),
    sa.CheckConstraint(
        "(status IN ('awaiting_approval', 'completed', 'expired')) = (expires_at IS NOT NULL)",
        name="ck_task_expires_at",
    ),
    sa.CheckConstraint("counted_rows >= 0 AND row_count >= 0", name="ck_task_rows"),
    sa.Index("ix_task_owner", "tenant", "owner_id", "created_at", "id"),
    sa.Index("ix_task_owner_status", "tenant", "owner_id", "status"),
    sa.Index("ix_task_finished", "tenant", "finished_at", "id"),
    sa.Index("ix_task_status", "status", "expires_at"),
)

approval_table = sa.Table(
    "tb_export_approval",
    metadata,
    sa.Column("task_id", sa.ForeignKey(task_table.c.id), primary_key=True),
    sa.Column("approved_rows", sa.BigInteger),
    sa.Column("decision", sa.JSON(none_as_null=True)),
    sa.Column("approved_at", Instant),
    sa.Column("seal", sa.Text),
    sa.Column("is_spent", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("first", sa.JSON(none_as_null=True)),
    sa.Column("messages", sa.Integer, nullable=False, server_default="0"),
    sa.CheckConstraint("approved_at IS NULL OR decision IS NOT NULL", name="ck_approval_decided"),
    sa.CheckConstraint(
        "approved_at IS NOT NULL OR (seal IS NULL AND NOT is_spent)", name="ck_approval_given"
    ),
)

file_table = sa.Table(
    "tb_export_file",
    metadata,
    sa.Column("task_id", sa.ForeignKey(task_table.c.id), primary_key=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("content_sha256", sa.Text, nullable=False),
    sa.Column("vanished_rows", sa.BigInteger, nullable=False),
    sa.Column("downloaded", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.CheckConstraint("size >= 0 AND vanished_rows >= 0", name="ck_file_counts"),
)

delivery_table = sa.Table(
    "tb_export_delivery",
    metadata,
    sa.Column("task_id", sa.ForeignKey(task_table.c.id), primary_key=True),
    sa.Column("destination", sa.Text, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False, server_default="0"),
    sa.Column("due_at", Instant),
    sa.Column("delivered_at", Instant),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("draft_id", sa.Text),
    sa.CheckConstraint("delivered_at IS NULL OR due_at IS NULL", name="ck_delivery_once"),
    sa.Index("ix_delivery_due", "destination", "due_at"),
)

marks_table = sa.Table(
    "tb_export_marks",
    metadata,
    sa.Column("task_id", sa.ForeignKey(file_table.c.task_id), primary_key=True),
    sa.Column("key_id", sa.Text, nullable=False),
    sa.Column("description", sa.JSON, nullable=False),
    sa.Column("trace_code", sa.Text),
    sa.Column("ledger_key", sa.Text),
    sa.Column("ledger_sha256", sa.Text),
    sa.Column("ledger_expires_at", Instant),
    sa.CheckConstraint(
        "(ledger_key IS NULL) = (ledger_expires_at IS NULL)"
        " AND (ledger_key IS NULL OR ledger_sha256 IS NOT NULL)",
        name="ck_marks_ledger",
    ),
    sa.Index("ix_marks_trace_code", "trace_code"),
    sa.Index("ix_marks_ledger", "ledger_expires_at"),
)
