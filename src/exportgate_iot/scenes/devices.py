"""The device scene, with a group of columns for each bound card."""

import sqlalchemy as sa

from exportgate import Contains, DateTime, Decimal, Group, Scene, Source, Text
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import AssetStatus, AssetType, WalletKind
from exportgate_iot.scenes.holdings import active, is_active_main
from exportgate_iot.scenes.parts import (
    between_days,
    by_id_and_shop,
    by_name,
    named,
    one_of,
    viewer_has_shop,
    yuan,
)
from exportgate_iot.tables.assets import card, carrier, device, device_card, series, usage
from exportgate_iot.tables.people import shop
from exportgate_iot.tables.trade import wallet

_balance = (
    sa.select(wallet.c.balance)
    .filter_by(owner_id=device.c.id, kind=WalletKind.DEVICE)
    .scalar_subquery()
)
_cards_package = usage.alias("cards_package")
_is_bound_card = (
    (device_card.c.device_id == device.c.id)
    & card.c.deleted_at.is_(None)
    & viewer_has_shop(card.c.shop_id)
)

_bound_cards = Group(
    "bound_cards",
    "绑定卡",
    rows=device_card.join(card, card.c.id == device_card.c.card_id)
    .outerjoin(carrier, carrier.c.id == card.c.carrier_id)
    .outerjoin(_cards_package, is_active_main(AssetType.CARD, card.c.id, _cards_package)),
    on=_is_bound_card,
    slot=device_card.c.slot,
    header="卡{slot}-{label}",
    fields=[
        Text("iccid", "ICCID", card.c.iccid),
        Text("msisdn", "接入号", card.c.msisdn),
        Text("carrier_name", "运营商", carrier.c.name),
        Decimal("data_usage_mb", "使用流量(MB)", _cards_package.c.data_usage_mb),
        named("status", "卡状态", card.c.status, AssetStatus),
    ],
)


def devices(source: Source) -> Scene:
    return Scene(
        "device",
        label="设备",
        source=source,
        permission=view_permission("device"),
        rows=device.outerjoin(shop, shop.c.id == device.c.shop_id)
        .outerjoin(series, series.c.id == device.c.series_id)
        .outerjoin(active, is_active_main(AssetType.DEVICE, device.c.id)),
        where=device.c.deleted_at.is_(None),
        key=device.c.id,
        scope={"shop": device.c.shop_id},
        list_shows_all_fields=True,
        fields=[
            Text("virtual_no", "虚拟号", device.c.virtual_no, identifying=True),
            Text("imei", "IMEI", device.c.imei, identifying=True),
            Text("device_name", "设备名称", device.c.name),
            Text("shop_name", "店铺名称", shop.c.name),
            Text("series_name", "套餐系列", series.c.name),
            Text("device_model", "设备型号", device.c.model),
            _bound_cards,
            Decimal("total_usage_mb", "累计用量(MB)", device.c.total_usage_mb),
            DateTime("active_package_activated_at", "当前套餐生效时间", active.c.activated_at),
            DateTime("active_package_expires_at", "当前套餐到期时间", active.c.expires_at),
            Text("active_package_name", "当前套餐", active.c.package_name),
            yuan("wallet_balance", "钱包余额(元)", _balance),
        ],
        filters={
            **by_id_and_shop(device.c.id, device.c.shop_id),
            "virtual_no": Contains(device.c.virtual_no, label="虚拟号"),
            "imei": Contains(device.c.imei, label="IMEI"),
            "device_name": Contains(device.c.name, label="设备名称"),
            "series_id": by_name("套餐系列", device.c.series_id, series),
            "status": one_of("设备状态", device.c.status, AssetStatus),
            **between_days("created", "入库日期", device.c.created_at),
        },
    )
