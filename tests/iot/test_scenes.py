"""The nine scenes: their columns, their rows for each kind of account, and their own rules."""

import re
from datetime import date, datetime

import pytest

from exportgate_iot.tables import approvals, assets, trade
from tests.iot.expected import FIRST_ROWS, LISTS, cells
from tests.iot.world import SCENES, STAFF_ROLE, at
from tests.support.files import everything_in, read
from tests.support.site import ok, refused


def listed(user, scene, **filters):
    """Every item, through pages of two."""
    items, cursor = [], ""
    while cursor is not None:
        page = ok(user.get(LISTS[scene], limit=2, cursor=cursor, **filters))
        items, cursor = items + page["items"], page["next"]
    assert page["total"] == len(items)
    return items


@pytest.mark.lengthy
def test_the_catalogue_has_exactly_the_required_keys_in_order_with_chinese_labels(site):
    scenes = ok(site.admin.get(f"/roles/{STAFF_ROLE}/export-fields"))["scenes"]
    assert [(scene["scene"], [field["key"] for field in scene["fields"]]) for scene in scenes] == [
        (scene, list(row)) for scene, row in FIRST_ROWS.items()
    ]
    labels = {field["label"] for scene in scenes for field in scene["fields"]}
    assert {label for label in labels if not re.search("[一-鿿]", label)} == {"ICCID", "IMEI"}
    assert all(scene["field_keys"] == [] for scene in scenes)


def test_every_cell_of_every_scene_is_right_and_the_same_in_both_formats(site):
    def agrees(cell, text):
        if isinstance(cell, float):
            return cell == float(text)
        return cell == datetime.fromisoformat(text) if isinstance(cell, date) else cell == text

    for scene in SCENES:
        csv, xlsx = site.admin.export(scene), site.admin.export(scene, "xlsx")
        assert csv[1] == cells(scene), scene
        for row, texts in zip(xlsx, csv, strict=True):
            assert all(agrees(*pair) for pair in zip(row, texts, strict=True)), (row, texts)


@pytest.mark.slow
def test_one_field_or_scattered_fields_stay_under_their_own_headers(site):
    ops = site.log_in("ops")
    for scene, row in FIRST_ROWS.items():
        keys, all_headers = list(row), site.admin.export(scene)[0]
        owners = [key for key in keys for _ in cells(scene, [key])]
        for granted in [
            keys[-1:],
            keys[::3],
            *([["bound_cards"], keys[5:8]] if "bound_cards" in row else []),
        ]:
            site.admin.grant(STAFF_ROLE, scene, granted[::-1])
            headers = [
                header
                for header, owner in zip(all_headers, owners, strict=True)
                if owner in granted
            ]
            assert ops.export(scene)[:2] == [headers, cells(scene, granted)], (scene, granted)
    assert site.admin.export("order")[0][-2:] == ["卡1-接入号", "卡1-ICCID"]


@pytest.mark.slow
def test_each_account_exports_exactly_the_rows_of_its_list(start):
    site = start(shard_rows=2)
    site.grant_everything()
    for login, shops in [
        ("ops", "12345"),
        ("agent", "12"),
        ("subagent", "2"),
        ("other_agent", "3"),
    ]:
        user = site.log_in(login)
        for scene in SCENES:
            expected = (
                shops[:4] if scene in ("agent_wallet_transaction", "agent_recharge") else shops
            )
            if scene == "package" and login == "agent":
                expected = "1"
            items = listed(user, scene)
            assert "".join(item["id"][-1] for item in items) == expected, (login, scene)
            task = user.submit(scene)
            exported = [
                [cell for cell in row if cell] for row in read(user.download(task), "csv")[1:]
            ]
            assert task["row_count"] == user.task(task)["row_count"] == len(expected)
            assert exported == [as_exported(item) for item in items], (login, scene)


def as_exported(item):
    """An item's cells without the blanks.

    A page and a file may differ in their number of empty slots.
    """
    values = [value for key, value in item.items() if key != "id"]
    flat = [
        cell
        for value in values
        for cell in (
            [c for slot in value for c in slot.values()] if isinstance(value, list) else [value]
        )
    ]
    return [cell for cell in flat if cell]


