"""The benchmark's application: twelve columns of the table that cards.sql builds."""

import os

from exportgate import (
    AtMost,
    Choice,
    DateTime,
    Decimal,
    ExportGate,
    Integer,
    Money,
    Scene,
    Settings,
    Source,
    Text,
)
from tests.support.host import Host

STATUSES = {1: "在库", 2: "已分销", 3: "已激活", 4: "已停用"}

db = Source(os.environ["CARDS_URL"], naive_timezone="UTC")
card, shop, carrier = db.tables("card", "shop", "carrier")


def cards(name, card, key, *more_fields):
    """`more_fields` is for the view that ranks the cards within each shop."""
    with_shop = card.outerjoin(shop, shop.c.id == card.c.shop_id)
    return Scene(
        name,
        source=db,
        rows=with_shop.outerjoin(carrier, carrier.c.id == card.c.carrier_id),
        key=card.c[key],
        scope={"shop": card.c.shop_id},
        rows_grouped_by=card.c.shop_id if more_fields else (),
        fields=[
            Text("iccid", "ICCID", card.c.iccid, identifying=True),
            Text("msisdn", "接入号", card.c.msisdn),
            Text("shop", "店铺", shop.c.name),
            Text("carrier", "运营商", carrier.c.name),
            Text("device", "设备", card.c.device),
            Text("package", "套餐", card.c.package),
            Choice("status", "状态", card.c.status, STATUSES),
            Choice("net", "网络", card.c.net, {1: "开机", 2: "停机", 3: "未知"}),
            DateTime("activated_at", "激活时间", card.c.activated_at),
            Money("balance", "余额", card.c.balance_cents, cents=True),
            Decimal("used_mb", "已用流量", card.c.used_mb),
            Decimal("total_mb", "总流量", card.c.total_mb),
            *more_fields,
        ],
        filters={} if more_fields else {"up_to": AtMost(card.c.id)},
    )


scenes = [cards("cards", card, "id"), cards("by_iccid", card, "iccid")]
if "CARDS_VIEW" in os.environ:
    (view,) = db.tables(os.environ["CARDS_VIEW"])
    scenes.append(cards("ranked", view, "id", Integer("place", "名次", view.c.place)))
gate = ExportGate(scenes, Host(), settings=Settings(timezone="Asia/Shanghai"))
