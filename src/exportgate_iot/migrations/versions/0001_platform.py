"""The platform's tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Instant = sa.DateTime(timezone=True)
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

_REPOINTED = """
    NEW.ref <> OLD.ref OR NEW.biz_type <> OLD.biz_type OR NEW.biz_id <> OLD.biz_id OR NEW.kind <> OLD.kind
    OR (OLD.file_key IS NOT NULL AND (NEW.file_key IS NULL OR NEW.file_key <> OLD.file_key))
"""
_REFUSAL = "'an attachment reference keeps its file and its record'"


def _keep_references() -> None:
    trigger = (
        f"CREATE TRIGGER attachment_keeps_its_file BEFORE UPDATE ON tb_attachment FOR EACH ROW WHEN ({_REPOINTED})"
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{trigger} BEGIN SELECT RAISE(ABORT, {_REFUSAL}); END")
        return
    op.execute(
        "CREATE FUNCTION refuse_repointing() RETURNS trigger LANGUAGE plpgsql AS"
        f" $$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = {_REFUSAL}; END $$"
    )
    op.execute(f"{trigger} EXECUTE FUNCTION refuse_repointing()")


def upgrade() -> None:
    op.create_table(
        "tb_account",
        sa.Column("id", Serial, nullable=False),
        sa.Column("username", sa.Text(), nullable=False),
        sa.Column("real_name", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=False),
        sa.Column("kind", sa.SmallInteger(), nullable=False),
        sa.Column("shop_id", Serial),
        sa.Column("email", sa.Text()),
        sa.Column("phone", sa.Text()),
        sa.Column("wecom_user_id", sa.Text()),
        sa.Column("enabled", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("deleted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_account"),
    )
    op.create_index("ix_tb_account_username", "tb_account", ["username"], unique=True)
    op.create_index("ix_tb_account_wecom_user_id", "tb_account", ["wecom_user_id"], unique=True)
    op.create_table(
        "tb_account_role",
        sa.Column("id", Serial, nullable=False),
        sa.Column("account_id", Serial, nullable=False),
        sa.Column("role_id", Serial, nullable=False),
        sa.Column("enabled", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("deleted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_account_role"),
    )
    op.create_index("ix_tb_account_role_account_id", "tb_account_role", ["account_id"])
    op.create_table(
        "tb_agent_recharge",
        sa.Column("id", Serial, nullable=False),
        sa.Column("recharge_no", sa.Text(), nullable=False),
        sa.Column("shop_id", Serial, nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.Column("actual_amount", sa.BigInteger()),
        sa.Column("balance_before", sa.BigInteger()),
        sa.Column("balance_after", sa.BigInteger()),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column("payment_method", sa.Text()),
        sa.Column("payment_channel", sa.Text(), comment="Internal. It is in no scene"),
        sa.Column("operation_remark", sa.Text()),
        sa.Column("reject_reason", sa.Text()),
        sa.Column("remark", sa.Text()),
        sa.Column("submitter_id", Serial),
        sa.Column("legacy_vouchers", sa.JSON(none_as_null=True)),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("paid_at", Instant),
        sa.Column("completed_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_agent_recharge"),
    )
    op.create_index("ix_tb_agent_recharge_recharge_no", "tb_agent_recharge", ["recharge_no"], unique=True)
    op.create_index("ix_tb_agent_recharge_shop_id", "tb_agent_recharge", ["shop_id"])
    op.create_table(
        "tb_approval",
        sa.Column("id", Serial, nullable=False),
        sa.Column("biz_type", sa.Text(), nullable=False),
        sa.Column("biz_id", Serial, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("sp_no", sa.Text(), comment="WeCom's number"),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column("current_node_name", sa.Text()),
        sa.Column("submitted_at", Instant, nullable=False),
        sa.Column("synced_at", Instant),
        sa.Column("sync_error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_tb_approval"),
    )
    op.create_index(
        "ix_tb_approval_biz_id_biz_type_submitted_at", "tb_approval", ["biz_id", "biz_type", "submitted_at"]
    )
    op.create_index("ix_tb_approval_sp_no", "tb_approval", ["sp_no"], unique=True)
    op.create_table(
        "tb_approval_step",
        sa.Column("id", Serial, nullable=False),
        sa.Column("approval_id", Serial, nullable=False),
        sa.Column("acted_at", Instant, nullable=False),
        sa.Column("node_name", sa.Text(), nullable=False),
        sa.Column("approver_name", sa.Text(), nullable=False),
        sa.Column("decision", sa.SmallInteger(), nullable=False),
        sa.Column("comment", sa.Text()),
        sa.Column("attachment_count", sa.Integer(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_approval_step"),
    )
    op.create_index("ix_tb_approval_step_approval_id", "tb_approval_step", ["approval_id"])
    op.create_table(
        "tb_attachment",
        sa.Column("id", Serial, nullable=False),
        sa.Column("ref", sa.Text(), nullable=False),
        sa.Column("biz_type", sa.Text(), nullable=False),
        sa.Column("biz_id", Serial, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("approval_id", Serial),
        sa.Column("origin", sa.Text(), comment="Where a backfill or a sync found it, so that a rerun adds nothing"),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("file_key", sa.Text()),
        sa.Column("file_name", sa.Text()),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("creator_id", Serial),
        sa.Column("retired_at", Instant, comment="Replaced, or a second copy. It is no longer listed, but still opens"),
        sa.PrimaryKeyConstraint("id", name="pk_tb_attachment"),
    )
    op.create_index("ix_tb_attachment_approval_id", "tb_attachment", ["approval_id"])
    op.create_index(
        "ix_tb_attachment_biz_id_biz_type_origin", "tb_attachment", ["biz_id", "biz_type", "origin"], unique=True
    )
    op.create_index("ix_tb_attachment_ref", "tb_attachment", ["ref"], unique=True)
    op.create_table(
        "tb_carrier",
        sa.Column("id", Serial, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_carrier"),
    )
    op.create_table(
        "tb_device",
        sa.Column("id", Serial, nullable=False),
        sa.Column("virtual_no", sa.Text(), nullable=False),
        sa.Column("imei", sa.Text()),
        sa.Column("name", sa.Text()),
        sa.Column("model", sa.Text()),
        sa.Column("shop_id", Serial),
        sa.Column("series_id", Serial),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column(
            "total_usage_mb", sa.Numeric(precision=14, scale=2, asdecimal=False), server_default="0", nullable=False
        ),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("deleted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_device"),
    )
    op.create_index("ix_tb_device_shop_id", "tb_device", ["shop_id"])
    op.create_index("ix_tb_device_virtual_no", "tb_device", ["virtual_no"], unique=True)
    op.create_table(
        "tb_device_card",
        sa.Column("id", Serial, nullable=False),
        sa.Column("device_id", Serial, nullable=False),
        sa.Column("slot", sa.SmallInteger(), nullable=False),
        sa.Column("card_id", Serial, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_device_card"),
    )
    op.create_index("ix_tb_device_card_card_id", "tb_device_card", ["card_id"], unique=True)
    op.create_index("ix_tb_device_card_device_id_slot", "tb_device_card", ["device_id", "slot"], unique=True)
    op.create_table(
        "tb_exchange",
        sa.Column("id", Serial, nullable=False),
        sa.Column("exchange_no", sa.Text(), nullable=False),
        sa.Column("shop_id", Serial),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("problem_description", sa.Text()),
        sa.Column("old_asset_type", sa.Text(), nullable=False),
        sa.Column("old_asset_identifier", sa.Text(), nullable=False),
        sa.Column("new_asset_identifier", sa.Text()),
        sa.Column("receiver_name", sa.Text()),
        sa.Column("receiver_phone", sa.Text()),
        sa.Column("receiver_address", sa.Text()),
        sa.Column("express_company", sa.Text()),
        sa.Column("tracking_no", sa.Text()),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column("submitter_id", Serial),
        sa.Column("created_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_exchange"),
    )
    op.create_index("ix_tb_exchange_exchange_no", "tb_exchange", ["exchange_no"], unique=True)
    op.create_index("ix_tb_exchange_shop_id", "tb_exchange", ["shop_id"])
    op.create_table(
        "tb_iot_card",
        sa.Column("id", Serial, nullable=False),
        sa.Column("iccid", sa.Text(), nullable=False),
        sa.Column("msisdn", sa.Text()),
        sa.Column("carrier_id", Serial),
        sa.Column("shop_id", Serial),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column("realname_status", sa.SmallInteger(), nullable=False),
        sa.Column("first_realname_at", Instant),
        sa.Column("network_status", sa.SmallInteger(), nullable=False),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("deleted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_iot_card"),
    )
    op.create_index("ix_tb_iot_card_iccid", "tb_iot_card", ["iccid"], unique=True)
    op.create_index("ix_tb_iot_card_shop_id", "tb_iot_card", ["shop_id"])
    op.create_table(
        "tb_login",
        sa.Column("token_sha256", sa.Text(), nullable=False),
        sa.Column("account_id", Serial, nullable=False),
        sa.Column("expires_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("token_sha256", name="pk_tb_login"),
    )
    op.create_index("ix_tb_login_expires_at", "tb_login", ["expires_at"])
    op.create_table(
        "tb_login_attempt",
        sa.Column("username_sha256", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("forgotten_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("username_sha256", name="pk_tb_login_attempt"),
    )
    op.create_index("ix_tb_login_attempt_forgotten_at", "tb_login_attempt", ["forgotten_at"])
    op.create_table(
        "tb_order",
        sa.Column("id", Serial, nullable=False),
        sa.Column("order_no", sa.Text(), nullable=False),
        sa.Column("shop_id", Serial),
        sa.Column("asset_type", sa.Text(), nullable=False),
        sa.Column("asset_identifier", sa.Text(), nullable=False),
        sa.Column("total_amount", sa.BigInteger(), nullable=False),
        sa.Column("seller_cost_price", sa.BigInteger()),
        sa.Column("actual_paid_amount", sa.BigInteger()),
        sa.Column("payment_status", sa.SmallInteger(), nullable=False),
        sa.Column("payment_method", sa.Text()),
        sa.Column("third_party_trade_no", sa.Text()),
        sa.Column("created_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_order"),
    )
    op.create_index("ix_tb_order_created_at", "tb_order", ["created_at"])
    op.create_index("ix_tb_order_order_no", "tb_order", ["order_no"], unique=True)
    op.create_index("ix_tb_order_shop_id", "tb_order", ["shop_id"])
    op.create_table(
        "tb_order_card",
        sa.Column("id", Serial, nullable=False),
        sa.Column("order_id", Serial, nullable=False),
        sa.Column("slot", sa.SmallInteger(), nullable=False),
        sa.Column("card_id", Serial, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_order_card"),
    )
    op.create_index("ix_tb_order_card_order_id_slot", "tb_order_card", ["order_id", "slot"], unique=True)
    op.create_table(
        "tb_order_item",
        sa.Column("id", Serial, nullable=False),
        sa.Column("order_id", Serial, nullable=False),
        sa.Column("package_id", Serial, nullable=False),
        sa.Column("package_name", sa.Text(), comment="As it was at purchase. Only old rows lack it"),
        sa.Column("quantity", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_order_item"),
    )
    op.create_index("ix_tb_order_item_order_id", "tb_order_item", ["order_id"])
    op.create_table(
        "tb_package",
        sa.Column("id", Serial, nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("series_id", Serial),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("calendar_type", sa.Text(), nullable=False),
        sa.Column("duration_months", sa.Integer()),
        sa.Column("duration_days", sa.Integer()),
        sa.Column("real_data_mb", sa.Numeric(precision=14, scale=2, asdecimal=False), nullable=False),
        sa.Column("virtual_data_mb", sa.Numeric(precision=14, scale=2, asdecimal=False)),
        sa.Column("virtual_data_enabled", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("virtual_ratio", sa.Numeric(precision=10, scale=4, asdecimal=False)),
        sa.Column("data_reset_cycle", sa.Text(), nullable=False),
        sa.Column("expiry_base", sa.Text(), nullable=False),
        sa.Column("cost_price", sa.BigInteger(), nullable=False),
        sa.Column("suggested_retail_price", sa.BigInteger()),
        sa.Column("price_config_status", sa.SmallInteger(), nullable=False),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column("shelf_status", sa.SmallInteger(), nullable=False),
        sa.Column("is_gift", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("creator_id", Serial),
        sa.Column("updater_id", Serial),
        sa.Column("created_at", Instant, nullable=False),
        sa.Column("updated_at", Instant, nullable=False),
        sa.Column("deleted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_package"),
    )
    op.create_table(
        "tb_package_allocation",
        sa.Column("id", Serial, nullable=False),
        sa.Column("shop_id", Serial, nullable=False),
        sa.Column("package_id", Serial, nullable=False),
        sa.Column("cost_price", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_package_allocation"),
    )
    op.create_index(
        "ix_tb_package_allocation_shop_id_package_id", "tb_package_allocation", ["shop_id", "package_id"], unique=True
    )
    op.create_table(
        "tb_package_series",
        sa.Column("id", Serial, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_package_series"),
    )
    op.create_table(
        "tb_package_usage",
        sa.Column("id", Serial, nullable=False),
        sa.Column("asset_type", sa.Text(), nullable=False),
        sa.Column("asset_id", Serial, nullable=False),
        sa.Column("package_id", Serial, nullable=False),
        sa.Column("package_name", sa.Text(), nullable=False),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column("master_usage_id", Serial, comment="For an add-on, the main package that it tops up"),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("paid", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("awaits_realname", sa.Boolean(), server_default=sa.false(), nullable=False),
        sa.Column("calendar_type", sa.Text(), nullable=False),
        sa.Column("duration_months", sa.Integer()),
        sa.Column("duration_days", sa.Integer()),
        sa.Column("data_limit_mb", sa.Numeric(precision=14, scale=2, asdecimal=False), nullable=False),
        sa.Column(
            "data_usage_mb", sa.Numeric(precision=14, scale=2, asdecimal=False), server_default="0", nullable=False
        ),
        sa.Column("activated_at", Instant),
        sa.Column("expires_at", Instant, comment="Its last valid second"),
        sa.PrimaryKeyConstraint("id", name="pk_tb_package_usage"),
    )
    op.create_index(
        "ix_tb_package_usage_asset", "tb_package_usage", ["asset_id", "asset_type", "status", "priority", "id"]
    )
    op.create_index("ix_tb_package_usage_expires_at", "tb_package_usage", ["expires_at"])
    op.create_table(
        "tb_refund",
        sa.Column("id", Serial, nullable=False),
        sa.Column("refund_no", sa.Text(), nullable=False),
        sa.Column("shop_id", Serial),
        sa.Column("order_id", Serial, nullable=False),
        sa.Column("requested_amount", sa.BigInteger(), nullable=False),
        sa.Column("actual_amount", sa.BigInteger()),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column("processing_status", sa.SmallInteger(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("remark", sa.Text()),
        sa.Column("submitter_id", Serial),
        sa.Column("legacy_vouchers", sa.JSON(none_as_null=True)),
        sa.Column("applied_at", Instant, nullable=False),
        sa.Column("completed_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_refund"),
    )
    op.create_index("ix_tb_refund_order_id", "tb_refund", ["order_id"])
    op.create_index("ix_tb_refund_refund_no", "tb_refund", ["refund_no"], unique=True)
    op.create_index("ix_tb_refund_shop_id", "tb_refund", ["shop_id"])
    op.create_table(
        "tb_role",
        sa.Column("id", Serial, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("deleted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_role"),
    )
    op.create_table(
        "tb_role_permission",
        sa.Column("id", Serial, nullable=False),
        sa.Column("role_id", Serial, nullable=False),
        sa.Column("permission", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_role_permission"),
    )
    op.create_index("ix_tb_role_permission_role_id", "tb_role_permission", ["role_id"])
    op.create_table(
        "tb_shop",
        sa.Column("id", Serial, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("parent_id", Serial),
        sa.Column("deleted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_shop"),
    )
    op.create_index("ix_tb_shop_parent_id", "tb_shop", ["parent_id"])
    op.create_table(
        "tb_shop_role",
        sa.Column("id", Serial, nullable=False),
        sa.Column("shop_id", Serial, nullable=False),
        sa.Column("role_id", Serial, nullable=False),
        sa.Column("enabled", sa.Boolean(), server_default=sa.true(), nullable=False),
        sa.Column("deleted_at", Instant),
        sa.PrimaryKeyConstraint("id", name="pk_tb_shop_role"),
    )
    op.create_index("ix_tb_shop_role_shop_id", "tb_shop_role", ["shop_id"])
    op.create_table(
        "tb_wallet",
        sa.Column("id", Serial, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("owner_id", Serial, nullable=False, comment="A shop or, for a device wallet, a device"),
        sa.Column("balance", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_wallet"),
    )
    op.create_index("ix_tb_wallet_owner_id_kind", "tb_wallet", ["owner_id", "kind"], unique=True)
    op.create_table(
        "tb_wallet_transaction",
        sa.Column("id", Serial, nullable=False),
        sa.Column("wallet_id", Serial, nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.SmallInteger(), nullable=False),
        sa.Column("balance_before", sa.BigInteger(), nullable=False),
        sa.Column("balance_after", sa.BigInteger(), nullable=False),
        sa.Column("reference_type", sa.Text()),
        sa.Column("reference_id", Serial),
        sa.Column("asset_type", sa.Text()),
        sa.Column("asset_identifier", sa.Text()),
        sa.Column("payment_method", sa.Text()),
        sa.Column("operator_id", Serial),
        sa.Column("metadata", sa.JSON(none_as_null=True)),
        sa.Column("created_at", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_wallet_transaction"),
    )
    op.create_index("ix_tb_wallet_transaction_created_at", "tb_wallet_transaction", ["created_at"])
    op.create_index("ix_tb_wallet_transaction_wallet_id", "tb_wallet_transaction", ["wallet_id"])
    op.create_table(
        "tb_wecom_sync",
        sa.Column("id", Serial, nullable=False),
        sa.Column("due_at", Instant),
        sa.Column("finished_at", Instant),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_tb_wecom_sync"),
    )
    op.create_table(
        "tb_wecom_template",
        sa.Column("id", Serial, nullable=False),
        sa.Column("template", sa.Text(), nullable=False),
        sa.Column("listed_until", Instant, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_tb_wecom_template"),
    )
    op.create_index("ix_tb_wecom_template_template", "tb_wecom_template", ["template"], unique=True)
    op.create_table(
        "tb_wecom_untied",
        sa.Column("id", Serial, nullable=False),
        sa.Column("sp_no", sa.Text(), nullable=False),
        sa.Column("biz_type", sa.Text(), nullable=False),
        sa.Column("found_at", Instant, nullable=False),
        sa.Column("sync_error", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_tb_wecom_untied"),
    )
    op.create_index("ix_tb_wecom_untied_sp_no", "tb_wecom_untied", ["sp_no"], unique=True)
    _keep_references()
