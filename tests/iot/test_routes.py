"""Every route, as every kind of account.

A new route fails here until its row says who may use it.
"""

import pytest
from fastapi.routing import iter_route_contexts

from exportgate import Permission
from exportgate_iot.tables import people
from tests.iot.expected import LISTS
from tests.iot.world import PASSWORD, STAFF_ROLE
from tests.support.schedules import ask, body
from tests.support.site import ok

# `agent` owns the tasks and the challenge that the paths name.
# Refund 1 and recharge 1 belong to its shop.
ACCOUNTS = [None, "enterprise", "other_agent", "ops", "role_admin", "security", "admin", "agent"]

_ANYONE = "200 200 200 200 200 200 200 200"
_LOGGED_IN = "401 200 200 200 200 200 200 200"
_EXPORTERS = "401 403 200 200 403 403 200 200"
_ROLE_MANAGERS = "401 403 403 403 200 403 200 403"
_SECURITY = "401 403 403 403 403 200 200 403"
_OWNER = "401 404 404 404 404 404 404 "
_OVERSEERS = "401 404 404 404 404 "
_ORDERS = {"scene": "order", "format": "csv"}
_FILE = {"files": {"file": ("a.png", b"a")}}
_ROLE_ADMIN = {"json": {"account_id": "11", "note": "a test"}}

ROUTES = {
    "GET /healthz": _ANYONE,
    "GET /readyz": _ANYONE,
    "GET /metrics": "401 401 401 401 401 401 401 401",
    "GET /": _ANYONE,
    "GET /console": _ANYONE,
    "GET /console/catalogues.js": _ANYONE,
    "GET /console/config.json": _ANYONE,
    "GET /export-account": _LOGGED_IN,
    "GET /export-audit/volume": _SECURITY,
    "GET /export-attachments/{ref}": _ANYONE,
    "GET /attachment-files/{token}": _OWNER + "200",
    "POST /login": (_ANYONE, {"json": {"username": "ops", "password": PASSWORD}}),
    "GET /me": _LOGGED_IN,
    "GET /export-formats": _LOGGED_IN,
    "GET /export-scenes": _LOGGED_IN,
    "GET /export-fields": (_LOGGED_IN, {"params": {"scene": "order"}}),
    "POST /export-filter-options": (_EXPORTERS, {"json": {"scene": "order", "filter": "shop_id"}}),
    "GET /export-tasks": _LOGGED_IN,
    **{f"GET {path}": _EXPORTERS for path in LISTS.values()},
    **{f"POST {path}/search": (_EXPORTERS, {"json": {}}) for path in LISTS.values()},
    "POST /export-tasks": (
        _EXPORTERS.replace("200", "202"),
        {"json": {"scene": "order", "format": "csv"}},
    ),
    "GET /export-tasks/{task_id}": _OWNER + "200",
    "POST /export-tasks/{task_id}/download-ticket": _OWNER + "200",
    "GET /export-downloads/{ticket}": _OWNER + "200",
    "POST /export-tasks/{task_id}/cancel": _OWNER + "409",
    "POST /export-tasks/{task_id}/rerun": _OWNER + "409",
    "POST /export-step-ups/{challenge_id}/code": (_OWNER + "422", {"json": {"method": "sms"}}),
    "POST /export-step-ups/{challenge_id}/verify": (
        _OWNER + "200",
        {"json": {"method": "password", "secret": PASSWORD}},
    ),
    "GET /export-approvals": _SECURITY,
    "GET /export-approvals/{task_id}/filter-names": _SECURITY,
    "POST /export-tasks/{task_id}/approve": "401 403 403 403 403 200 409 403",
    "POST /export-tasks/{task_id}/reject": "401 403 403 403 403 409 409 403",
    "POST /export-previews": (_EXPORTERS, {"json": _ORDERS}),
    "GET /export-saved": _LOGGED_IN,
    "POST /export-saved": (_EXPORTERS.replace("200", "201"), {"json": _ORDERS | {"name": "b"}}),
    "POST /export-saved/{saved_id}/run": _OWNER + "202",
    "DELETE /export-saved/{saved_id}": _OWNER + "204",
    "GET /export-destinations": (_EXPORTERS, {"params": {"scene": "order"}}),
    "POST /export-schedules": (_EXPORTERS.replace("200", "403"), {"json": body({}, **_ORDERS)}),
    "GET /export-schedules": _LOGGED_IN,
    "GET /export-schedules/{schedule_id}": _OVERSEERS + "200 200 200",
    "GET /export-schedules/{schedule_id}/filter-names": _OVERSEERS + "200 200 403",
    "POST /export-schedules/{schedule_id}/approve": _OVERSEERS + "200 409 409",
    "POST /export-schedules/{schedule_id}/reject": _OVERSEERS + "409 409 409",
    "POST /export-schedules/{schedule_id}/run": _OWNER + "202",
    "POST /export-schedules/{schedule_id}/resume": _OWNER + "409",
    "POST /export-schedules/{schedule_id}/cancel": _OVERSEERS + "200 200 200",
    "GET /export-audit": _SECURITY,
    "GET /export-audit/access-report": _SECURITY,
    "GET /export-audit/status": _SECURITY,
    "GET /export-audit/timeline/{export_id}": _SECURITY,
    "POST /export-inquiries": (_SECURITY, {"data": {"text": "1"}}),
    "POST /export-inquiries/case-file": (_SECURITY, {"data": {"text": "1"}}),
    "GET /export-audit/bundle": _SECURITY,
    "POST /export-audit/verify": _SECURITY.replace("200", "202"),
    "POST /export-lookups": (_SECURITY, {"json": {"value": "1"}}),
    "GET /export-signals": _SECURITY,
    "GET /export-signals/{signal_id}": _SECURITY.replace("200", "404"),
    "POST /export-signals/{signal_id}/close": (
        _SECURITY.replace("200", "404"),
        {"json": {"note": "seen"}},
    ),
    "POST /export-suspensions": ("401 403 403 403 403 200 409 403", _ROLE_ADMIN),
    "GET /export-suspensions": _SECURITY,
    "POST /export-suspensions/lift": ("401 403 403 403 403 204 409 403", _ROLE_ADMIN),
    "GET /export-grants": _ROLE_MANAGERS,
    "PATCH /export-grants": (_ROLE_MANAGERS.replace("200", "204"), {"json": {"changes": []}}),
    "GET /export-roles": _ROLE_MANAGERS,
    "GET /roles/{role_id}/export-fields": _ROLE_MANAGERS,
    "PUT /roles/{role_id}/export-fields": (
        _ROLE_MANAGERS,
        {"json": {"scene": "device", "field_keys": []}},
    ),
    "GET /roles/{role_id}/export-limits": _ROLE_MANAGERS,
    "PUT /roles/{role_id}/export-limits": (
        _ROLE_MANAGERS,
        {"json": {"scene": "device", "max_rows": 1}},
    ),
    "GET /attachments/{ref}/download-url": "401 404 404 200 404 404 200 200",
    "GET /refunds/{record_id}/vouchers": "401 404 404 200 404 404 200 200",
    "POST /refunds/{record_id}/vouchers": ("401 404 404 201 404 404 201 201", _FILE),
    "PUT /refunds/{record_id}/vouchers/{ref}": ("401 404 404 200 404 404 404 404", _FILE),
    "GET /agent-recharges/{record_id}/vouchers": "401 404 404 200 404 404 200 200",
    "POST /agent-recharges/{record_id}/vouchers": ("401 404 404 403 404 404 201 403", _FILE),
    "PUT /agent-recharges/{record_id}/vouchers/{ref}": ("401 404 404 403 404 404 404 403", _FILE),
    "GET /wecom-sync": "401 403 403 403 403 403 200 403",
    "POST /logout": "401 204 204 204 204 204 204 204",
}


