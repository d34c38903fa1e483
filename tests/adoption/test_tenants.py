"""No route crosses tenants, for a super admin either.

A new route fails here until it has been tried.
"""

import io

import pytest

from exportgate import Attachment, Attachments, Equals, Ids, Names, Policy
from exportgate.web import list_router
from tests.iot.test_routes import served_routes
from tests.support.host import PASSWORD
from tests.support.schedules import ask, body
from tests.support.site import ok, refused

OF_NO_TENANT = {
    "GET /",
    "GET /console",
    "GET /console/catalogues.js",
    "GET /console/config.json",
    "GET /export-attachments/{ref}",
}
OF_NO_TENANT |= {"GET /healthz", "GET /readyz", "GET /metrics", "GET /attachment-files/{token}"}


class Files(Attachments):
    def find(self, ref):
        return Attachment(
            scene="people", row=(1,), field="name", file_key=self.key, file_name="Ann.png"
        )


@pytest.mark.lengthy
def test_a_super_admin_of_one_tenant_learns_and_changes_nothing_of_another(deploy, people, person):
    parts = {
        "routers": [list_router({"/people": "people"})],
        "attachments": (files := Files(None, "")),
    }
    names = Names(person.c.dept, person.c.name, tenant=person.c.dept)
    filters = {"ids": Ids(person.c.id), "dept": Equals(person.c.dept, names=names)}
    scene = people(tenant=person.c.dept, filters=filters)
    site = deploy(scene, policy=Policy(approval_rows=1), **parts)
    files.key = site.service.attachment_store.put(io.BytesIO(b"picture"))
    for tenant in (10, 20):  # The same ids in both.
        site.host.add(f"boss{tenant}", id="9", super_admin=True, tenant=tenant)
        site.host.add(f"deputy{tenant}", id="8", super_admin=True, tenant=tenant)
    own, stranger = site.user("boss10"), site.user("boss20")
    own.grant("sales", "people", ["phone"])
    ok(own.put("/roles/sales/export-limits", {"scene": "people", "max_rows": 424_242_424_242}))
    done, waiting = (
        own.submit("people", filters={"ids": [1]}),
        own.submit("people", reason="their reason"),
    )
    content = own.download(done)
    named = {"role_id": "sales", "ref": "any", "export_id": done["trace_id"]}
    named |= {
        "ticket": own.ticket(done).rpartition("/")[2],
        "challenge_id": own.request("people").json()["challenge_id"],
    }
    asked = {"scene": "people", "format": "csv"}
    named["saved_id"] = ok(own.post("/export-saved", asked | {"name": "their reason"}), 201)["id"]
    named["schedule_id"] = ok(ask(own, {}, **asked, reason="their reason"), 201)["id"]
    for _ in range(5):
        site.user("deputy10").get(f"/export-tasks/{done['id']}")
    site.do_chore("signals")
    named["signal_id"] = ok(own.get("/export-signals"))["items"][0]["id"]
    ok(own.post("/export-suspensions", {"account_id": "8", "note": "their reason"}))
    site.http.cookies.clear()

    bodies = {
        "GET /export-fields": {"params": {"scene": "people"}},
        "POST /export-tasks": {
            "json": {"scene": "people", "format": "csv", "query": {"filters": {"ids": [1, 2]}}}
        },
        "PATCH /export-grants": {
            "json": {"changes": [{"role_id": "sales", "scene": "people", "field_keys": ["id"]}]}
        },
        "GET /export-destinations": {"params": {"scene": "people"}},
        "GET /export-schedules": {"params": {"whose": "to_decide"}},
        "POST /export-previews": {"json": asked | {"query": {"filters": {"ids": [1, 2]}}}},
        "POST /export-saved": {"json": asked | {"name": "ours"}},
        "POST /export-schedules": {"json": body({"ids": [1, 2]}, **asked)},
        "POST /export-filter-options": {"json": {"scene": "people", "filter": "dept"}},
        "POST /people/search": {"json": {}},
        "POST /export-lookups": {"json": {"value": "1"}},
        "POST /export-signals/{signal_id}/close": {"json": {"note": "seen"}},
        "POST /export-suspensions": {"json": {"account_id": "8", "note": "ours"}},
        "POST /export-suspensions/lift": {"json": {"account_id": "8", "note": "ours"}},
        "POST /export-inquiries/case-file": {"files": {"file": content}},
        "POST /export-inquiries": {"files": {"file": content}},
        "POST /export-step-ups/{challenge_id}/code": {"json": {"method": "email"}},
        "POST /export-step-ups/{challenge_id}/verify": {
            "json": {"method": "password", "secret": PASSWORD}
        },
        "PUT /roles/{role_id}/export-fields": {"json": {"scene": "people", "field_keys": ["id"]}},
        "PUT /roles/{role_id}/export-limits": {"json": {"scene": "people", "max_rows": 1}},
    }
    theirs = [
        "Ann",
        "Bob",
        "boss10",
        "their reason",
        "424242424242",
        '["phone"]',
        done["id"],
        waiting["id"],
    ]
    before, answers = site.sql("SELECT * FROM tb_export_task ORDER BY id"), {}
    routes = {
        name: path for name, path in served_routes(site.app).items() if name not in OF_NO_TENANT
    }
    # The log is read first, before the stranger's own refusals name the ids.
    for name in sorted(routes, key=lambda name: (not name.startswith("GET /export-audit"), name)):
        for task in (done, waiting) if "{task_id}" in name else (done,):
            path = routes[name].format(**named, task_id=task["id"])
            answers[name] = answer = stranger.call(name.split()[0], path, **bodies.get(name, {}))
            if "{" in name and "{role_id}" not in name:
                assert answer.status_code == 404, name
            elif name == "POST /export-schedules":
                assert refused(answer, 403, "step_up_required")["row_count"] == 0
            else:
                assert answer.is_success, (name, answer.text)
            assert [secret for secret in theirs if secret in answer.text] == [], name
    assert len(answers) == 59
    assert answers["POST /export-inquiries"].json()["verdict"] == "no_match"
    assert answers["POST /export-tasks"].json()["row_count"] == 0
    assert answers["GET /export-audit/volume"].json()["scenes"] == []
    assert site.sql("SELECT * FROM tb_export_task WHERE tenant = '10' ORDER BY id") == before
    assert ok(own.get("/roles/sales/export-fields"))["scenes"][0]["field_keys"] == ["phone"]
    assert ok(own.get("/roles/sales/export-limits", scene="people"))["max_rows"] == 424_242_424_242
    assert own.get(f"/export-downloads/{named['ticket']}").content == content
    assert len(ok(own.get("/export-suspensions"))["items"]) == 1
    ok(own.get("/attachments/any/download-url"))
