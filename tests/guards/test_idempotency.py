"""A request that is sent again with its Idempotency-Key makes no second task."""

import pytest

from exportgate import ExportGate, Settings
from tests.support.host import Clock, Host
from tests.support.site import Site, ok, refused

KEY = {"Idempotency-Key": "sample-key"}
FEW = {"max": 3}
SECRET = "a-sample-secret-of-at-least-32-characters"


def test_a_repeat_gives_the_first_task_as_it_is_now(site):
    def send():
        filters = FEW | {"pageNum": 2}
        return ok(site.ann.request("clients", "CSV", filters, KEY, order=" -id", reason=""), 202)

    first = send()
    site.work()
    again = send()
    assert (again["id"], again["status"]) == (first["id"], "completed")
    assert len(site.events("export.requested")) == 1


@pytest.mark.parametrize(
    "change", [{"filters": {"max": 4}}, {"format": "xlsx"}, {"reason": "x"}, {"scene": "leads"}]
)
@pytest.mark.backends("sqlite")
def test_the_same_key_with_another_request_is_refused(site, change):
    request = {"scene": "clients", "filters": FEW, "headers": KEY}
    ok(site.ann.request(**request), 202)
    refused(site.ann.request(**request | change), 422, "idempotency_key_reused")
    assert len(site.events("export.requested")) == 1


def test_each_account_has_its_own_keys(site):
    users = (site.ann, site.bob, site.user("ann/another-login"))
    ann, bob, again = (ok(one.request("clients", "csv", FEW, KEY), 202) for one in users)
    assert ann["id"] == again["id"] != bob["id"]


@pytest.mark.parametrize("filters", [{}, {"earns": 29_999}], ids=["full", "guarded"])
def test_repeats_at_once_share_one_proof_and_the_last_free_place(guarded, at_once, filters):
    site = guarded(max_unfinished_tasks=1)
    user = site.admin if filters else site.ann
    challenge = refused(user.request("clients", "csv", filters, KEY), 403, "step_up_required")
    headers = KEY | user.prove(challenge)
    answers = at_once(lambda _: user.request("clients", "csv", filters, headers), range(8))
    answers.append(user.request("clients", "csv", filters, KEY))
    assert len({ok(answer, 202)["id"] for answer in answers}) == 1
    assert len(site.events("export.requested")) == 1


def test_of_different_requests_at_once_with_one_key_only_one_is_taken(site, at_once):
    answers = at_once(lambda n: site.ann.request("clients", "csv", {"max": n}, KEY), range(1, 7))
    assert sorted(answer.status_code for answer in answers) == [202] + [422] * 5


def test_a_request_that_failed_halfway_leaves_its_key_free(site):
    with site.log_refusing_events():
        assert site.ann.request("clients", "csv", FEW, KEY).status_code == 503
    ok(site.ann.request("clients", "csv", {"max": 4}, KEY), 202)


def test_a_rerun_is_made_once_and_is_not_the_request_that_it_repeats(site):
    task = site.ann.finish(ok(site.ann.request("clients", "csv", FEW, KEY), 202))
    site.clock.advance(hours=1)
    path = f"/export-tasks/{task['id']}/rerun"
    refused(site.ann.post(path, headers=KEY), 422, "idempotency_key_reused")
    reruns = [ok(site.ann.post(path, headers={"Idempotency-Key": "2"}), 202) for _ in range(2)]
    assert reruns[0]["id"] == reruns[1]["id"] != task["id"]


@pytest.mark.parametrize("key", ["", "k" * 256, "a\tb"])
@pytest.mark.backends("sqlite")
def test_an_invalid_key_is_refused(site, key):
    answer = site.ann.request("clients", "csv", FEW, {"Idempotency-Key": key})
    assert "Idempotency-Key" in refused(answer, 422, "invalid_request")["detail"]


@pytest.mark.backends("sqlite")
def test_the_id_is_pinned_and_is_found_after_the_secret_is_rotated(guarded):
    before = guarded(master_secret=SECRET)
    first = ok(before.ann.request("clients", "csv", FEW, KEY), 202)
    after = guarded(master_secret=SECRET.upper(), old_master_secrets=SECRET)
    again = ok(after.ann.request("clients", "csv", FEW, KEY), 202)
    assert first["id"] == again["id"] == "f4feca183f4f3251d74e2eca16e6a3ab"


@pytest.mark.backends("sqlite")
def test_a_listed_origin_may_send_the_key(people, place):
    origin = "https://admin.example.com"
    settings = Settings(**place)
    site = Site(ExportGate([people()], Host(), settings=settings, clock=Clock(), origins=[origin]))
    asked = {
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "idempotency-key",
    }
    answer = site.http.options("/api/admin/export-tasks", headers=asked)
    site.close()
    assert answer.headers["Access-Control-Allow-Headers"] == "idempotency-key"
