"""The scene of transactions in agents' main wallets."""

import sqlalchemy as sa

from exportgate import Contains, DateTime, Scene, Source, Text
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import (
    AssetType,
    Business,
    PaymentMethod,
    TransactionStatus,
    TransactionType,
    WalletKind,
)
from exportgate_iot.scenes.parts import (
    Expression,
    between_days,
    by_id_and_shop,
    named,
    one_of,
    package_names,
    yuan,
)
from exportgate_iot.tables.people import account, shop
from exportgate_iot.tables.trade import order, recharge, refund, transaction, wallet


def _refers_to(business: Business, record: sa.Table) -> Expression:
    return (record.c.id == transaction.c.reference_id) & (transaction.c.reference_type == business)


_business_no = sa.func.coalesce(order.c.order_no, refund.c.refund_no, recharge.c.recharge_no)
_package_name = package_names(
    sa.func.coalesce(order.c.id, refund.c.order_id),
    fallback=transaction.c.metadata["package_name"].as_string(),
)


def wallet_transactions(source: Source) -> Scene:
    return Scene(
        "agent_wallet_transaction",
        label="代理钱包流水",
        source=source,
        permission=view_permission("agent_wallet_transaction"),
        rows=transaction.join(wallet, wallet.c.id == transaction.c.wallet_id)
        .outerjoin(shop, shop.c.id == wallet.c.owner_id)
        .outerjoin(account, account.c.id == transaction.c.operator_id)
        .outerjoin(order, _refers_to(Business.ORDER, order))
        .outerjoin(refund, _refers_to(Business.REFUND, refund))
        .outerjoin(recharge, _refers_to(Business.RECHARGE, recharge)),
        where=wallet.c.kind == WalletKind.MAIN,
        key=transaction.c.id,
        scope={"shop": wallet.c.owner_id},
        list_shows_all_fields=True,
        fields=[
            Text("shop_name", "店铺名称", shop.c.name),
            named("transaction_type", "交易类型", transaction.c.type, TransactionType),
            yuan("amount", "金额(元)", transaction.c.amount),
            named("status", "状态", transaction.c.status, TransactionStatus),
            named("asset_type", "资产类型", transaction.c.asset_type, AssetType),
            Text("asset_identifier", "资产标识", transaction.c.asset_identifier),
            DateTime("created_at", "交易时间", transaction.c.created_at),
            yuan("balance_before", "交易前余额(元)", transaction.c.balance_before),
            yuan("balance_after", "交易后余额(元)", transaction.c.balance_after),
            Text("package_name", "套餐名称", _package_name),
            Text("operator_name", "操作人", account.c.real_name),
            Text("transaction_id", "交易ID", transaction.c.id, identifying=True),
            Text("business_order_no", "关联业务单号", _business_no),
            named("payment_method", "支付方式", transaction.c.payment_method, PaymentMethod),
        ],
        filters={
            **by_id_and_shop(transaction.c.id, wallet.c.owner_id),
            "transaction_type": one_of("交易类型", transaction.c.type, TransactionType),
            "status": one_of("状态", transaction.c.status, TransactionStatus),
            "asset_identifier": Contains(transaction.c.asset_identifier, label="资产标识"),
            "business_order_no": Contains(_business_no, label="关联业务单号"),
            **between_days("created", "交易日期", transaction.c.created_at),
        },
    )
