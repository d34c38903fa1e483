"""The demo's carriers and packages."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from exportgate_iot.constants import (
    CalendarType,
    ExpiryBase,
    PackageStatus,
    PackageType,
    PriceConfigStatus,
    ResetCycle,
    ShelfStatus,
)
from exportgate_iot.demo.people import ACCOUNT_IDS, SHOPS, Row
from exportgate_iot.tables import assets

CARRIERS = ["中国移动", "中国联通", "中国电信", "中国广电"]
SERIES = ["示例·车联网系列", "示例·随身路由系列", "示例·智能表计系列"]


@dataclass(frozen=True)
class Offer:
    id: int
    name: str
    megabytes: int
    cost: int
    months: int | None = None
    days: int | None = None

    @property
    def price(self) -> int:
        return self.cost * 8 // 5

    def cost_for(self, shop_id: int) -> int:
        """What the shop pays for the package. Each shop has a different markup."""
        return self.cost * (110 + shop_id * 2) // 100

    @property
    def duration(self) -> dict[str, Any]:
        calendar = CalendarType.BY_DAY if self.days else CalendarType.NATURAL_MONTH
        return {
            "calendar_type": calendar,
            "duration_months": self.months,
            "duration_days": self.days,
        }


MAINS = [
    Offer(1, "示例·月享100MB", 100, 150, months=1),
    Offer(2, "示例·月享1GB", 1024, 500, months=1),
    Offer(3, "示例·季度10GB", 10_240, 2_400, months=3),
    Offer(4, "示例·畅联30天30GB", 30_720, 1_800, days=30),
    Offer(5, "示例·畅联90天100GB", 102_400, 5_600, days=90),
    Offer(6, "示例·年度120GB", 122_880, 12_000, months=12),
    Offer(7, "示例·表计365天1GB", 1024, 900, days=365),
]
ADDON = Offer(8, "示例·加油包5GB", 5_120, 600, days=30)


def catalogue_rows(now: datetime) -> Iterator[Row]:
    for name in CARRIERS:
        yield assets.carrier, {"name": name}
    for name in SERIES:
        yield assets.series, {"name": name}
    for offer in [*MAINS, ADDON]:
        yield _package(offer, now)
        for shop_id in range(1, len(SHOPS) + 1):
            # Each shop lacks a quarter of the packages.
            if (shop_id + offer.id) % 4:
                cost = offer.cost_for(shop_id)
                row = {"shop_id": shop_id, "package_id": offer.id, "cost_price": cost}
                yield assets.allocation, row


def _package(offer: Offer, now: datetime) -> Row:
    virtual = offer.id % 3 == 0
    return assets.package, {
        "id": offer.id,
        "code": f"SAMPLE-PKG-{offer.id:03}",
        "name": offer.name,
        "series_id": offer.id % len(SERIES) + 1,
        "type": PackageType.ADDON if offer is ADDON else PackageType.MAIN,
        **offer.duration,
        "real_data_mb": offer.megabytes,
        "virtual_data_mb": offer.megabytes * 0.8 if virtual else None,
        "virtual_data_enabled": virtual,
        "virtual_ratio": 1.25 if virtual else None,
        "data_reset_cycle": ResetCycle.MONTHLY if offer.months else ResetCycle.NEVER,
        "expiry_base": ExpiryBase.ACTIVATION,
        "cost_price": offer.cost,
        "suggested_retail_price": offer.price,
        "price_config_status": PriceConfigStatus.SET,
        "status": PackageStatus.ENABLED,
        "shelf_status": ShelfStatus.OFF if offer.id == 1 else ShelfStatus.ON,
        "creator_id": ACCOUNT_IDS["admin"],
        "updater_id": ACCOUNT_IDS["ops"],
        "created_at": now - timedelta(days=500 - offer.id),
        "updated_at": now - timedelta(days=offer.id * 9),
    }