@pytest.mark.slow
def test_a_shop_filter_narrows_and_never_widens(site):
    site.grant_everything()
    agent = site.log_in("agent")
    for scene in set(SCENES) - {"package"}:
        for shop_id, count in [(2, 1), (3, 0), (4, 0)]:
            assert (
                len(agent.column(scene, {"shop_id": shop_id}))
                == len(listed(agent, scene, shop_id=shop_id))
                == count
            )
    refused(agent.get("/orders", shop=3), 422, "unknown_filter")


@pytest.mark.slow
def test_every_filter_finds_its_row_in_the_list_and_the_export(site):
    day = {"created_from": "2026/1/1", "created_to": "2026/1/1"}
    matching = {
        "device": {
            "virtual_no": "ce-1",
            "imei": "00123",
            "device_name": "定位",
            "series_id": 1,
            "status": "在库",
            **day,
        },
        "iot_card": {
            "iccid": "8986",
            "iccids": cells("iot_card")[0],
            "msisdn": "144",
            "device_virtual_no": "-1",
        }
        | {
            "carrier_id": 1,
            "status": 3,
            "realname_status": 1,
            "network_status": 0,
            "final_expiry_within_days": 30,
            **day,
        },
        "order": {
            "order_no": "-1",
            "asset_type": "device",
            "asset_identifier": "device",
            "payment_status": 2,
        }
        | {"payment_method": "wechat", **day},
        "agent_wallet_transaction": {
            "transaction_type": "deduct",
            "status": 1,
            "asset_identifier": "device",
        }
        | {"business_order_no": "order-1", **day},
        "package": {
            "package_code": "-1",
            "package_name": "改名",
            "series_id": 1,
            "package_type": "formal",
            "status": 0,
        }
        | {"shelf_status": 2, **day},
        "refund": {
            "refund_no": "-1",
            "payment_order_no": "-1",
            "asset_identifier": "device",
            "status": 4,
        }
        | {
            "processing_status": 2,
            "approval_source": "wecom",
            "approval_status": 1,
            "submitter_name": "agent",
        }
        | {"applied_from": "2026-01-01", "applied_to": "2026-01-01"},
        "exchange": {
            "exchange_no": "-1",
            "exchange_type": "shipping",
            "old_asset_identifier": "old",
            "status": 3,
        }
        | {"new_asset_identifier": "new", **day},
        "agent_recharge": {
            "recharge_no": "-1",
            "recharge_type": "offline",
            "status": 3,
            "payment_method": "offline",
        }
        | {"approval_source": "legacy", "approval_status": 2, **day},
        "expiring_asset": {
            "ids": "card:1",
            "asset_type": "card",
            "asset_identifier": "8986",
            "package_name": "月享",
        }
        | {"expiry_level": "紧急", "expires_from": "2026-03-03", "expires_to": "2026-03-03"},
    }
    for described in ok(site.admin.get("/export-scenes"))["items"]:
        scene = described["scene"]
        filters = {"ids": "1"} | ({} if scene == "package" else {"shop_id": 1}) | matching[scene]
        assert set(filters) == {declared["name"] for declared in described["filters"]}
        assert site.admin.export(scene, filters=filters)[1:] == [cells(scene)]
        assert [item["id"][-1] for item in listed(site.admin, scene, **filters)] == ["1"]


@pytest.mark.slow
def test_agents_get_the_conclusion_and_nothing_of_the_approvers(site, format):
    site.grant_everything("refund", "agent_recharge")
    agent = site.log_in("agent")
    internal = {"current_node_name", "approval_records", "approval_attachment_links"}
    for scene in ("refund", "agent_recharge"):
        assert site.records(scene, user=site.log_in("ops"))[0] == FIRST_ROWS[scene]
        assert site.records(scene, user=agent)[0] == FIRST_ROWS[scene] | dict.fromkeys(internal, "")
        seen = everything_in(agent.file(scene, format)).decode(errors="replace") + repr(
            listed(agent, scene)
        )
        assert not re.search("内部|第.级审批|/internal|hidden-channel", seen)


