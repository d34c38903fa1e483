"""Bad input gets a problem that names its cause, and creates nothing."""

import json
import re

import pytest

from tests.support.site import ok, refused

JSON = {"Content-Type": "application/json"}


def with_filters(text):
    return b'{"scene": "people", "format": "csv", "query": {"filters": %s}}' % text


BAD_BODIES = [
    (b"", "invalid_request", "JSON object"),
    (b"[]", "invalid_request", "JSON object"),
    (b"{'scene': 1}", "invalid_request", "JSON object"),
    (b"\xff\xfe\xfd", "invalid_request", "UTF-8"),
    (b"[" * 100_000, "invalid_request", "JSON object"),
    (b'{"scene": "people"}', "invalid_request", "'format' is missing"),
    (b'{"scene": "people", "format": "docx"}', "invalid_request", "must be 'xlsx'"),
    (b'{"scene": "people", "format": "csv", "reason": "\\u0000"}', "invalid_request", "'reason'"),
    (b'{"scene": "people", "format": "csv", "reason": "\\ud800"}', "invalid_request", "'reason'"),
    (b'{"scene": "\\u0000{x}", "format": "csv"}', "unknown_scene", "/export-scenes"),
    (with_filters(b"[]"), "invalid_request", "query.filters"),
    (with_filters(b'{"status": NaN}'), "invalid_filter", "'status'"),
    (with_filters(b'{"status": %s}' % (b"9" * 4000)), "invalid_filter", "'status'"),
    (with_filters(b'{"name": "\\ud800"}'), "invalid_filter", "'name'"),
    (with_filters(b'{"name": %s}' % (b"[" * 400 + b"]" * 400)), "invalid_filter", "'name'"),
    (with_filters(b'{"%s": 1}' % (b"x" * 500_000)), "unknown_filter", "Its filters are"),
]


def test_bad_bodies(site):
    for body, code, cause in BAD_BODIES:
        problem = refused(
            site.admin.call("POST", "/export-tasks", content=body, headers=JSON), 422, code
        )
        assert cause in problem["detail"], body[:80]
        assert len(problem["detail"]) < 400
    assert site.sql("SELECT id FROM tb_export_task") == []
    denials = ok(site.admin.get("/export-audit", type="export.denied"))["items"]
    assert len(denials) == len(BAD_BODIES)
    assert max(len(json.dumps(event)) for event in site.events("export.denied")) < 10_000


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_over_one_megabyte(site, chunked):
    def send(size):
        body = with_filters(b"{}").ljust(size)
        return site.admin.call(
            "POST", "/export-tasks", content=iter([body]) if chunked else body, headers=JSON
        )

    ok(send(1 << 20), 202)
    refused(send((1 << 20) + 1), 413, "body_too_large")


def test_without_a_login(site):
    for user in (site.user(None), site.user("nobody")):
        answer = user.request("people")
        refused(answer, 401, "unauthenticated")
        assert answer.headers["www-authenticate"] == "Bearer"


def test_unknown_addresses_and_methods_are_problems_too(site):
    refused(site.admin.get("/nothing"), 404, "not_found")
    refused(site.admin.call("DELETE", "/export-tasks"), 405, "method_not_allowed")


@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize(
    ("deployment", "accepted", "chinese"),
    [
        ("zh", "", True),
        ("en", "", False),
        ("zh", "fr, *", True),
        ("zh", "en-US,en;q=0.9,zh;q=0.8", False),
        ("en", "fr, en;q=0.2, zh-Hans-CN;q=0.5", True),
        ("en", "zh;q=0", False),
    ],
)
def test_problems_speak_the_callers_language(deploy, people, deployment, accepted, chinese):
    answer = deploy(people(), language=deployment).admin.call(
        "GET", "/nothing", headers={"Accept-Language": accepted}
    )
    assert ("地址不存在" in answer.json()["detail"]) == chinese


@pytest.mark.parametrize("backend", ["sqlite"])
def test_the_api_pages_need_nothing_from_outside(site):
    assert ok(site.http.get("/healthz"))["status"] == "ok"
    described = ok(site.http.get("/openapi.json"))
    assert "/api/admin/export-tasks" in described["paths"]
    assert "fields" not in described["components"]["schemas"]["ExportBody"]["properties"]
    for page in ("/docs", "/redoc"):
        sources = re.findall(r'(?:src|href)="([^"]+)"', site.http.get(page).text)
        assert sources
        assert all(
            source.startswith("/") and site.http.get(source).status_code == 200
            for source in sources
        )
