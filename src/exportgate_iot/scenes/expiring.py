"""The scene of cards and devices whose packages run out soon."""

from datetime import date
from typing import Any

import sqlalchemy as sa

from exportgate import (
    Choice,
    Contains,
    Context,
    DateTime,
    Decimal,
    Integer,
    Scene,
    Source,
    Text,
    Where,
)
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import DAYS_LEFT, ZONE, AssetType, ExpiryLevel, labels
from exportgate_iot.scenes.holdings import (
    active,
    days_left,
    final_expiry,
    is_active_main,
    opaque_to_planner,
    remaining_mb,
    runs_out_within,
)
from exportgate_iot.scenes.parts import Expression, by_id_and_shop, named, one_of
from exportgate_iot.tables.assets import card, device
from exportgate_iot.tables.people import shop

_LEVEL_BY_DAYS_LEFT = {days: level.label for level, span in DAYS_LEFT.items() for days in span}


def _asset_column(of_card: sa.Column[Any], of_device: sa.Column[Any]) -> Expression:
    """Read a column of the card or device that holds the package. Null for a deleted asset."""
    by_asset_type = {AssetType.CARD: _look_up(of_card), AssetType.DEVICE: _look_up(of_device)}
    return sa.case(by_asset_type, value=active.c.asset_type)


def _look_up(column: sa.Column[Any]) -> Expression:
    query = sa.select(column).filter_by(id=active.c.asset_id, deleted_at=None)
    return query.correlate(active).scalar_subquery()


def _days_left_to(day: date, context: Context) -> int:
    return (day - context.as_of.astimezone(ZONE).date()).days


_shop_id = _asset_column(card.c.shop_id, device.c.shop_id)
_shop_name = sa.select(shop.c.name).filter_by(id=_shop_id).scalar_subquery()
_row_id = active.c.asset_type + ":" + sa.cast(active.c.asset_id, sa.Text)
_identifier = _asset_column(card.c.iccid, device.c.virtual_no)
_is_live_package = is_active_main(active.c.asset_type, active.c.asset_id) & _identifier.is_not(None)


def expiring_assets(source: Source) -> Scene:
    """Declare the scene. Its rows are active main packages.

    An asset that can expire has exactly one of them, so there is one row for each asset.
    """
    return Scene(
        "expiring_asset",
        label="临期资产",
        source=source,
        permission=view_permission("expiring_asset"),
        rows=active,
        where=runs_out_within(max(_LEVEL_BY_DAYS_LEFT), _is_live_package),
        key=[active.c.asset_type, active.c.asset_id],
        # The soonest first, which also puts those with 0 to 3 days left on top.
        order=[final_expiry],
        scope={"shop": _shop_id},
        list_shows_all_fields=True,
        fields=[
            named("asset_type", "资产类型", active.c.asset_type, AssetType),
            Text("asset_identifier", "资产标识", _identifier, identifying=True),
            Text("shop_name", "店铺名称", _shop_name),
            Text("package_name", "当前套餐", active.c.package_name),
            DateTime("estimated_final_expires_at", "预计最终到期时间", final_expiry),
            Integer("days_until_final_expiry", "剩余天数", days_left),
            Choice("expiry_level", "临期级别", days_left, _LEVEL_BY_DAYS_LEFT),
            Decimal("data_limit_mb", "套餐流量(MB)", active.c.data_limit_mb),
            Decimal("data_usage_mb", "已用流量(MB)", active.c.data_usage_mb),
            Decimal("remaining_data_mb", "剩余流量(MB)", remaining_mb),
        ],
        filters={
            **by_id_and_shop(_row_id, _shop_id),
            "asset_type": one_of("资产类型", active.c.asset_type, AssetType),
            "asset_identifier": Contains(_identifier, label="资产标识"),
            "package_name": Contains(active.c.package_name, label="当前套餐"),
            "expiry_level": Where(
                str,
                lambda level, _: opaque_to_planner(days_left.in_(list(DAYS_LEFT[level]))),
                label="临期级别",
                choices=labels(ExpiryLevel),
            ),
            "expires_from": Where(
                date,
                lambda day, context: opaque_to_planner(days_left >= _days_left_to(day, context)),
                label="到期日期起",
            ),
            "expires_to": Where(
                date,
                lambda day, context: opaque_to_planner(days_left <= _days_left_to(day, context)),
                label="到期日期止",
            ),
        },
    )
