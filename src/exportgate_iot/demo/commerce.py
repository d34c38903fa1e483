"""The demo's orders, wallet transactions, refunds, exchanges and recharges."""

import random
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count

from exportgate_iot.constants import (
    ApprovalStatus,
    Business,
    ExchangeStatus,
    ExchangeType,
    PaymentMethod,
    PaymentStatus,
    ProcessingStatus,
    RechargeStatus,
    RechargeType,
    RefundStatus,
    TransactionStatus,
    TransactionType,
    WalletKind,
)
from exportgate_iot.demo.fleet import Asset
from exportgate_iot.demo.paperwork import Paperwork
from exportgate_iot.demo.people import ACCOUNT_IDS, Row
from exportgate_iot.tables import trade

_OPS = ACCOUNT_IDS["ops"]
_SHOP_WALLETS_FROM = 10**9  # Above every device wallet's id.
_OUTCOMES = [
    ApprovalStatus.APPROVED,
    ApprovalStatus.PENDING,
    ApprovalStatus.APPROVED,
    ApprovalStatus.REJECTED,
]
_REFUND_STATUS = {
    ApprovalStatus.APPROVED: RefundStatus.COMPLETED,
    ApprovalStatus.REJECTED: RefundStatus.REJECTED,
}
_RECHARGE_STATUS = {
    ApprovalStatus.APPROVED: RechargeStatus.COMPLETED,
    ApprovalStatus.REJECTED: RechargeStatus.REJECTED,
}
_REASONS = ["示例：重复购买", "示例：当地信号差", "示例：套餐选错"]


