"""A file goes to its owner alone, through a ticket that works once."""

import hashlib
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest

from tests.support.site import ok, refused


@pytest.fixture
def ann(site):
    return site.user("ann")


@pytest.fixture
def task(ann):
    return ann.finish(ann.submit("people"))


def test_the_file_has_the_tasks_hash_and_lies_privately_under_a_random_name(site, ann, task):
    response = ann.get(ann.ticket(task))
    assert hashlib.sha256(response.content).hexdigest() == task["sha256"]
    assert response.headers["cache-control"] == "no-store"
    (stored,) = site.stored_files()
    assert re.fullmatch("[0-9a-f]{32}", stored.name)
    data = site.gate.settings.data_dir
    for path in (stored, data, data / "files", data / "master.key"):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0


@pytest.mark.parametrize("login", ["colleague", "admin"])
def test_someone_elses_task_is_like_none_and_asking_is_recorded(site, ann, task, login):
    site.host.add("colleague", roles=["sales"], permissions=["people"])
    other = site.user(login)
    for method, action in [("GET", ""), ("POST", "/cancel"), ("POST", "/download-ticket")]:
        answers = [
            other.call(method, f"/export-tasks/{id_}{action}")
            for id_ in (task["id"], "0" * 32, "%00")
        ]
        assert len({refused(answer, 404, "task_not_found")["detail"] for answer in answers}) == 1
    url = ann.ticket(task)
    refused(other.get(url), 404, "ticket_invalid")
    denials = [
        event
        for event in site.events("export.denied")
        if event["account_id"] == site.host.accounts[login].id
    ]
    assert [event["task_id"] for event in denials].count(task["id"]) == 3
    assert denials[-1]["code"] == "ticket_invalid"
    assert url.rpartition("/")[2] not in repr(site.events())
    assert ann.get(url).status_code == 200


def test_a_ticket_serves_one_of_twenty_requests_at_once(site, ann, task):
    url = ann.ticket(task)
    with ThreadPoolExecutor(20) as pool:
        statuses = list(pool.map(lambda _: ann.get(url).status_code, range(20)))
    assert sorted(statuses) == [200] + [404] * 19
    assert len(site.events("export.downloaded")) == 1


def test_a_ticket_is_for_one_login_and_one_minute(site, ann, task):
    url = ann.ticket(task)
    refused(site.user("ann/other-login").get(url), 404, "ticket_invalid")
    site.clock.advance(seconds=60)
    refused(ann.get(url), 404, "ticket_invalid")


def test_a_browser_downloads_with_the_cookie_and_a_shared_link_fails(site, ann, task):
    issued = ann.post(f"/export-tasks/{task['id']}/download-ticket")
    url, cookie = ok(issued)["url"], issued.headers["set-cookie"]
    assert all(
        part in cookie for part in ("HttpOnly", "SameSite=strict", f"Path={url}", "Max-Age=60")
    )
    other_url = ann.ticket(task)
    site.http.cookies.clear()
    sent = {"Cookie": cookie.partition(";")[0]}
    refused(site.http.get(url), 401, "unauthenticated")
    refused(site.http.get(other_url, headers=sent), 401, "unauthenticated")
    assert site.http.get(url, headers=sent).status_code == 200


def test_the_login_and_the_access_must_still_hold(site, ann, task):
    url = ann.ticket(task)
    site.host.add("ann", roles=["sales"])
    refused(ann.get(url), 403, "scene_forbidden")
    refused(ann.post(f"/export-tasks/{task['id']}/download-ticket"), 403, "scene_forbidden")
    del site.host.accounts["ann"]
    refused(site.http.get(url), 401, "unauthenticated")


def test_an_overdue_file_is_refused_before_the_sweeper_deletes_it(site, ann, task):
    site.clock.advance(minutes=29, seconds=30)
    url = ann.ticket(task)
    site.service.sweep()
    site.clock.advance(seconds=30)
    refused(ann.get(url), 410, "file_expired")
    assert (ann.task(task)["status"], len(site.stored_files())) == ("expired", 1)
    site.service.sweep()
    site.service.sweep()
    assert site.stored_files() == []
    assert [event["sha256"] for event in site.events("export.expired")] == [task["sha256"]]


def test_ranges(ann, task):
    content, tag = ann.download(task), f'"{task["sha256"]}"'
    for asked, if_range, status, expected in [
        ("bytes=5-", tag, 206, content[5:]),
        ("bytes=2-4", tag, 206, content[2:5]),
        ("bytes=-3", tag, 206, content[-3:]),
        ("bytes=5-", '"another file"', 200, content),
        ("bytes=4-2", tag, 200, content),
    ]:
        response = ann.call("GET", ann.ticket(task), headers={"Range": asked, "If-Range": if_range})
        assert (response.status_code, response.content) == (status, expected)
    refused(
        beyond := ann.call("GET", ann.ticket(task), headers={"Range": "bytes=999-"}),
        416,
        "range_invalid",
    )
    assert beyond.headers["content-range"] == f"bytes */{len(content)}"


@pytest.mark.lengthy
def test_a_file_that_the_store_has_lost_is_gone_and_not_retryable(site):
    task = site.admin.finish(site.admin.submit("people"))
    ticket = site.admin.ticket(task)
    site.stored_files()[0].unlink()
    refused(site.admin.call("GET", ticket), 410, "file_missing")
    refused(site.admin.post(f"/export-tasks/{task['id']}/download-ticket"), 410, "file_missing")
    assert site.events("export.downloaded") == []
    assert site.admin.task(task)["status"] == "expired"
    assert site.admin.download(ok(site.admin.post(f"/export-tasks/{task['id']}/rerun"), 202))


@pytest.mark.parametrize(
    ("label", "stem"),
    [("物联网卡", "物联网卡"), ('a"b\r\nSet-Cookie: x=1/../', "a_b_Set_Cookie_x_1")],
)
def test_any_label_makes_a_safe_file_name(deploy, people, label, stem):
    site = deploy(people(label=label))
    task = site.admin.finish(site.admin.submit("people"))
    response = site.admin.get(site.admin.ticket(task))
    assert (response.status_code, response.headers.get("set-cookie")) == (200, None)
    named = re.fullmatch(
        r"attachment; filename=\"[\w.-]+\"; filename\*=UTF-8''(\S+)",
        response.headers["content-disposition"],
    )
    assert unquote(named[1]) == task["file_name"]
    assert re.fullmatch(rf"{stem}-[0-9a-f]{{12}}\.csv", task["file_name"])
