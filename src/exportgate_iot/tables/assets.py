"""Cards, devices, packages, and the packages that assets hold."""

import sqlalchemy as sa

from exportgate_iot.tables.columns import (
    Fen,
    Id,
    Instant,
    Megabytes,
    deleted_at,
    flag,
    optional,
    required,
    table,
)

carrier = table("carrier", required("name", sa.Text))

series = table("package_series", required("name", sa.Text))

card = table(
    "iot_card",
    required("iccid", sa.Text, unique=True, index=True),
    optional("msisdn", sa.Text),
    optional("carrier_id", Id),
    optional("shop_id", Id, index=True),
    required("status", sa.SmallInteger),
    required("realname_status", sa.SmallInteger),
    optional("first_realname_at", Instant),
    required("network_status", sa.SmallInteger),
    required("created_at", Instant),
    deleted_at(),
)

device = table(
    "device",
    required("virtual_no", sa.Text, unique=True, index=True),
    optional("imei", sa.Text),
    optional("name", sa.Text),
    optional("model", sa.Text),
    optional("shop_id", Id, index=True),
    optional("series_id", Id),
    required("status", sa.SmallInteger),
    required("total_usage_mb", Megabytes, server_default="0"),
    required("created_at", Instant),
    deleted_at(),
)

device_card = table(
    "device_card",
    required("device_id", Id),
    required("slot", sa.SmallInteger),
    required("card_id", Id, unique=True, index=True),
    sa.Index(None, "device_id", "slot", unique=True),
)

package = table(
    "package",
    required("code", sa.Text),
    required("name", sa.Text),
    optional("series_id", Id),
    required("type", sa.Text),
    required("calendar_type", sa.Text),
    optional("duration_months", sa.Integer),
    optional("duration_days", sa.Integer),
    required("real_data_mb", Megabytes),
    optional("virtual_data_mb", Megabytes),
    flag("virtual_data_enabled", False),
    optional("virtual_ratio", sa.Numeric(10, 4, asdecimal=False)),
    required("data_reset_cycle", sa.Text),
    required("expiry_base", sa.Text),
    required("cost_price", Fen),
    optional("suggested_retail_price", Fen),
    required("price_config_status", sa.SmallInteger),
    required("status", sa.SmallInteger),
    required("shelf_status", sa.SmallInteger),
    flag("is_gift", False),
    optional("creator_id", Id),
    optional("updater_id", Id),
    required("created_at", Instant),
    required("updated_at", Instant),
    deleted_at(),
)

allocation = table(
    "package_allocation",
    required("shop_id", Id),
    required("package_id", Id),
    required("cost_price", Fen),
    sa.Index(None, "shop_id", "package_id", unique=True),
)

# Name, quota and duration are saved at purchase, since the package itself may be edited later.
usage = table(
    "package_usage",
    required("asset_type", sa.Text),
    required("asset_id", Id),
    required("package_id", Id),
    required("package_name", sa.Text),
    required("status", sa.SmallInteger),
    optional("master_usage_id", Id, comment="For an add-on, the main package that it tops up"),
    required("priority", sa.Integer),
    flag("paid", True),
    flag("awaits_realname", False),
    required("calendar_type", sa.Text),
    optional("duration_months", sa.Integer),
    optional("duration_days", sa.Integer),
    required("data_limit_mb", Megabytes),
    required("data_usage_mb", Megabytes, server_default="0"),
    optional("activated_at", Instant),
    optional("expires_at", Instant, index=True, comment="Its last valid second"),
    sa.Index("ix_tb_package_usage_asset", "asset_id", "asset_type", "status", "priority", "id"),
)
