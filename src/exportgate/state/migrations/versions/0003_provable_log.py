"""Seals and checkpoints, the triggers that make the log insert-only, its followers, and signals."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_REFUSAL = "'the audit log is insert-only'"


def _make_insert_only(keys: dict[str, str]) -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION exportgate_insert_only() RETURNS trigger LANGUAGE plpgsql AS"
            f" $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {_REFUSAL}; END $$"
        )
        for table in keys:
            op.execute(
                f"CREATE TRIGGER insert_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table}"
                " EXECUTE FUNCTION exportgate_insert_only()"
            )
            op.execute(f"ALTER TABLE {table} ENABLE ALWAYS TRIGGER insert_only")
        return
    for table, key in keys.items():
        # INSERT OR REPLACE deletes without firing a DELETE trigger.
        taken = f"WHEN EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key})"  # noqa: S608
        for action, when in (("UPDATE", ""), ("DELETE", ""), ("INSERT", taken)):
            op.execute(
                f"CREATE TRIGGER {table}_{action.lower()} BEFORE {action} ON {table} {when}"
                f" BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END"
            )


def upgrade() -> None:
    op.create_table(
        "tb_export_audit_checkpoint",
        sa.Column("id", Serial, autoincrement=False, nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("line", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_export_audit_checkpoint"),
        comment="Copies, for shipping and for an auditor who has the database alone. The originals are outside it",
    )
    op.create_index("ix_audit_checkpoint_seq", "tb_export_audit_checkpoint", ["seq", "id"])
    op.create_table(
        "tb_export_audit_reader",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("hash", sa.Text()),
        sa.Column("checkpoint_id", sa.BigInteger(), server_default="0", nullable=False),
        sa.Column("held_until", Instant),
        sa.PrimaryKeyConstraint("name", name="pk_tb_export_audit_reader"),
        comment="How far each follower of the log has come",
    )
    op.create_table(
        "tb_export_signal",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("quiet_until", Instant, nullable=False),
        sa.PrimaryKeyConstraint("kind", "subject", name="pk_tb_export_signal"),
    )
    op.add_column("tb_export_audit_event", sa.Column("seal", sa.Text()))
    op.add_column("tb_export_audit_event", sa.Column("content_sha256", sa.Text()))
    op.create_index("ix_audit_event_content_sha256", "tb_export_audit_event", ["tenant", "content_sha256", "seq"])
    op.add_column("tb_export_denial_window", sa.Column("summed", sa.Integer(), server_default="0", nullable=False))
    op.add_column("tb_export_step_up", sa.Column("trace_id", sa.Text(), server_default="", nullable=False))
    _make_insert_only({"tb_export_audit_event": "seq", "tb_export_audit_checkpoint": "id"})
