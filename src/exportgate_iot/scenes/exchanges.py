"""The scene of card and device exchanges."""

from exportgate import Contains, DateTime, Scene, Source, Text
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import AssetType, ExchangeStatus, ExchangeType
from exportgate_iot.scenes.parts import between_days, by_id_and_shop, named, one_of
from exportgate_iot.tables.people import account
from exportgate_iot.tables.trade import exchange


def exchanges(source: Source) -> Scene:
    return Scene(
        "exchange",
        label="换货",
        source=source,
        permission=view_permission("exchange"),
        rows=exchange.outerjoin(account, account.c.id == exchange.c.submitter_id),
        key=exchange.c.id,
        scope={"shop": exchange.c.shop_id},
        list_shows_all_fields=True,
        fields=[
            Text("exchange_no", "换货单号", exchange.c.exchange_no, identifying=True),
            named("exchange_type", "换货类型", exchange.c.type, ExchangeType),
            Text("exchange_reason", "换货原因", exchange.c.reason),
            Text("problem_description", "问题描述", exchange.c.problem_description),
            named("old_asset_type", "原资产类型", exchange.c.old_asset_type, AssetType),
            Text("old_asset_identifier", "原资产标识", exchange.c.old_asset_identifier),
            Text("new_asset_identifier", "新资产标识", exchange.c.new_asset_identifier),
            Text("receiver_name", "收货人", exchange.c.receiver_name),
            Text("receiver_phone", "收货电话", exchange.c.receiver_phone, identifying=True),
            Text("receiver_address", "收货地址", exchange.c.receiver_address),
            Text("express_company", "快递公司", exchange.c.express_company),
            Text("tracking_no", "快递单号", exchange.c.tracking_no),
            named("status", "状态", exchange.c.status, ExchangeStatus),
            Text("submitter_name", "提交人", account.c.real_name),
            DateTime("created_at", "创建时间", exchange.c.created_at),
        ],
        filters={
            **by_id_and_shop(exchange.c.id, exchange.c.shop_id),
            "exchange_no": Contains(exchange.c.exchange_no, label="换货单号"),
            "exchange_type": one_of("换货类型", exchange.c.type, ExchangeType),
            "old_asset_identifier": Contains(exchange.c.old_asset_identifier, label="原资产标识"),
            "new_asset_identifier": Contains(exchange.c.new_asset_identifier, label="新资产标识"),
            "status": one_of("状态", exchange.c.status, ExchangeStatus),
            **between_days("created", "创建日期", exchange.c.created_at),
        },
    )