def served_routes(app):
    """Each route's whole path, by its name in the table.

    Hidden routes count too. The static files and API pages do not.
    """
    pages = ("/docs", "/redoc", "/openapi.json")
    return {
        f"{method} {route.path_format.removeprefix('/api/admin')}": route.path_format
        for route in iter_route_contexts(app.routes)
        for method in getattr(route, "methods", None) or ()
        if not route.path_format.startswith(pages)
    }


@pytest.mark.slow
def test_every_route_as_every_kind_of_account(start):
    site = start(max_refusals_per_minute=1000)
    paths = served_routes(site.app)
    assert set(paths) == set(ROUTES)

    security = [permission for permission in Permission if permission != Permission.MANAGE_GRANTS]
    for id_, login, permissions in [
        (11, "role_admin", [Permission.MANAGE_GRANTS]),
        (12, "security", security),
    ]:
        site.world.add(people.account, id=id_, username=login, kind=2)
        site.world.add(
            people.account_role, account_id=id_, role_id=site.world.add(people.role, id=id_)
        )
        for permission in permissions:
            site.world.add(people.role_permission, role_id=id_, permission=permission)
    site.grant_everything("order", "exchange")
    users = {login: site.log_in(login) if login else site.user(None) for login in ACCOUNTS}
    agent = users["agent"]
    done = agent.finish(agent.submit("order"))
    # So that the agent's next export needs approval.
    site.sql("UPDATE tb_export_task SET row_count = 20000")
    waiting = agent.submit("exchange")
    named = {
        "task_id": done["id"],
        "export_id": done["id"],
        "role_id": STAFF_ROLE,
        "record_id": 1,
        "signal_id": 1,
        "ref": "voucher1",
    }
    named["challenge_id"] = agent.request("exchange").json()["challenge_id"]
    named["saved_id"] = ok(agent.post("/export-saved", _ORDERS | {"name": "a"}), 201)["id"]
    named["schedule_id"] = ok(ask(agent, {}, **_ORDERS), 201)["id"]
    named["ticket"] = agent.ticket(done).rpartition("/")[2]
    download_url = ok(agent.get("/attachments/voucher1/download-url"))["download_url"]
    named["token"] = download_url.rpartition("/")[2]
    site.sql("UPDATE tb_export_task SET row_count = 2")

    seen = {}
    for route, row in ROUTES.items():
        method, options = route.split()[0], {} if isinstance(row, str) else row[1]
        is_for_approvers = route.endswith(("approve", "reject", "filter-names"))
        url = paths[route].format(
            **named | ({"task_id": waiting["id"]} if is_for_approvers else {})
        )
        site.http.cookies.clear()
        answers = [
            site.http.request(method, url, headers=user.headers, **options)
            for user in users.values()
        ]
        seen[route] = " ".join(str(answer.status_code) for answer in answers)
    assert seen == {route: row if isinstance(row, str) else row[0] for route, row in ROUTES.items()}
