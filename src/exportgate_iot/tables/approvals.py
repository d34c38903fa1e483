"""Approvals of refunds and recharges, attachments, and the state of the WeCom sync.

One table holds all attachments: vouchers, and the files on approvals.
"""

import sqlalchemy as sa

from exportgate_iot.tables.columns import Id, Instant, optional, required, table

approval = table(
    "approval",
    required("biz_type", sa.Text),
    required("biz_id", Id),
    required("source", sa.Text),
    optional("sp_no", sa.Text, unique=True, index=True, comment="WeCom's number"),
    required("status", sa.SmallInteger),
    optional("current_node_name", sa.Text),
    required("submitted_at", Instant),
    optional("synced_at", Instant),
    optional("sync_error", sa.Text),
    sa.Index(None, "biz_id", "biz_type", "submitted_at"),
)

approval_step = table(
    "approval_step",
    required("approval_id", Id, index=True),
    required("acted_at", Instant),
    required("node_name", sa.Text),
    required("approver_name", sa.Text),
    required("decision", sa.SmallInteger),
    optional("comment", sa.Text),
    required("attachment_count", sa.Integer, server_default="0"),
)

# A trigger refuses to point a reference at another file or another record.
attachment = table(
    "attachment",
    required("ref", sa.Text, unique=True, index=True),
    required("biz_type", sa.Text),
    required("biz_id", Id),
    required("kind", sa.Text),
    optional("approval_id", Id, index=True),
    optional(
        "origin",
        sa.Text,
        comment="Where a backfill or a sync found it, so that a rerun adds nothing",
    ),
    required("state", sa.Text),
    optional("file_key", sa.Text),
    optional("file_name", sa.Text),
    required("created_at", Instant),
    optional("creator_id", Id),
    optional(
        "retired_at",
        Instant,
        comment="Replaced, or a second copy. It is no longer listed, but still opens",
    ),
    sa.Index(None, "biz_id", "biz_type", "origin", unique=True),
)

# One row: when the next sync is due, and how the last one ended.
wecom_sync = table(
    "wecom_sync",
    optional("due_at", Instant),
    optional("finished_at", Instant),
    optional("error", sa.Text),
)

# For each approval template, the time up to which its approvals have been listed.
wecom_template = table(
    "wecom_template",
    required("template", sa.Text, unique=True, index=True),
    required("listed_until", Instant),
)

# Approvals that WeCom listed and that are not linked to a record yet.
wecom_untied = table(
    "wecom_untied",
    required("sp_no", sa.Text, unique=True, index=True),
    required("biz_type", sa.Text),
    required("found_at", Instant),
    optional("sync_error", sa.Text),
)
