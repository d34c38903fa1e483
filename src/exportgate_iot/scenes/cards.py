"""The IoT card scene."""

from exportgate import Contains, DateTime, Decimal, OneOf, Scene, Source, Text, Where
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import AssetStatus, AssetType, NetworkStatus, RealnameStatus
from exportgate_iot.scenes.holdings import active, is_active_main, remaining_mb, runs_out_within
from exportgate_iot.scenes.parts import (
    between_days,
    by_id_and_shop,
    by_name,
    named,
    one_of,
    viewer_has_shop,
)
from exportgate_iot.tables.assets import card, carrier, device, device_card
from exportgate_iot.tables.people import shop

_is_bound_device = (
    (device.c.id == device_card.c.device_id)
    & device.c.deleted_at.is_(None)
    & viewer_has_shop(device.c.shop_id)
)


def cards(source: Source) -> Scene:
    return Scene(
        "iot_card",
        label="物联网卡",
        source=source,
        permission=view_permission("iot_card"),
        rows=card.outerjoin(carrier, carrier.c.id == card.c.carrier_id)
        .outerjoin(shop, shop.c.id == card.c.shop_id)
        .outerjoin(device_card, device_card.c.card_id == card.c.id)
        .outerjoin(device, _is_bound_device)
        .outerjoin(active, is_active_main(AssetType.CARD, card.c.id)),
        where=card.c.deleted_at.is_(None),
        key=card.c.id,
        scope={"shop": card.c.shop_id},
        list_shows_all_fields=True,
        fields=[
            Text("iccid", "ICCID", card.c.iccid, identifying=True),
            Text("msisdn", "接入号", card.c.msisdn, identifying=True),
            Text("device_virtual_no", "设备虚拟号", device.c.virtual_no),
            Text("carrier_name", "运营商", carrier.c.name),
            Text("shop_name", "店铺名称", shop.c.name),
            Text("device_name", "设备名称", device.c.name),
            named("realname_status", "实名状态", card.c.realname_status, RealnameStatus),
            DateTime("first_realname_at", "首次实名时间", card.c.first_realname_at),
            named("network_status", "网络状态", card.c.network_status, NetworkStatus),
            Text("package_name", "当前套餐", active.c.package_name),
            Decimal("data_usage_mb", "已用流量(MB)", active.c.data_usage_mb),
            Decimal("remaining_data_mb", "剩余流量(MB)", remaining_mb),
        ],
        filters={
            **by_id_and_shop(card.c.id, card.c.shop_id),
            "iccid": Contains(card.c.iccid, label="ICCID"),
            "iccids": OneOf(card.c.iccid, label="ICCID 列表"),
            "msisdn": Contains(card.c.msisdn, label="接入号"),
            "device_virtual_no": Contains(device.c.virtual_no, label="设备虚拟号"),
            "carrier_id": by_name("运营商", card.c.carrier_id, carrier),
            "status": one_of("卡状态", card.c.status, AssetStatus),
            "realname_status": one_of("实名状态", card.c.realname_status, RealnameStatus),
            "network_status": one_of("网络状态", card.c.network_status, NetworkStatus),
            "final_expiry_within_days": Where(
                int,
                lambda days, _: runs_out_within(days),
                label="预计最终到期",
                choices={30: "30 天内"},
            ),
            **between_days("created", "入库日期", card.c.created_at),
        },
    )
