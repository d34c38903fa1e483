"""The demo's cards and devices, with the packages that they hold."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import count

from exportgate_iot.constants import ZONE, AssetStatus, AssetType, UsageStatus, WalletKind
from exportgate_iot.demo.catalogue import ADDON, CARRIERS, MAINS, SERIES, Offer
from exportgate_iot.demo.people import Row
from exportgate_iot.tables import assets, trade

_DEVICES = ["车载定位器", "随身路由", "智能水表", "安防摄像头", "共享充电柜"]


@dataclass(frozen=True)
class Asset:
    type: AssetType
    identifier: str
    shop_id: int | None
    card_ids: range
    offer: Offer


class Fleet:
    def __init__(self, chance: random.Random, now: datetime) -> None:
        self._chance = chance
        self._now = now
        self._end_of_today = datetime.combine(now.astimezone(ZONE).date(), time(23, 59, 59), ZONE)
        self._device_ids, self._usage_ids = count(1), count(1)

    def asset(
        self, card_ids: range, shop_id: int | None, expiring: bool
    ) -> tuple[Asset, list[Row]]:
        """A card on its own, or a device with several. Stock, which has no shop, holds no package."""
        offer, status = (
            self._chance.choice(MAINS),
            AssetStatus.ACTIVATED if shop_id else AssetStatus.IN_STOCK,
        )
        rows = [self._card(card_id, shop_id, status) for card_id in card_ids]
        holders = [(AssetType.CARD, card_id) for card_id in card_ids]
        asset = Asset(AssetType.CARD, rows[0][1]["iccid"], shop_id, card_ids, offer)
        if len(card_ids) > 1:
            device_id = next(self._device_ids)
            asset = Asset(AssetType.DEVICE, f"SAMPLE{device_id:08}", shop_id, card_ids, offer)
            rows += self._device(device_id, asset, status)
            holders.append((AssetType.DEVICE, device_id))
        for holder in holders if shop_id else ():
            rows += self._holdings(*holder, offer, expiring)
        return asset, rows

    def _days_ago(self, most: int) -> datetime:
        return self._now - timedelta(self._chance.random() * most)

    def _card(self, card_id: int, shop_id: int | None, status: AssetStatus) -> Row:
        created, verified = self._days_ago(400) - timedelta(30), bool(shop_id and card_id % 7)
        return assets.card, {
            "id": card_id,
            "iccid": f"89860000{card_id * 7919 % 10**12:012}",
            "msisdn": f"14400{card_id:08}",
            "carrier_id": self._chance.randint(1, len(CARRIERS)),
            "shop_id": shop_id,
            "status": status if card_id % 23 else AssetStatus.SUSPENDED,
            "realname_status": int(verified),
            "first_realname_at": created + timedelta(self._chance.random() * 20)
            if verified
            else None,
            "network_status": int(bool(shop_id and card_id % 23)),
            "created_at": created,
        }

    def _device(self, device_id: int, asset: Asset, status: AssetStatus) -> Iterator[Row]:
        kind = self._chance.randrange(len(_DEVICES))
        named = {
            "virtual_no": asset.identifier,
            "imei": f"00{device_id:013}",
            "name": f"示例·{_DEVICES[kind]}{device_id}",
        }
        placed = {"shop_id": asset.shop_id, "series_id": kind % len(SERIES) + 1, "status": status}
        used = {
            "total_usage_mb": round(self._chance.random() * 200_000, 2),
            "created_at": self._days_ago(400),
        }
        yield (
            assets.device,
            {"id": device_id, "model": f"SAMPLE-{kind + 1}00", **named, **placed, **used},
        )
        for slot, card_id in enumerate(asset.card_ids, 1):
            yield assets.device_card, {"device_id": device_id, "slot": slot, "card_id": card_id}
        yield (
            trade.wallet,
            {
                "kind": WalletKind.DEVICE,
                "owner_id": device_id,
                "balance": self._chance.randrange(20_000),
            },
        )

    def _holdings(
        self, asset_type: AssetType, asset_id: int, offer: Offer, expiring: bool
    ) -> Iterator[Row]:
        length = offer.days or 30 * (offer.months or 1)
        expires_at = self._end_of_today + timedelta(
            self._chance.randrange(16 if expiring else length)
        )
        running = {
            "status": UsageStatus.ACTIVE,
            "activated_at": expires_at - timedelta(length),
            "expires_at": expires_at,
        }
        queued = {"status": UsageStatus.QUEUED, "activated_at": None, "expires_at": None}
        main_id, extra = next(self._usage_ids), 1 if expiring else self._chance.random()
        held: list[tuple[int, Offer, Mapping[str, object], int | None]] = [
            (main_id, offer, running, None)
        ]
        if extra < 0.3:
            held.append((next(self._usage_ids), self._chance.choice(MAINS), queued, None))
        elif extra < 0.35:
            held.append((next(self._usage_ids), ADDON, running, main_id))
        for priority, (usage_id, package, state, master_id) in enumerate(held, 1):
            used = round(self._chance.random() * package.megabytes, 2) if state is running else 0
            whose = {
                "asset_type": asset_type,
                "asset_id": asset_id,
                "master_usage_id": master_id,
                "priority": priority,
            }
            what = {
                "package_id": package.id,
                "package_name": package.name,
                "data_limit_mb": package.megabytes,
            }
            yield (
                assets.usage,
                {
                    "id": usage_id,
                    **whose,
                    **what,
                    **package.duration,
                    **state,
                    "data_usage_mb": used,
                },
            )
