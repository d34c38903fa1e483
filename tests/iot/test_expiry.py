"""The active main package, the final expiry, and the two windows.

The clock shows 2026-03-01 12:00 in Shanghai.
"""

import pytest

from exportgate_iot.tables import assets
from tests.iot.world import at
from tests.support.files import read_csv
from tests.support.site import ok, refused


@pytest.fixture
def card(site):
    """Adds a card of shop 9 that is named for its case, and gives its id."""
    ids = iter(range(100, 200))
    return lambda name: site.world.add(assets.card, id=next(ids), shop_id=9, iccid=name)


@pytest.mark.lengthy
def test_a_card_has_one_row_with_its_active_main_package(site, card):
    hold = site.world.hold
    card("none")
    hold(card("only queued"), package_name="queued")
    hold(
        card("overused"),
        "2026-04-01",
        package_name="small",
        data_limit_mb=0.3,
        data_usage_mb=0.1 + 0.2,
    )
    several = card("several")
    hold(several, "2026-04-01", package_name="add-on", priority=0, master_usage_id=1)
    hold(several, "2026-02-01", package_name="used up and expired", priority=0, status=2)
    hold(several, "2026-04-01", package_name="a device's", priority=0, asset_type="device")
    hold(several, "2026-04-01", package_name="later priority", priority=2)
    hold(
        several, "2026-04-01", package_name="right", priority=1, data_limit_mb=10, data_usage_mb=12
    )
    hold(several, "2026-04-01", package_name="later id", priority=1)
    rows = site.records("iot_card", {"shop_id": 9})
    assert [
        (row["iccid"], row["package_name"], row["data_usage_mb"], row["remaining_data_mb"])
        for row in rows
    ] == [
        ("none", "", "", ""),
        ("only queued", "", "", ""),
        ("overused", "small", "0.30", "0.00"),
        ("several", "right", "12.00", "0.00"),
    ]


@pytest.mark.lengthy
def test_the_thirty_day_filter(site, card):
    hold = site.world.hold
    card("no package")
    hold(card("a second ago"), "2026-03-01 11:59:59")
    hold(card("0 days"), "2026-03-01 12:00:01")
    hold(card("30 days"), "2026-03-31 23:59:59")
    hold(card("31 days"), "2026-04-01 00:00:00")
    for name, queued in [
        ("queued to 30", {"duration_days": 21}),
        ("queued to 31", {"duration_days": 22}),
        ("no duration", {}),
        ("awaits real name", {"duration_days": 1, "awaits_realname": True}),
    ]:
        hold(id_ := card(name), "2026-03-10 12:00")
        hold(id_, **queued)
    found = site.admin.column("iot_card", {"shop_id": 9, "final_expiry_within_days": "30"})
    assert found == ["0 days", "30 days", "queued to 30"]
    refused(
        site.admin.request("iot_card", filters={"final_expiry_within_days": 15}),
        422,
        "invalid_filter",
    )


@pytest.mark.lengthy
def test_the_final_expiry_walks_the_queue_in_order(site, card):
    def month(count, **more):
        return {"calendar_type": "natural_month", "duration_months": count, **more}

    cases = {
        "month, then days": (
            "2026-01-15 08:00",
            [month(2), {"duration_days": 5}],
            "2026-03-05 23:59:59",
        ),
        "by priority": (
            "2026-01-30 08:00",
            [{"duration_days": 6, "priority": 9}, month(2)],
            "2026-03-06 23:59:59",
        ),
        "from a month's end": (
            "2026-01-31 23:59:59",
            [month(1), {"duration_days": 7}],
            "2026-03-07 23:59:59",
        ),
        "February in Shanghai": (
            "2026-02-01 03:00",
            [month(1), {"duration_days": 8}],
            "2026-03-08 23:59:59",
        ),
        "across a year": (
            "2025-11-20 08:00",
            [month(3), month(1), {"duration_days": 9}],
            "2026-03-09 23:59:59",
        ),
        "what does not count": (
            "2026-03-10 08:00",
            [
                {"duration_days": 1, **more}
                for more in ({"paid": False}, {"status": 4}, {"master_usage_id": 1})
            ],
            "2026-03-10 08:00:00",
        ),
    }
    for name, (expires, queue, _) in cases.items():
        site.world.hold(id_ := card(name), expires)
        for queued in queue:
            site.world.hold(id_, **queued)
    rows = site.records("expiring_asset", {"shop_id": 9})
    assert {row["asset_identifier"]: row["estimated_final_expires_at"] for row in rows} == {
        name: final for name, (_, _, final) in cases.items()
    }


@pytest.mark.slow
def test_expiring_assets_at_each_boundary_in_a_stable_order(start, card):
    site = start(shard_rows=2)
    for days in (16, 15, 8, 7, 4, 3, 0):
        site.world.hold(
            card(f"{days} days"),
            f"2026-03-{days + 1:02} {'00:00:00' if days in (4, 8, 16) else '23:59:59'}",
        )
    site.world.add(assets.device, id=50, shop_id=9, virtual_no="tied device")
    site.world.hold(50, "2026-03-04 23:59:59", asset_type="device")
    site.world.hold(card("tied card"), "2026-03-04 23:59:59")
    site.world.hold(card("expired"), "2026-03-01 11:00")
    site.world.hold(deleted := card("deleted"), "2026-03-02")
    site.world.change(assets.card, deleted, deleted_at=at("2026-02-01"))
    expected = [
        ("0 days", "0", "紧急"),
        ("3 days", "3", "紧急"),
        ("tied card", "3", "紧急"),
        ("tied device", "3", "紧急"),
    ]
    expected += [
        ("4 days", "4", "警告"),
        ("7 days", "7", "警告"),
        ("8 days", "8", "提醒"),
        ("15 days", "15", "提醒"),
    ]

    def summary(rows):
        return [
            (row["asset_identifier"], row["days_until_final_expiry"], row["expiry_level"])
            for row in rows
        ]

    assert summary(site.records("expiring_asset", {"shop_id": 9})) == expected
    first = ok(site.admin.get("/expiring-assets", shop_id=9, limit=3))
    site.world.change(
        assets.card,
        int(first["items"][-1]["id"].removeprefix("card:")),
        deleted_at=at("2026-02-01"),
    )
    rest = ok(site.admin.get("/expiring-assets", shop_id=9, cursor=first["next"]))
    assert summary(first["items"] + rest["items"]) == expected


@pytest.mark.slow
def test_days_are_counted_from_the_request_however_late_the_worker(site):
    task = site.admin.submit("expiring_asset", filters={"ids": ["card:1"]})
    site.clock.advance(days=4)
    assert read_csv(site.log_in("admin").download(task))[1][5:7] == ["2", "紧急"]


@pytest.mark.slow
def test_a_package_that_is_used_up_is_current_until_it_expires(site, card):
    site.world.hold(
        card("used up"),
        "2026-03-05 12:00",
        package_name="spent",
        status=2,
        data_limit_mb=10,
        data_usage_mb=9,
    )
    for scene, filters in [
        ("iot_card", {}),
        ("iot_card", {"final_expiry_within_days": 30}),
        ("expiring_asset", {}),
    ]:
        (row,) = site.records(scene, {"shop_id": 9, **filters})
        assert (row["package_name"], row["remaining_data_mb"]) == ("spent", "0.00")