class Commerce:
    """Generates sales and the records that follow from them.

    Call `sale` in time order, so that each transaction starts from its wallet's previous balance.
    """

    def __init__(self, rng: random.Random, paperwork: Paperwork) -> None:
        self._rng = rng
        self._paperwork = paperwork
        self._ids: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._sales: dict[int, int] = defaultdict(int)
        self._balances: dict[int, int] = defaultdict(int)

    def sale(self, asset: Asset, shop_id: int, at: datetime) -> Iterator[Row]:
        """Yield the rows of one sale.

        A shop's first sale also has a recharge, a refund and an exchange. So even a tiny demo has
        rows in every scene.
        """
        earlier_sales = self._sales[shop_id]
        self._sales[shop_id] += 1
        if earlier_sales % 15 == 0:
            yield from self._recharge(shop_id, at)
        order_id = next(self._ids["order"])
        method = PaymentMethod.WALLET
        if earlier_sales % 3 == 2:
            method = self._rng.choice([PaymentMethod.WECHAT, PaymentMethod.ALIPAY])
        yield from _order_rows(order_id, asset, shop_id=shop_id, method=method, at=at)
        if method is PaymentMethod.WALLET:
            yield self._transaction(
                shop_id,
                kind=TransactionType.DEDUCTION,
                amount=-asset.offer.price,
                business=Business.ORDER,
                record_id=order_id,
                at=at,
                asset=asset,
            )
        if earlier_sales % 12 == 0:
            yield from self._refund(asset, shop_id, order_id, at)
        if earlier_sales % 20 == 0:
            yield self._exchange(asset, at)

    def wallets(self) -> Iterator[Row]:
        for shop_id, balance in self._balances.items():
            row = {
                "id": _SHOP_WALLETS_FROM + shop_id,
                "kind": WalletKind.MAIN,
                "owner_id": shop_id,
                "balance": balance,
            }
            yield trade.wallet, row

    def _transaction(
        self,
        shop_id: int,
        *,
        kind: str,
        amount: int,
        business: Business,
        record_id: int,
        at: datetime,
        asset: Asset | None = None,
    ) -> Row:
        self._balances[shop_id] += amount
        return trade.transaction, {
            "wallet_id": _SHOP_WALLETS_FROM + shop_id,
            "type": kind,
            "amount": amount,
            "status": TransactionStatus.SUCCEEDED,
            "balance_before": self._balances[shop_id] - amount,
            "balance_after": self._balances[shop_id],
            "reference_type": business,
            "reference_id": record_id,
            "asset_type": asset and asset.type,
            "asset_identifier": asset and asset.identifier,
            "payment_method": PaymentMethod.WALLET if asset else None,
            "operator_id": _OPS,
            "created_at": at,
        }

    def _recharge(self, shop_id: int, at: datetime) -> Iterator[Row]:
        recharge_id = next(self._ids["recharge"])
        amount = self._rng.choice([100_000, 200_000])
        before = self._balances[shop_id]
        offline = recharge_id % 2 == 0
        outcome = ApprovalStatus.APPROVED
        # A recharge may stay pending or be rejected only if the wallet does not need the money.
        if before > amount:
            offline = True
            outcome = self._rng.choice(_OUTCOMES)
        approved = outcome is ApprovalStatus.APPROVED
        rejected = outcome is ApprovalStatus.REJECTED
        row = {
            "id": recharge_id,
            "recharge_no": f"RCG{at:%Y%m%d}{recharge_id:08}",
            "shop_id": shop_id,
            "type": RechargeType.OFFLINE if offline else RechargeType.ONLINE,
            "amount": amount,
            "status": _RECHARGE_STATUS.get(outcome, RechargeStatus.IN_REVIEW),
            "payment_method": PaymentMethod.OFFLINE if offline else PaymentMethod.WECHAT,
            "payment_channel": "sample-channel",
            "operation_remark": "示例：对公转账" if offline else None,
            "reject_reason": "示例：未查到对应款项" if rejected else None,
            "submitter_id": _OPS,
            "created_at": at,
            "actual_amount": amount if approved else None,
            "balance_before": before if approved else None,
            "balance_after": before + amount if approved else None,
            "paid_at": at if approved else None,
            "completed_at": at if approved else None,
        }
        yield trade.recharge, row
        if offline:
            submitted_at = at - timedelta(hours=2)
            yield from self._paperwork.rows(Business.RECHARGE, recharge_id, outcome, submitted_at)
        if approved:
            yield self._transaction(
                shop_id,
                kind=TransactionType.RECHARGE,
                amount=amount,
                business=Business.RECHARGE,
                record_id=recharge_id,
                at=at,
            )

    def _refund(self, asset: Asset, shop_id: int, order_id: int, at: datetime) -> Iterator[Row]:
        refund_id = next(self._ids["refund"])
        outcome = self._rng.choice(_OUTCOMES)
        amount = asset.offer.price // 2
        done = outcome is ApprovalStatus.APPROVED
        processing_status = ProcessingStatus.SUCCEEDED if done else ProcessingStatus.WAITING
        row = {
            "id": refund_id,
            "refund_no": f"RFD{at:%Y%m%d}{refund_id:08}",
            "shop_id": shop_id,
            "order_id": order_id,
            "requested_amount": amount,
            "actual_amount": amount if done else None,
            "status": _REFUND_STATUS.get(outcome, RefundStatus.IN_REVIEW),
            "processing_status": processing_status,
            "reason": self._rng.choice(_REASONS),
            "submitter_id": _OPS,
            "applied_at": at,
            "completed_at": at + timedelta(hours=3) if done else None,
        }
        yield trade.refund, row
        yield from self._paperwork.rows(Business.REFUND, refund_id, outcome, at)
        if done:
            yield self._transaction(
                shop_id,
                kind=TransactionType.REFUND,
                amount=amount,
                business=Business.REFUND,
                record_id=refund_id,
                at=at,
                asset=asset,
            )

    def _exchange(self, asset: Asset, at: datetime) -> Row:
        number = next(self._ids["exchange"])
        status = self._rng.choice(list(ExchangeStatus))
        sent = status in (ExchangeStatus.SHIPPED, ExchangeStatus.COMPLETED)
        return trade.exchange, {
            "exchange_no": f"EXC{at:%Y%m%d}{number:08}",
            "shop_id": asset.shop_id,
            "type": ExchangeType.SHIPPED,
            "reason": "示例：硬件故障",
            "problem_description": "示例：无法注册网络，\n重启后依旧",
            "old_asset_type": asset.type,
            "old_asset_identifier": asset.identifier,
            "new_asset_identifier": f"SAMPLE-NEW-{number}" if sent else None,
            "receiver_name": f"示例收货人{number}",
            "receiver_phone": f"100{number:08}",
            "receiver_address": f"示例省示例市示例路{number}号",
            "express_company": "示例快递" if sent else None,
            "tracking_no": f"SAMPLE{number:010}" if sent else None,
            "status": status,
            "submitter_id": _OPS,
            "created_at": at,
        }


def _order_rows(
    order_id: int, asset: Asset, shop_id: int, method: PaymentMethod, at: datetime
) -> Iterator[Row]:
    offer = asset.offer
    trade_no = None if method is PaymentMethod.WALLET else f"SAMPLE{order_id:018}"
    row = {
        "id": order_id,
        "order_no": f"ORD{at:%Y%m%d}{order_id:08}",
        "shop_id": shop_id,
        "asset_type": asset.type,
        "asset_identifier": asset.identifier,
        "total_amount": offer.price,
        "seller_cost_price": offer.cost_for(shop_id),
        "actual_paid_amount": offer.price,
        "payment_status": PaymentStatus.PAID,
        "payment_method": method,
        "third_party_trade_no": trade_no,
        "created_at": at,
    }
    yield trade.order, row
    row = {
        "order_id": order_id,
        "package_id": offer.id,
        "package_name": offer.name,
        "quantity": 1,
    }
    yield trade.order_item, row
    for slot, card_id in enumerate(asset.card_ids, 1):
        yield trade.order_card, {"order_id": order_id, "slot": slot, "card_id": card_id}