@pytest.mark.slow
def test_an_agent_has_its_own_packages_at_its_own_cost(site):
    site.grant_everything("package")
    site.world.add(assets.allocation, shop_id=2, package_id=1, cost_price=700)
    site.world.change(assets.package, 2, deleted_at=at("2026-02-01"))
    for login, costs in [
        ("agent", ["6.50"]),
        ("subagent", ["7.00"]),
        ("ops", ["5.00", "1.00", "1.00", "1.00"]),
    ]:
        assert [
            row["cost_price"] for row in site.records("package", user=site.log_in(login))
        ] == costs


@pytest.mark.slow
def test_a_transactions_package_name_is_the_snapshot_then_the_metadata_and_never_the_package(site):
    site.world.add(trade.order_item, order_id=2, package_id=1, package_name=None)
    site.world.add(trade.order_item, order_id=3, package_id=1, package_name=None)
    site.world.change(
        trade.transaction,
        2,
        reference_type="order",
        reference_id=2,
        metadata={"package_name": "当时的名字"},
    )
    site.world.change(trade.transaction, 3, reference_type="order", reference_id=3)
    site.world.change(trade.transaction, 4, reference_type="agent_recharge", reference_id=1)
    site.world.add(trade.transaction, id=6, wallet_id=1, reference_type="refund", reference_id=1)
    assert [
        (row["package_name"], row["business_order_no"])
        for row in site.records("agent_wallet_transaction")
    ] == [
        ("季包、加油包", "order-1"),
        ("当时的名字", "order-2"),
        ("", "order-3"),
        ("", "recharge-1"),
        ("季包、加油包", "refund-1"),
    ]


@pytest.mark.lengthy
def test_the_refundable_amount_is_what_other_completed_refunds_leave(site):
    for id_, status, amount in [(6, 4, 2500), (7, 3, 100), (8, 1, None)]:
        site.world.add(trade.refund, id=id_, order_id=1, status=status, actual_amount=amount)
    rows = site.records("refund", {"payment_order_no": "order-1"})
    assert [row["refundable_amount"] for row in rows] == ["4.00", "20.00", "0.00", "0.00"]


@pytest.mark.slow
def test_an_online_recharge_has_no_approval(site):
    site.world.add(
        approvals.approval, biz_type="agent_recharge", biz_id=2, source="wecom", status=2
    )
    (row,) = site.records("agent_recharge", {"ids": [2], "approval_source": "none"})
    assert (row["approval_source"], row["approval_status"], row["approval_records"]) == (
        "无审批",
        "",
        "",
    )


@pytest.mark.slow
def test_a_device_that_gains_a_slot_after_the_request_fails_the_task(site):
    task = site.admin.submit("device")
    site.world.add(assets.device_card, device_id=3, slot=3, card_id=3)
    assert "请重新导出" in site.admin.finish(task)["error"]["detail"]


@pytest.mark.slow
def test_a_bound_asset_of_another_shop_is_not_shown_to_an_agent(site):
    site.grant_everything("device", "order", "iot_card")
    agent, other = site.log_in("agent"), site.log_in("other_agent")
    iccid = "89860000000000000001"

    def shows(user, scene, path, value):
        return [value in str(found) for found in (user.export(scene), ok(user.get(path))["items"])]

    scenes = [("device", "/devices"), ("order", "/orders")]
    assert [shows(agent, *scene, iccid) for scene in scenes] == [[True, True]] * 2
    site.world.change(assets.card, 1, shop_id=3)
    assert [shows(agent, *scene, iccid) for scene in scenes] == [[False, False]] * 2
    assert [shows(site.admin, *scene, iccid) for scene in scenes] == [[True, True]] * 2
    (device,) = site.world.rows(assets.device, id=1)
    assert shows(other, "iot_card", "/iot-cards", device.virtual_no) == [False, False]
    assert other.column("iot_card", {"device_virtual_no": device.virtual_no}) == []


@pytest.mark.slow
def test_an_order_item_without_its_name_is_not_dropped(site):
    site.world.change(trade.order_item, site.world.rows(trade.order_item)[1].id, package_name=None)
    assert site.records("agent_wallet_transaction", {"ids": [1]})[0]["package_name"] == "季包、旧名"
    assert site.records("refund", {"ids": [1]})[0]["package_name"] == "季包、（套餐名称缺失）"
