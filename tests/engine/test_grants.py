"""Grants decide the columns.

An account gets the fields of all its roles that are in the catalogue, in the catalogue's order.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from exportgate import Permission
from tests.support.files import everything_in, read
from tests.support.site import ok, refused

GRANTS = "tb_role_export_field_permission"


def keys(user):
    return [field["key"] for field in ok(user.get("/export-fields", scene="people"))["fields"]]


def held(site, role="sales"):
    return ok(site.admin.get(f"/roles/{role}/export-fields"))["scenes"][0]["field_keys"]


def test_fields_are_the_union_of_roles_in_catalogue_order(site):
    site.admin.grant("sales", "people", ["phone"])
    site.admin.grant("support", "people", ["phone", "id"])
    site.host.add("bob", roles=["sales", "support"], permissions=["people"])
    assert ok(site.user("bob").get("/export-fields", scene="people")) == {
        "scene": "people",
        "fields": [{"key": "id", "label": "Id"}, {"key": "phone", "label": "Phone"}],
    }
    assert site.user("bob").export("people")[:2] == [["Id", "Phone"], ["1", "13800000001"]]


def test_a_super_admin_has_every_field_without_the_table(site):
    site.break_table(GRANTS)
    assert keys(site.admin) == ["id", "name", "phone"]
    assert site.admin.export("people")[0] == ["Id", "Name", "Phone"]


def test_no_fields_is_an_empty_list_and_no_task(site):
    site.host.add("new", roles=["support"], permissions=["people"])
    new = site.user("new")
    assert keys(new) == []
    answer = new.post(
        "/export-tasks", {"scene": "people", "format": "csv"}, headers={"Accept-Language": "zh-CN"}
    )
    assert refused(answer, 403, "no_export_fields")["detail"] == "当前角色未配置该场景的导出字段"
    assert site.sql("SELECT id FROM tb_export_task") == []


def test_a_grant_gives_no_access_to_the_scene(site):
    site.host.add("outsider", roles=["sales"])
    outsider = site.user("outsider")
    refused(outsider.request("people"), 403, "scene_forbidden")
    assert keys(outsider) == ok(outsider.get("/export-scenes"))["items"] == []


def test_stale_and_soft_deleted_grants_do_not_count(site):
    site.sql(f"UPDATE {GRANTS} SET field_key = 'password' WHERE field_key = 'id'")
    assert keys(site.user("ann")) == held(site) == ["name"]
    site.sql(f"UPDATE {GRANTS} SET deleted_at = created_at WHERE field_key = 'name'")
    assert keys(site.user("ann")) == []


def test_a_failure_to_resolve_fields_never_falls_back(site):
    site.break_table(GRANTS)
    refused(site.user("ann").get("/export-fields", scene="people"), 503, "state_unavailable")
    refused(site.user("ann").request("people"), 503, "state_unavailable")
    site.repair_table(GRANTS)
    site.host.accounts = None
    refused(site.user("ann").get("/export-fields", scene="people"), 503, "identity_unavailable")
    assert site.sql("SELECT id FROM tb_export_task") == []


def test_saving_replaces_all_drops_repeats_and_keeps_history(site):
    assert (
        site.admin.grant("sales", "people", ["phone", "id", "phone"])["field_keys"]
        == held(site)
        == ["id", "phone"]
    )
    change = site.events("grants.changed")[-1]
    assert (change["role_id"], change["scene"], change["account_id"]) == ("sales", "people", "1")
    assert (change["before"], change["after"]) == (["id", "name"], ["id", "phone"])
    site.admin.grant("sales", "people", [])
    assert held(site) == []
    site.admin.grant("sales", "people", ["id"])
    rows = site.sql(
        f"SELECT field_key, deleted_at IS NULL, creator, updater FROM {GRANTS} ORDER BY id"
    )
    assert rows == [
        ("id", 0, "1", "1"),
        ("name", 0, "1", "1"),
        ("phone", 0, "1", "1"),
        ("id", 1, "1", "1"),
    ]


def test_the_database_holds_one_live_grant_for_a_key(site):
    with pytest.raises(sa.exc.IntegrityError):
        site.sql(f"UPDATE {GRANTS} SET field_key = 'id'")


def test_saves_at_once_do_not_mix(site):
    wishes = [["id"], ["name"], ["phone"], ["id", "phone"]] * 3
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda wish: site.admin.grant("sales", "people", wish), wishes))
    changes = site.events("grants.changed")
    assert [sorted(change["before"]) for change in changes[1:]] == [
        change["after"] for change in changes[:-1]
    ]
    assert held(site) == changes[-1]["after"]


def test_a_wrong_save_changes_nothing(site):
    def save(role, scene, field_keys):
        return site.admin.put(
            f"/roles/{role}/export-fields", {"scene": scene, "field_keys": field_keys}
        )

    assert (
        "'salary'"
        in refused(save("sales", "people", ["phone", "salary"]), 422, "unknown_field")["detail"]
    )
    refused(save("sales", "nothing", []), 422, "unknown_scene")
    refused(save("sales", "people", None), 422, "invalid_request")
    refused(save("nobody", "people", ["id"]), 404, "role_not_found")
    refused(site.admin.get("/export-fields", scene="nothing"), 422, "unknown_scene")
    assert held(site) == ["id", "name"]


def test_only_role_managers_manage_and_only_their_roles(site):
    body = {"scene": "people", "field_keys": ["phone"]}
    refused(site.user("ann").put("/roles/sales/export-fields", body), 403, "permission_denied")
    refused(site.user("ann").get("/roles/sales/export-fields"), 403, "permission_denied")
    site.host.add("hr", permissions=[Permission.MANAGE_GRANTS])
    del site.host.roles[0]
    assert ok(site.user("hr").get("/export-roles"))["items"] == [
        {"id": "support", "name": "Support"}
    ]
    refused(site.user("hr").put("/roles/sales/export-fields", body), 404, "role_not_found")
    ok(site.user("hr").put("/roles/support/export-fields", body))


def test_a_failure_to_audit_rolls_the_change_back(site):
    with site.log_refusing_events():
        answer = site.admin.put(
            "/roles/sales/export-fields", {"scene": "people", "field_keys": ["phone"]}
        )
        refused(answer, 503, "state_unavailable")
    assert held(site) == ["id", "name"]


def test_a_task_keeps_its_columns_and_rows_whatever_happens_to_the_grants(site):
    ann = site.user("ann")
    widened, revoked = ann.submit("people"), ann.submit("people")
    site.admin.grant("sales", "people", ["id", "name", "phone"])
    site.host.scopes["ann"] = site.host.scopes["1"]
    while ann.task(widened)["status"] != "completed":
        site.service.work()
    site.admin.grant("sales", "people", [])
    for task in (widened, revoked):
        assert read(ann.download(task), "csv") == [["Id", "Name"], ["1", "Ann"], ["2", "Bob"]]


def test_an_ungranted_value_is_nowhere_whatever_the_request_says(site, format, caplog):
    caplog.set_level("DEBUG")
    ann, forged = site.user("ann"), {"fields": ["phone"], "page_size": 1}
    task = ok(
        ann.post("/export-tasks", {"scene": "people", "format": format, "query": forged, **forged}),
        202,
    )
    seen = []
    while site.service.work():
        seen += [everything_in(path.read_bytes()) for path in site.stored_files()]
    assert read(ann.download(task), format) == [["Id", "Name"], ["1", "Ann"], ["2", "Bob"]]
    seen += [
        repr([site.events(), site.sql("SELECT * FROM tb_export_task"), caplog.records]).encode()
    ]
    assert any(b"Ann" in content for content in seen)
    assert not any(b"1380000000" in content for content in seen)
