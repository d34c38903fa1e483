"""The demo's cards and devices, with the packages that they hold."""

import random
from collections.abc import Iterator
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


@dataclass(frozen=True)
class _Holding:
    """A package that an asset holds."""

    id: int
    offer: Offer
    status: UsageStatus
    master_id: int | None = None


class Fleet:
    def __init__(self, rng: random.Random, now: datetime) -> None:
        self._rng = rng
        self._now = now
        self._end_of_today = datetime.combine(now.astimezone(ZONE).date(), time(23, 59, 59), ZONE)
        self._device_ids = count(1)
        self._usage_ids = count(1)

    def asset(
        self, card_ids: range, shop_id: int | None, expiring: bool
    ) -> tuple[Asset, list[Row]]:
        """Generate a single card, or a device with several cards, and its rows.

        An asset without a shop is in stock, and holds no package.
        """
        offer = self._rng.choice(MAINS)
        status = AssetStatus.ACTIVATED if shop_id else AssetStatus.IN_STOCK
        rows = [self._card(card_id, shop_id, status) for card_id in card_ids]
        holders = [(AssetType.CARD, card_id) for card_id in card_ids]
        if len(card_ids) > 1:
            device_id = next(self._device_ids)
            asset = Asset(AssetType.DEVICE, f"SAMPLE{device_id:08}", shop_id, card_ids, offer)
            rows += self._device(device_id, asset, status)
            holders.append((AssetType.DEVICE, device_id))
        else:
            asset = Asset(AssetType.CARD, _iccid(card_ids[0]), shop_id, card_ids, offer)
        if shop_id:
            for asset_type, asset_id in holders:
                rows += self._holdings(asset_type, asset_id, offer, expiring=expiring)
        return asset, rows

    def _days_ago(self, most: int) -> datetime:
        return self._now - timedelta(self._rng.random() * most)

    def _card(self, card_id: int, shop_id: int | None, status: AssetStatus) -> Row:
        created = self._days_ago(400) - timedelta(30)
        verified = bool(shop_id and card_id % 7)
        suspended = card_id % 23 == 0
        online = bool(shop_id) and not suspended
        carrier_id = self._rng.randint(1, len(CARRIERS))
        verified_at = None
        if verified:
            verified_at = created + timedelta(self._rng.random() * 20)
        return assets.card, {
            "id": card_id,
            "iccid": _iccid(card_id),
            "msisdn": f"14400{card_id:08}",
            "carrier_id": carrier_id,
            "shop_id": shop_id,
            "status": AssetStatus.SUSPENDED if suspended else status,
            "realname_status": int(verified),
            "first_realname_at": verified_at,
            "network_status": int(online),
            "created_at": created,
        }

    def _device(self, device_id: int, asset: Asset, status: AssetStatus) -> Iterator[Row]:
        kind = self._rng.randrange(len(_DEVICES))
        row = {
            "id": device_id,
            "model": f"SAMPLE-{kind + 1}00",
            "virtual_no": asset.identifier,
            "imei": f"00{device_id:013}",
            "name": f"示例·{_DEVICES[kind]}{device_id}",
            "shop_id": asset.shop_id,
            "series_id": kind % len(SERIES) + 1,
            "status": status,
            "total_usage_mb": round(self._rng.random() * 200_000, 2),
            "created_at": self._days_ago(400),
        }
        yield assets.device, row
        for slot, card_id in enumerate(asset.card_ids, 1):
            yield assets.device_card, {"device_id": device_id, "slot": slot, "card_id": card_id}
        balance = self._rng.randrange(20_000)
        yield trade.wallet, {"kind": WalletKind.DEVICE, "owner_id": device_id, "balance": balance}

    def _holdings(
        self, asset_type: AssetType, asset_id: int, offer: Offer, expiring: bool
    ) -> Iterator[Row]:
        """Yield the rows of the packages that an asset holds."""
        duration_days = offer.days or 30 * (offer.months or 1)
        days_left = self._rng.randrange(16 if expiring else duration_days)
        expires_at = self._end_of_today + timedelta(days_left)
        activated_at = expires_at - timedelta(duration_days)
        for priority, holding in enumerate(self._choose_holdings(offer, expiring), 1):
            package = holding.offer
            is_active = holding.status is UsageStatus.ACTIVE
            used = round(self._rng.random() * package.megabytes, 2) if is_active else 0
            row = {
                "id": holding.id,
                "asset_type": asset_type,
                "asset_id": asset_id,
                "master_usage_id": holding.master_id,
                "priority": priority,
                "package_id": package.id,
                "package_name": package.name,
                "data_limit_mb": package.megabytes,
                **package.duration,
                "status": holding.status,
                "activated_at": activated_at if is_active else None,
                "expires_at": expires_at if is_active else None,
                "data_usage_mb": used,
            }
            yield assets.usage, row

    def _choose_holdings(self, offer: Offer, expiring: bool) -> list[_Holding]:
        """Choose a main package and, for some assets, a queued package or an add-on."""
        main = _Holding(next(self._usage_ids), offer, UsageStatus.ACTIVE)
        if expiring:
            # A queued package would delay the final expiry.
            return [main]
        draw = self._rng.random()
        if draw < 0.3:
            queued = _Holding(next(self._usage_ids), self._rng.choice(MAINS), UsageStatus.QUEUED)
            return [main, queued]
        if draw < 0.35:
            addon = _Holding(next(self._usage_ids), ADDON, UsageStatus.ACTIVE, master_id=main.id)
            return [main, addon]
        return [main]


def _iccid(card_id: int) -> str:
    return f"89860000{card_id * 7919 % 10**12:012}"
