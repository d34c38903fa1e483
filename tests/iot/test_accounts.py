"""Logging in, and the one resolver of roles."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from exportgate_iot.tables import metadata, people
from tests.iot.expected import LISTS
from tests.iot.world import AGENT_ROLE, PASSWORD, SPARE_ROLE, STAFF_ROLE, at
from tests.support.site import ok, refused

GONE = {"deleted_at": at("2026-02-01")}


def attempt(site, username, password):
    return site.user(None).post("/login", {"username": username, "password": password})


@pytest.mark.lengthy
def test_a_token_ends_at_logout_in_time_and_with_its_account(site):
    first, second, third = (site.log_in(name) for name in ("ops", " OPS ", "agent"))
    assert first.post("/logout").status_code == 204
    site.world.change(people.account, 3, enabled=False)
    assert [user.get("/me").status_code for user in (first, second, third)] == [401, 200, 401]
    refused(attempt(site, "agent", PASSWORD), 401, "login_failed")
    assert second.headers["Authorization"][7:] not in repr(site.world.rows(people.login))
    site.clock.advance(hours=8)
    refused(second.get("/me"), 401, "unauthenticated")


@pytest.mark.slow
def test_five_wrong_passwords_lock_any_name_even_when_sent_at_once(site):
    for name in ("ops", "nobody"):
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(attempt, [site] * 8, [name] * 8, ["wrong-guess"] * 8))
        assert sorted(answer.status_code for answer in answers) == [401] * 5 + [429] * 3
    refused(attempt(site, "ops", PASSWORD), 429, "login_locked")
    assert "wrong-guess" not in repr(site.events())
    site.clock.advance(minutes=15)
    ok(attempt(site, "ops", PASSWORD))


@pytest.mark.slow
def test_menus_and_exports_go_by_the_same_roles(site):
    site.admin.grant(AGENT_ROLE, "order", ["order_no"])
    site.admin.grant(SPARE_ROLE, "order", ["quantity"])
    site.admin.grant(STAFF_ROLE, "order", ["shop_name"])
    agent, world = site.log_in("agent"), site.world

    def held():
        fields = ok(agent.get("/export-fields", scene="order"))["fields"]
        assert (agent.get("/orders").status_code == 200) == bool(fields)
        return [int(role) for role in ok(agent.get("/me"))["roles"]], [
            field["key"] for field in fields
        ]

    assert held() == ([AGENT_ROLE], ["order_no"])
    own = world.add(people.account_role, account_id=3, role_id=SPARE_ROLE)
    assert held() == ([SPARE_ROLE], ["quantity"])
    more = world.add(people.account_role, account_id=3, role_id=STAFF_ROLE)
    assert held() == ([STAFF_ROLE, SPARE_ROLE], ["shop_name", "quantity"])
    world.change(people.account_role, more, **GONE)
    for table, id_, off, on in [
        (people.account_role, own, {"enabled": False}, {"enabled": True}),
        (people.role, SPARE_ROLE, {"enabled": False}, {"enabled": True}),
        (people.role, SPARE_ROLE, GONE, {"deleted_at": None}),
    ]:
        world.change(table, id_, **off)
        assert held() == ([], [])
        world.change(table, id_, **on)
    world.change(people.account_role, own, **GONE)
    assert held() == ([AGENT_ROLE], ["order_no"])
    world.change(people.shop_role, world.rows(people.shop_role, shop_id=1)[0].id, enabled=False)
    assert held() == ([], [])


@pytest.mark.lengthy
def test_staff_never_inherit_a_shops_roles(site):
    site.world.change(people.account, 2, shop_id=1)
    site.world.change(people.account_role, 101, **GONE)
    assert ok(site.log_in("ops").get("/me"))["roles"] == []


@pytest.mark.slow
def test_an_enterprise_account_exports_nothing_whatever_its_roles(site):
    site.grant_everything()
    enterprise = site.log_in("enterprise")
    for scene, path in LISTS.items():
        refused(enterprise.request(scene), 403, "scene_forbidden")
        refused(enterprise.get(path), 403, "scene_forbidden")


@pytest.mark.slow
def test_an_agent_without_a_standing_shop_gets_nothing(site):
    site.grant_everything("order")
    site.world.add(people.account_role, account_id=3, role_id=AGENT_ROLE)
    agent = site.log_in("agent")
    site.world.change(people.shop, 1, parent_id=2)
    assert agent.column("order") == ["order-1", "order-2"]
    site.world.change(people.shop, 1, **GONE)
    assert agent.column("order") == []
    site.world.change(people.account, 3, shop_id=None)
    refused(agent.request("order"), 403, "agent_without_shop")


@pytest.mark.slow
def test_no_role_lets_an_agent_manage_grants_or_read_the_audit(site):
    for role in (STAFF_ROLE, AGENT_ROLE):
        for permission in ("exportgate:grants", "exportgate:audit"):
            site.world.add(people.role_permission, role_id=role, permission=permission)
    for path in ("/export-roles", "/export-audit"):
        ok(site.log_in("ops").get(path))
        refused(site.log_in("agent").get(path), 403, "permission_denied")


@pytest.mark.lengthy
def test_the_migrations_build_the_schema_that_the_code_uses(site):
    with site.platform.database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "tb_iot_version"})
        assert compare_metadata(context, metadata) == []
