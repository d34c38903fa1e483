"""Shops, accounts, roles and logins."""

import sqlalchemy as sa

from exportgate_iot.tables.columns import (
    Id,
    Instant,
    deleted_at,
    flag,
    metadata,
    optional,
    required,
    table,
)

shop = table("shop", required("name", sa.Text), optional("parent_id", Id, index=True), deleted_at())

account = table(
    "account",
    required("username", sa.Text, unique=True, index=True),
    required("real_name", sa.Text),
    required("password_hash", sa.Text),
    required("kind", sa.SmallInteger),
    optional("shop_id", Id),
    optional("email", sa.Text),
    optional("phone", sa.Text),
    optional("wecom_user_id", sa.Text, unique=True, index=True),
    flag("enabled", True),
    deleted_at(),
)

role = table("role", required("name", sa.Text), flag("enabled", True), deleted_at())

role_permission = table(
    "role_permission", required("role_id", Id, index=True), required("permission", sa.Text)
)

account_role = table(
    "account_role",
    required("account_id", Id, index=True),
    required("role_id", Id),
    flag("enabled", True),
    deleted_at(),
)

shop_role = table(
    "shop_role",
    required("shop_id", Id, index=True),
    required("role_id", Id),
    flag("enabled", True),
    deleted_at(),
)

login = sa.Table(
    "tb_login",
    metadata,
    sa.Column("token_sha256", sa.Text, primary_key=True),
    required("account_id", Id),
    required("expires_at", Instant, index=True),
)

login_attempt = sa.Table(
    "tb_login_attempt",
    metadata,
    sa.Column("username_sha256", sa.Text, primary_key=True),
    required("attempts", sa.Integer),
    required("forgotten_at", Instant, index=True),
)
