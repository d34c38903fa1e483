"""The order scene, with a group of columns for each card that was sold."""

import sqlalchemy as sa

from exportgate import Contains, DateTime, Group, Integer, Scene, Source, Text
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import AssetType, PaymentMethod, PaymentStatus
from exportgate_iot.scenes.parts import (
    between_days,
    by_id_and_shop,
    named,
    one_of,
    package_names,
    viewer_has_shop,
    yuan,
)
from exportgate_iot.tables.assets import card
from exportgate_iot.tables.people import shop
from exportgate_iot.tables.trade import order, order_card, order_item

_quantity = (
    sa.select(sa.func.sum(order_item.c.quantity))
    .where(order_item.c.order_id == order.c.id)
    .scalar_subquery()
)

_bound_cards = Group(
    "bound_cards",
    "绑定卡",
    rows=order_card.join(card, card.c.id == order_card.c.card_id),
    on=(order_card.c.order_id == order.c.id) & viewer_has_shop(card.c.shop_id),
    slot=order_card.c.slot,
    header="卡{slot}-{label}",
    fields=[Text("msisdn", "接入号", card.c.msisdn), Text("iccid", "ICCID", card.c.iccid)],
)


def orders(source: Source) -> Scene:
    return Scene(
        "order",
        label="订单",
        source=source,
        permission=view_permission("order"),
        rows=order.outerjoin(shop, shop.c.id == order.c.shop_id),
        key=order.c.id,
        scope={"shop": order.c.shop_id},
        list_shows_all_fields=True,
        fields=[
            Text("order_no", "订单号", order.c.order_no, identifying=True),
            Text("shop_name", "店铺名称", shop.c.name),
            Text("asset_identifier", "资产标识", order.c.asset_identifier),
            Text("package_names", "套餐名称", package_names(order.c.id)),
            yuan("seller_cost_price", "销售成本价(元)", order.c.seller_cost_price),
            yuan("actual_paid_amount", "实付金额(元)", order.c.actual_paid_amount),
            named("payment_status", "支付状态", order.c.payment_status, PaymentStatus),
            named("payment_method", "支付方式", order.c.payment_method, PaymentMethod),
            Integer("quantity", "数量", _quantity),
            DateTime("created_at", "下单时间", order.c.created_at),
            Text("third_party_trade_no", "第三方交易号", order.c.third_party_trade_no),
            _bound_cards,
        ],
        filters={
            **by_id_and_shop(order.c.id, order.c.shop_id),
            "order_no": Contains(order.c.order_no, label="订单号"),
            "asset_type": one_of("资产类型", order.c.asset_type, AssetType),
            "asset_identifier": Contains(order.c.asset_identifier, label="资产标识"),
            "payment_status": one_of("支付状态", order.c.payment_status, PaymentStatus),
            "payment_method": one_of("支付方式", order.c.payment_method, PaymentMethod),
            **between_days("created", "下单日期", order.c.created_at),
        },
    )
