"""The scene of data packages on sale."""

import sqlalchemy as sa

from exportgate import (
    Boolean,
    Contains,
    DateTime,
    Decimal,
    Ids,
    Integer,
    Scene,
    Source,
    Text,
    given,
)
from exportgate_iot.accounts.identity import view_permission
from exportgate_iot.constants import (
    NO,
    YES,
    CalendarType,
    ExpiryBase,
    PackageStatus,
    PackageType,
    PriceConfigStatus,
    ResetCycle,
    ShelfStatus,
)
from exportgate_iot.scenes.parts import between_days, by_name, named, one_of, viewer_is_staff, yuan
from exportgate_iot.tables.assets import allocation, package, series

_own_shop = given(lambda context: context.viewer.attributes.get("shop_id"), sa.BigInteger)

_is_own_allocation = (allocation.c.package_id == package.c.id) & (allocation.c.shop_id == _own_shop)

_cost_price = sa.case((viewer_is_staff, package.c.cost_price), else_=allocation.c.cost_price)
_in_days = sa.cast(package.c.duration_days, sa.Text) + "天"
_in_months = sa.cast(package.c.duration_months, sa.Text) + "个自然月"
_duration = sa.case((package.c.calendar_type == CalendarType.BY_DAY, _in_days), else_=_in_months)


def packages(source: Source) -> Scene:
    """Declare the scene.

    Only the allocations of the viewer's own shop are joined. So an agent sees the packages that
    are allocated to their shop, at that shop's cost price.
    """
    with_series = package.outerjoin(series, series.c.id == package.c.series_id)
    return Scene(
        "package",
        label="套餐",
        source=source,
        permission=view_permission("package"),
        rows=with_series.outerjoin(allocation, _is_own_allocation),
        where=package.c.deleted_at.is_(None),
        key=package.c.id,
        scope={"shop": allocation.c.shop_id},
        list_shows_all_fields=True,
        fields=[
            Text("package_code", "套餐编码", package.c.code, identifying=True),
            Text("package_name", "套餐名称", package.c.name),
            Text("series_name", "套餐系列", series.c.name),
            named("package_type", "套餐类型", package.c.type, PackageType),
            Integer("duration_months", "时长(月)", package.c.duration_months),
            Text("duration_description", "时长说明", _duration),
            named("calendar_type", "周期类型", package.c.calendar_type, CalendarType),
            Integer("duration_days", "时长(天)", package.c.duration_days),
            Decimal("real_data_mb", "真流量(MB)", package.c.real_data_mb),
            Decimal("virtual_data_mb", "虚流量(MB)", package.c.virtual_data_mb),
            Boolean(
                "virtual_data_enabled", "启用虚流量", package.c.virtual_data_enabled, yes=YES, no=NO
            ),
            Decimal("virtual_ratio", "虚流量比例", package.c.virtual_ratio, places=4),
            named("data_reset_cycle", "流量重置周期", package.c.data_reset_cycle, ResetCycle),
            named("expiry_base", "到期起算方式", package.c.expiry_base, ExpiryBase),
            yuan("cost_price", "成本价(元)", _cost_price),
            yuan("suggested_retail_price", "建议零售价(元)", package.c.suggested_retail_price),
            named(
                "price_config_status",
                "价格配置状态",
                package.c.price_config_status,
                PriceConfigStatus,
            ),
            named("status", "状态", package.c.status, PackageStatus),
            named("shelf_status", "上架状态", package.c.shelf_status, ShelfStatus),
            Boolean("is_gift", "赠送套餐", package.c.is_gift, yes=YES, no=NO),
            Text("creator_id", "创建人ID", package.c.creator_id),
            Text("updater_id", "更新人ID", package.c.updater_id),
            DateTime("created_at", "创建时间", package.c.created_at),
            DateTime("updated_at", "更新时间", package.c.updated_at),
            DateTime("deleted_at", "删除时间", package.c.deleted_at),
        ],
        filters={
            "ids": Ids(package.c.id, label="ID"),
            "package_code": Contains(package.c.code, label="套餐编码"),
            "package_name": Contains(package.c.name, label="套餐名称"),
            "series_id": by_name("套餐系列", package.c.series_id, series),
            "package_type": one_of("套餐类型", package.c.type, PackageType),
            "status": one_of("状态", package.c.status, PackageStatus),
            "shelf_status": one_of("上架状态", package.c.shelf_status, ShelfStatus),
            **between_days("created", "创建日期", package.c.created_at),
        },
    )
