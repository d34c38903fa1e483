"""The platform's lists: shops, carriers and series by name, and ticked rows."""

import pytest

from tests.iot.expected import LISTS
from tests.support.site import ok


def options(user, scene, name):
    answer = ok(user.post("/export-filter-options", {"scene": scene, "filter": name}))
    assert answer["offered"], (scene, name)
    return {item["value"]: item["label"] for item in answer["items"]}


@pytest.mark.slow
def test_an_agent_is_offered_only_its_own_shops_and_each_option_finds_rows(site):
    agent = site.log_in("agent")
    named = [
        (scene["scene"], one["name"])
        for scene in ok(agent.get("/export-scenes"))["items"]
        for one in scene["filters"]
        if one.get("has_names")
    ]
    assert len(named) == 11
    for scene, name in named:
        offered = options(agent, scene, name)
        if name == "shop_id":
            assert "总店" in offered.values()
            assert set(offered.values()) <= {"总店", "分店"}
        for value in offered:
            assert ok(agent.get(LISTS[scene], **{name: value}))["total"] > 0
    assert options(agent, "iot_card", "carrier_id")
    assert options(site.log_in("other_agent"), "exchange", "shop_id") == {"3": "别家"}
    assert "别家" in options(site.admin, "exchange", "shop_id").values()


@pytest.mark.slow
def test_each_list_has_rows_that_can_be_ticked(site):
    for path in LISTS.values():
        page = ok(site.admin.get(path, limit=1))
        selection = page["selection"]
        filters = {selection["filter"]: selection["values"]}
        assert ok(site.admin.post(f"{path}/search", {"filters": filters}))["items"] == page["items"]
