"""The task's row is split by concern, and its request is stored whole."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Instant = sa.DateTime(timezone=True)

_BATCH_ROWS = 1000
_UNFINISHED = "('awaiting_approval', 'pending', 'processing')"
_FINISHED = "('completed', 'failed', 'cancelled', 'rejected', 'expired')"
_CHECKS = {
    "ck_task_status": f"status IN {_UNFINISHED} OR status IN {_FINISHED}",
    "ck_task_finished_at": f"(status IN {_UNFINISHED}) = (finished_at IS NULL)",
    "ck_task_error": "(status = 'failed') = (error IS NOT NULL)",
    "ck_task_expires_at": (
        "(status IN ('awaiting_approval', 'completed', 'expired')) = (expires_at IS NOT NULL)"
    ),
    "ck_task_rows": "counted_rows >= 0 AND row_count >= 0",
}
_MOVED_COLUMNS = (
    *("format", "csv_profile", "reason", "given_filters", "given_order", "encrypt_asked"),
    *("approved_rows", "decision", "approved_at", "approval_seal", "approval_spent"),
    *("file_size", "sha256", "content_sha256", "vanished_rows", "downloaded"),
    *("marks", "trace_code", "ledger_key", "ledger_sha256", "ledger_expires_at"),
)
_REFERRING_TABLES = ("tb_export_step", "tb_export_ticket")


def upgrade() -> None:
    op.add_column("tb_export_task", sa.Column("request_json", sa.Text()))
    _fill_requests()
    op.execute(
        "UPDATE tb_export_task SET finished_at = expires_at"
        " WHERE status = 'expired' AND finished_at IS NULL"
    )
    op.execute("CREATE TABLE tb_export_old_task AS SELECT * FROM tb_export_task")
    _narrow_task_table()
    _create_parts()
    _fill_parts()
    op.drop_table("tb_export_old_task")


def _fill_requests() -> None:
    task = sa.table(
        "tb_export_task",
        *map(sa.column, ("id", "scene", "format", "csv_profile", "reason", "query_json")),
        sa.column("given_filters", sa.JSON()),
        sa.column("given_order", sa.JSON()),
        sa.column("encrypt_asked", sa.Boolean()),
        sa.column("request_json"),
    )
    connection = op.get_bind()
    last_id = ""
    while True:
        next_batch = task.select().where(task.c.id > last_id).order_by(task.c.id).limit(_BATCH_ROWS)
        rows = connection.execute(next_batch).all()
        if not rows:
            return
        changes = [{"task_id": row.id, "request_json": _request_json(row)} for row in rows]
        connection.execute(task.update().where(task.c.id == sa.bindparam("task_id")), changes)
        last_id = rows[-1].id


def _request_json(row: Any) -> str:
    try:
        keys = json.loads(row.query_json)["resolved_fields"]
    except (ValueError, LookupError, TypeError):  # A damaged task has failed, or will.
        keys = []
    request = {
        "scene": row.scene,
        "format": row.format,
        "filters": dict(sorted(row.given_filters.items())),
        "csv_profile": row.csv_profile,
        "reason": row.reason,
        "encrypt": row.encrypt_asked,
        "order": row.given_order,
        "plain": any(str(key).endswith(".full") for key in keys),
    }
    return json.dumps(request)


def _narrow_task_table() -> None:
    # SQLite adds a constraint by building the table anew, and nothing may refer to it meanwhile.
    set_aside = _REFERRING_TABLES if op.get_bind().dialect.name == "sqlite" else ()
    for table in set_aside:
        op.execute(f"CREATE TABLE {table}_kept AS SELECT * FROM {table}")  # noqa: S608
        op.execute(f"DELETE FROM {table}")  # noqa: S608
    op.drop_index("ix_task_ledger", "tb_export_task")
    with op.batch_alter_table("tb_export_task") as task:
        for name in _MOVED_COLUMNS:
            task.drop_column(name)
        task.alter_column("request_json", nullable=False)
        for name, condition in _CHECKS.items():
            task.create_check_constraint(name, condition)
    op.drop_index("ix_task_owner", "tb_export_task")
    op.create_index("ix_task_owner", "tb_export_task", ["tenant", "owner_id", "created_at", "id"])
    op.create_index("ix_task_owner_status", "tb_export_task", ["tenant", "owner_id", "status"])
    for table in set_aside:
        op.execute(f"INSERT INTO {table} SELECT * FROM {table}_kept")  # noqa: S608
        op.drop_table(f"{table}_kept")


def _create_parts() -> None:
    op.create_table(
        "tb_export_approval",
        *_task_key("tb_export_approval", "tb_export_task.id"),
        sa.Column("approved_rows", sa.BigInteger()),
        sa.Column("decision", sa.JSON(none_as_null=True)),
        sa.Column("approved_at", Instant),
        sa.Column("seal", sa.Text()),
        sa.Column("is_spent", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.CheckConstraint("approved_at IS NULL OR decision IS NOT NULL", "ck_approval_decided"),
        sa.CheckConstraint(
            "approved_at IS NOT NULL OR (seal IS NULL AND NOT is_spent)", "ck_approval_given"
        ),
    )
    op.create_table(
        "tb_export_file",
        *_task_key("tb_export_file", "tb_export_task.id"),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("content_sha256", sa.Text(), nullable=False),
        sa.Column("vanished_rows", sa.BigInteger(), nullable=False),
        sa.Column("downloaded", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.CheckConstraint("size >= 0 AND vanished_rows >= 0", "ck_file_counts"),
    )
    op.create_table(
        "tb_export_marks",
        *_task_key("tb_export_marks", "tb_export_file.task_id"),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("description", sa.JSON(), nullable=False),
        sa.Column("trace_code", sa.Text()),
        sa.Column("ledger_key", sa.Text()),
        sa.Column("ledger_sha256", sa.Text()),
        sa.Column("ledger_expires_at", Instant),
        sa.CheckConstraint(
            "(ledger_key IS NULL) = (ledger_expires_at IS NULL)"
            " AND (ledger_key IS NULL OR ledger_sha256 IS NOT NULL)",
            "ck_marks_ledger",
        ),
    )
    op.create_index("ix_marks_ledger", "tb_export_marks", ["ledger_expires_at"])


def _task_key(table: str, refers_to: str) -> list[sa.schema.SchemaItem]:
    return [
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("task_id", name=f"pk_{table}"),
        sa.ForeignKeyConstraint(["task_id"], [refers_to], name=f"fk_{table}_task_id"),
    ]


def _fill_parts() -> None:
    op.execute(
        "INSERT INTO tb_export_approval"
        " SELECT id, approved_rows, decision, approved_at, approval_seal, approval_spent"
        """ FROM tb_export_old_task WHERE CAST(guards AS text) LIKE '%"guard": "approval"%'"""
    )
    op.execute(
        "INSERT INTO tb_export_file"
        " SELECT id, file_size, sha256, coalesce(content_sha256, sha256), vanished_rows, downloaded"
        " FROM tb_export_old_task WHERE sha256 IS NOT NULL"
    )
    # A seal reads "1.", then the eight digits of its key's id.
    op.execute(
        "INSERT INTO tb_export_marks"
        " SELECT id, coalesce(substr(snapshot_seal, 3, 8), ''), marks, trace_code,"
        " ledger_key, ledger_sha256, ledger_expires_at"
        " FROM tb_export_old_task WHERE marks IS NOT NULL"
    )
