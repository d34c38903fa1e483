"""A small platform, written out row by row. All of it is made up.

The clock shows 2026-03-01 12:00 in Shanghai. Shop 1 has the child 2 and the deleted child 4. Shop 3
is unrelated. In most tables, row n belongs to shop n, and row 5 to no shop.
"""

import io
from datetime import datetime
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from argon2 import PasswordHasher

from exportgate_iot.tables import approvals, assets, people, trade
from tests.support.host import PASSWORD

BASE_URL = "https://admin.example.com"
SCENES = [
    "device",
    "iot_card",
    "order",
    "agent_wallet_transaction",
    "package",
    "refund",
    "exchange",
    "agent_recharge",
    "expiring_asset",
]
STAFF_ROLE, AGENT_ROLE, SPARE_ROLE = 1, 2, 3
LOGINS = ["admin", "ops", "agent", "subagent", "other_agent", "enterprise"]

_CHEAP_HASH = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo("Asia/Shanghai"))


_USUAL = {
    "password_hash": _CHEAP_HASH,
    "asset_type": "card",
    "old_asset_type": "card",
    "calendar_type": "by_day",
    "state": "ready",
}


class World:
    def __init__(self, platform, store):
        self.database = platform.database
        self.store = store
        self._made = 0

    def add(self, table, **values):
        """Insert a row. Required columns that the test leaves out get arbitrary values."""
        self._made += 1
        for column in table.c:
            if (
                column.name in values
                or column.nullable
                or column.primary_key
                or column.server_default
            ):
                continue
            if column.name in _USUAL:
                values[column.name] = _USUAL[column.name]
            elif isinstance(column.type, sa.TypeDecorator):
                values[column.name] = at("2026-01-01 08:00")
            else:
                values[column.name] = (
                    f"{column.name}-{self._made}" if isinstance(column.type, sa.Text) else 1
                )
        with self.database.writing() as connection:
            return connection.execute(table.insert(), values).inserted_primary_key[0]

    def change(self, table, id_, **values):
        with self.database.writing() as connection:
            assert connection.execute(table.update().filter_by(id=id_).values(values)).rowcount == 1

    def rows(self, table, **equal):
        with self.database.reading() as connection:
            return connection.execute(
                table.select().filter_by(**equal).order_by(*table.primary_key)
            ).all()

    def hold(self, asset_id, expires=None, **values):
        """Give an asset a main package: active if it has an expiry, queued if not."""
        state = {"status": 1, "expires_at": at(expires)} if expires else {"status": 0}
        return self.add(assets.usage, asset_id=asset_id, **state | values)

    def attach(self, ref, name, content, **values):
        key = self.store.put(io.BytesIO(content))
        usual = {"biz_type": "refund", "biz_id": 1, "kind": "voucher"}
        self.add(approvals.attachment, ref=ref, file_name=name, file_key=key, **usual | values)

    def populate(self):
        self._people()
        for number, shop_id in [(2, 2), (3, 3), (4, 4), (5, None)]:
            self._plain_rows(number, shop_id)
        self._assets_of_shop_1()
        self._trade_of_shop_1()
        self._approvals_of_shop_1()

    def _people(self):
        for id_, name, parent in [
            (1, "总店", None),
            (2, "分店", 1),
            (3, "别家", None),
            (4, "已关", 1),
        ]:
            self.add(
                people.shop,
                id=id_,
                name=name,
                parent_id=parent,
                deleted_at=at("2026-01-01") if id_ == 4 else None,
            )
            self.add(people.shop_role, shop_id=id_, role_id=AGENT_ROLE)
        for role in (STAFF_ROLE, AGENT_ROLE, SPARE_ROLE):
            self.add(people.role, id=role)
            for permission in [*(f"{scene}:view" for scene in SCENES), "refund:voucher"]:
                self.add(people.role_permission, role_id=role, permission=permission)
        kinds = [(1, None), (2, None), (3, 1), (3, 2), (3, 3), (4, None)]
        for id_, (login, (kind, shop_id)) in enumerate(zip(LOGINS, kinds, strict=True), 1):
            self.add(
                people.account,
                id=id_,
                username=login,
                real_name=f"示例{login}",
                kind=kind,
                shop_id=shop_id,
            )
        self.add(people.account_role, id=101, account_id=2, role_id=STAFF_ROLE)
        self.add(people.account_role, id=102, account_id=6, role_id=STAFF_ROLE)

    def _plain_rows(self, n, shop_id):
        self.add(assets.card, id=n, shop_id=shop_id, iccid=f"card-{n}")
        self.add(assets.device, id=n, shop_id=shop_id, virtual_no=f"device-{n}")
        self.hold(n, f"2026-03-1{n} 12:00")
        self.add(assets.package, id=n, code=f"package-{n}", cost_price=100)
        self.add(trade.order, id=n, shop_id=shop_id, order_no=f"order-{n}")
        self.add(trade.refund, id=n, shop_id=shop_id, refund_no=f"refund-{n}", order_id=n)
        self.add(trade.exchange, id=n, shop_id=shop_id, exchange_no=f"exchange-{n}")
        if shop_id:
            self.add(assets.allocation, shop_id=shop_id, package_id=n, cost_price=100 + n)
            self.add(trade.wallet, id=n, kind="main", owner_id=shop_id)
            self.add(trade.transaction, id=n, wallet_id=n)
            self.add(
                trade.recharge, id=n, shop_id=shop_id, recharge_no=f"recharge-{n}", type="online"
            )

    def _assets_of_shop_1(self):
        self.add(assets.carrier, id=1, name="中国移动")
        self.add(assets.series, id=1, name="车联网")
        self.add(
            assets.card,
            id=1,
            shop_id=1,
            iccid="89860000000000000001",
            msisdn="1440000000001",
            carrier_id=1,
            status=3,
            realname_status=1,
            first_realname_at=at("2026-02-01 00:30"),
            network_status=0,
        )
        self.hold(
            1, "2026-03-03 23:59:59", package_name="月享1GB", data_limit_mb=1024, data_usage_mb=24.5
        )
        self.add(
            assets.device,
            id=1,
            shop_id=1,
            virtual_no="device-1",
            imei="001234567890123",
            name="定位器",
            model="G1",
            series_id=1,
            total_usage_mb=2048.25,
        )
        self.hold(
            1,
            "2026-12-31 23:59:59",
            asset_type="device",
            package_name="年包",
            activated_at=at("2026-01-01 09:00"),
        )
        self.add(assets.device_card, device_id=1, slot=2, card_id=1)
        self.add(trade.wallet, id=11, kind="device", owner_id=1, balance=-5)
        self.add(
            assets.package,
            id=1,
            code="package-1",
            name="改名后的套餐",
            series_id=1,
            type="formal",
            calendar_type="natural_month",
            duration_months=3,
            real_data_mb=1024,
            virtual_data_mb=819.2,
            virtual_data_enabled=True,
            virtual_ratio=1.25,
            data_reset_cycle="monthly",
            expiry_base="from_activation",
            cost_price=500,
            suggested_retail_price=990,
            price_config_status=1,
            status=0,
            shelf_status=2,
            creator_id=1,
            updater_id=2,
            updated_at=at("2026-02-02 10:00"),
        )
        self.add(assets.allocation, shop_id=1, package_id=1, cost_price=650)

    def _trade_of_shop_1(self):
        self.add(
            trade.order,
            id=1,
            shop_id=1,
            order_no="order-1",
            asset_type="device",
            asset_identifier="device-1",
            total_amount=3000,
            seller_cost_price=1950,
            actual_paid_amount=2900,
            payment_status=2,
            payment_method="wechat",
            third_party_trade_no="4200000000000000000001",
        )
        self.add(trade.order_item, order_id=1, package_name="季包", quantity=2)
        self.add(trade.order_item, order_id=1, package_name="加油包", quantity=1)
        self.add(trade.order_card, order_id=1, slot=1, card_id=1)
        self.add(trade.wallet, id=1, kind="main", owner_id=1)
        self.add(trade.wallet, id=12, kind="commission", owner_id=1)
        self.add(trade.transaction, id=12, wallet_id=12)
        self.add(
            trade.transaction,
            id=1,
            wallet_id=1,
            type="deduct",
            amount=-2900,
            status=1,
            balance_before=10000,
            balance_after=7100,
            reference_type="order",
            reference_id=1,
            asset_type="device",
            asset_identifier="device-1",
            payment_method="wallet",
            operator_id=3,
            metadata={"package_name": "旧名"},
        )
        self.add(
            trade.refund,
            id=1,
            shop_id=1,
            refund_no="refund-1",
            order_id=1,
            requested_amount=1000,
            actual_amount=900,
            status=4,
            processing_status=2,
            reason="=重复购买",
            remark="加急",
            submitter_id=3,
            completed_at=at("2026-01-03 08:00"),
        )
        self.add(
            trade.exchange,
            id=1,
            shop_id=1,
            exchange_no="exchange-1",
            type="shipping",
            reason="故障",
            problem_description="无信号\n已重启",
            old_asset_identifier="old",
            new_asset_identifier="new",
            receiver_name="示例收货人",
            receiver_phone="010-00000000",
            receiver_address="示例路1号",
            express_company="示例快递",
            tracking_no="000123",
            status=3,
            submitter_id=2,
        )
        self.add(
            trade.recharge,
            id=1,
            shop_id=1,
            recharge_no="recharge-1",
            type="offline",
            amount=100000,
            actual_amount=99900,
            balance_before=1,
            balance_after=99901,
            status=3,
            payment_method="offline",
            payment_channel="hidden-channel",
            operation_remark="对公",
            reject_reason="曾驳回",
            remark="备注",
            submitter_id=2,
            paid_at=at("2026-01-02 08:00"),
            completed_at=at("2026-01-03 08:00"),
        )

    def _approvals_of_shop_1(self):
        approval, step = approvals.approval, approvals.approval_step
        usual = {
            "biz_type": "refund",
            "biz_id": 1,
            "source": "wecom",
            "synced_at": at("2026-03-01 11:00"),
        }
        self.add(approval, id=102, **usual, status=3, submitted_at=at("2025-12-01"))
        self.add(step, approval_id=102, comment="上一次的意见")
        self.add(approval, id=101, **usual, status=1, current_node_name="第2级审批")
        self.add(
            step,
            approval_id=101,
            acted_at=at("2026-01-02 09:30"),
            node_name="第1级审批",
            approver_name="内部审批人",
            decision=2,
            comment="内部\n意见",
            attachment_count=1,
        )
        self.add(
            approval,
            id=103,
            biz_type="agent_recharge",
            biz_id=1,
            source="legacy",
            status=2,
            current_node_name="旧",
        )
        self.add(
            step,
            approval_id=103,
            acted_at=at("2026-01-02 10:00"),
            node_name="财务",
            approver_name="内部审批人",
            decision=2,
        )
        self.attach("voucher1", "转账截图.png", b"a picture")
        self.attach("voucher2", None, b"a document")
        self.attach("internal", "内部核查.pdf", b"internal", kind="approval", approval_id=101)
        self.attach("paid", "回单.pdf", b"a receipt", biz_type="agent_recharge")
