"""Orders, wallets, refunds, exchanges and recharges."""

import sqlalchemy as sa

from exportgate_iot.tables.columns import Fen, Id, Instant, optional, required, table

order = table(
    "order",
    required("order_no", sa.Text, unique=True, index=True),
    optional("shop_id", Id, index=True),
    required("asset_type", sa.Text),
    required("asset_identifier", sa.Text),
    required("total_amount", Fen),
    optional("seller_cost_price", Fen),
    optional("actual_paid_amount", Fen),
    required("payment_status", sa.SmallInteger),
    optional("payment_method", sa.Text),
    optional("third_party_trade_no", sa.Text),
    required("created_at", Instant, index=True),
)

order_item = table(
    "order_item",
    required("order_id", Id, index=True),
    required("package_id", Id),
    optional("package_name", sa.Text, comment="As it was at purchase. Only old rows lack it"),
    required("quantity", sa.Integer),
)

# The cards as they were at purchase. A device that moved to another shop must not show its new
# cards to its old seller.
order_card = table(
    "order_card",
    required("order_id", Id),
    required("slot", sa.SmallInteger),
    required("card_id", Id),
    sa.Index(None, "order_id", "slot", unique=True),
)

wallet = table(
    "wallet",
    required("kind", sa.Text),
    required("owner_id", Id, comment="A shop or, for a device wallet, a device"),
    required("balance", Fen),
    sa.Index(None, "owner_id", "kind", unique=True),
)

transaction = table(
    "wallet_transaction",
    required("wallet_id", Id, index=True),
    required("type", sa.Text),
    required("amount", Fen),
    required("status", sa.SmallInteger),
    required("balance_before", Fen),
    required("balance_after", Fen),
    optional("reference_type", sa.Text),
    optional("reference_id", Id),
    optional("asset_type", sa.Text),
    optional("asset_identifier", sa.Text),
    optional("payment_method", sa.Text),
    optional("operator_id", Id),
    optional("metadata", sa.JSON(none_as_null=True)),
    required("created_at", Instant, index=True),
)

refund = table(
    "refund",
    required("refund_no", sa.Text, unique=True, index=True),
    optional("shop_id", Id, index=True),
    required("order_id", Id, index=True),
    required("requested_amount", Fen),
    optional("actual_amount", Fen),
    required("status", sa.SmallInteger),
    required("processing_status", sa.SmallInteger),
    optional("reason", sa.Text),
    optional("remark", sa.Text),
    optional("submitter_id", Id),
    optional("legacy_vouchers", sa.JSON(none_as_null=True)),
    required("applied_at", Instant),
    optional("completed_at", Instant),
)

exchange = table(
    "exchange",
    required("exchange_no", sa.Text, unique=True, index=True),
    optional("shop_id", Id, index=True),
    required("type", sa.Text),
    optional("reason", sa.Text),
    optional("problem_description", sa.Text),
    required("old_asset_type", sa.Text),
    required("old_asset_identifier", sa.Text),
    optional("new_asset_identifier", sa.Text),
    optional("receiver_name", sa.Text),
    optional("receiver_phone", sa.Text),
    optional("receiver_address", sa.Text),
    optional("express_company", sa.Text),
    optional("tracking_no", sa.Text),
    required("status", sa.SmallInteger),
    optional("submitter_id", Id),
    required("created_at", Instant),
)

recharge = table(
    "agent_recharge",
    required("recharge_no", sa.Text, unique=True, index=True),
    required("shop_id", Id, index=True),
    required("type", sa.Text),
    required("amount", Fen),
    optional("actual_amount", Fen),
    optional("balance_before", Fen),
    optional("balance_after", Fen),
    required("status", sa.SmallInteger),
    optional("payment_method", sa.Text),
    optional("payment_channel", sa.Text, comment="Internal. It is in no scene"),
    optional("operation_remark", sa.Text),
    optional("reject_reason", sa.Text),
    optional("remark", sa.Text),
    optional("submitter_id", Id),
    optional("legacy_vouchers", sa.JSON(none_as_null=True)),
    required("created_at", Instant),
    optional("paid_at", Instant),
    optional("completed_at", Instant),
)
