"""What a security officer's questions need: indexes, the log's check, and the use of grants."""

import json
from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_index("ix_audit_event_tenant", "tb_export_audit_event", ["tenant", "seq"])
    op.create_index("ix_task_finished", "tb_export_task", ["tenant", "finished_at", "id"])
    op.create_index("ix_marks_trace_code", "tb_export_marks", ["trace_code"])
    op.create_table(
        "tb_export_log_check",
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("seal", sa.Text, nullable=False),
    )
    op.create_table(
        "tb_export_audit_actor",
        _tenant(),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("term", sa.Text, nullable=False),
        sa.Column("account_id", sa.Text, nullable=False),
        sa.Column("first_seq", sa.BigInteger, nullable=False),
        sa.Column("last_seq", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("tenant", "kind", "term", "account_id"),
    )
    op.create_table(
        "tb_export_ledger_index",
        sa.Column("task_id", sa.Text, primary_key=True),
        sa.Column("prefixes", sa.LargeBinary, comment="Null for a ledger that is large or damaged"),
        sa.Column("seal", sa.Text),
    )
    uses = op.create_table(
        "tb_export_grant_use",
        _tenant(),
        sa.Column("account_id", sa.Text, nullable=False),
        sa.Column("scene", sa.Text, nullable=False),
        sa.Column("uses", sa.JSON, nullable=False, comment="{field key: {role id: time}}"),
        sa.PrimaryKeyConstraint("tenant", "account_id", "scene"),
    )
    op.bulk_insert(uses, _uses_so_far())


def _tenant() -> sa.Column[str]:
    return sa.Column("tenant", sa.Text, nullable=False, server_default="")


def _uses_so_far() -> list[dict[str, Any]]:
    """Stored tasks do not say which roles granted their fields, so the role is left empty."""
    names = ("tenant", "owner_id", "scene", "query_json")
    created_at = sa.column("created_at", sa.DateTime(timezone=True))
    tasks = sa.table("tb_export_task", *map(sa.column, names), created_at)
    by_account: dict[tuple[str, str, str], dict[str, Any]] = defaultdict(dict)
    for task in op.get_bind().execute(tasks.select().order_by(created_at)):
        try:
            keys = [str(key) for key in json.loads(task.query_json)["resolved_fields"]]
        except (ValueError, LookupError, TypeError):
            continue
        for key in keys:
            by_account[task.tenant, task.owner_id, task.scene][key] = {"": _stamp(task.created_at)}
    return [
        {"tenant": tenant, "account_id": account_id, "scene": scene, "uses": uses}
        for (tenant, account_id, scene), uses in by_account.items()
    ]


def _stamp(moment: datetime) -> str:
    in_utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return in_utc.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"
