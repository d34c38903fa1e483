"""A scene that only the demo has.

The platform's nine scenes mask nothing, so this one shows masks and encryption.
"""

from exportgate import Contains, DateTime, Scene, Source, Text, masks
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.scenes.parts import between_days, by_id_and_shop
from exportgate_iot.tables.trade import exchange


def receivers(source: Source) -> Scene:
    return Scene(
        "demo_receiver",
        label="收货人（脱敏演示）",
        source=source,
        permission=view_permission("exchange"),
        rows=exchange,
        key=exchange.c.id,
        scope={"shop": exchange.c.shop_id},
        list_shows_all_fields=True,
        fields=[
            Text("exchange_no", "换货单号", exchange.c.exchange_no, identifying=True),
            Text("receiver_name", "收货人", exchange.c.receiver_name, mask=masks.NAME),
            Text("receiver_phone", "收货电话", exchange.c.receiver_phone, mask=masks.PHONE),
            DateTime("created_at", "创建时间", exchange.c.created_at),
        ],
        filters={
            **by_id_and_shop(exchange.c.id, exchange.c.shop_id),
            "exchange_no": Contains(exchange.c.exchange_no, label="换货单号"),
            **between_days("created", "创建日期", exchange.c.created_at),
        },
    )
