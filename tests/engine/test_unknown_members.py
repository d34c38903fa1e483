"""What a route would not read is refused, and not ignored."""

import pytest

from tests.iot.test_routes import served_routes
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite")

EXPORT = {"scene": "people", "format": "csv"}


@pytest.mark.parametrize(
    "member", ["encrypted", "Encrypt", "plain_text", "resolved_fields", "columns"]
)
def test_a_misspelt_option_makes_no_file(site, member):
    assert (
        member
        in refused(site.admin.create(EXPORT | {member: True}), 422, "invalid_request")["detail"]
    )
    refused(
        site.admin.post("/export-tasks", EXPORT, params={member: "true"}), 422, "invalid_request"
    )
    assert site.sql("SELECT id FROM tb_export_task") == []


def test_fields_and_paging_keys_are_ignored(site):
    ignored = {"fields": ["phone"], "pageNum": 2, "limit": 1}
    assert ok(site.user("ann").create(EXPORT | ignored | {"query": ignored}), 202)["fields"] == [
        "id",
        "name",
    ]
    ok(
        site.admin.put(
            "/roles/sales/export-fields", {"scene": "people", "field_keys": [], **ignored}
        )
    )
    ok(site.admin.get("/export-scenes", page=1, _="1700000000"))


def test_on_every_route(site):
    with_ids = ["role", "signal", "task", "challenge", "export", "saved", "schedule"]
    named = dict.fromkeys(
        ["ref", "ticket", "token", *(f"{name}_id" for name in with_ids)],
        "sales",
    )
    routes = {
        name: path for name, path in served_routes(site.app).items() if path.startswith("/api/")
    }
    assert len(routes) > 25
    for name, path in routes.items():
        method = name.split()[0]
        ways = [{"params": {"surprise": 1}}]
        if method != "GET":
            ways.append({"data" if "inquiries" in name else "json": {"surprise": 1}})
        for way in ways:
            answer = site.admin.call(method, path.format(**named), **way)
            detail = refused(answer, 422, "invalid_request")["detail"]
            # In a lookup, the name may be the value that was sought. It is never repeated.
            is_secret = name == "POST /export-lookups"
            assert ("surprise" in detail) is not is_secret, name
