"""A request that names an account is never served as another."""

import pytest

from tests.support.site import ok, refused


def naming(account):
    return {"X-Exportgate-Account": account}


@pytest.mark.backends("sqlite")
def test_a_request_for_another_account_is_refused_and_makes_no_task(site):
    for other in (":ann", "north:1", "1", "", ":%ff"):
        refused(site.admin.request("people", headers=naming(other)), 409, "account_changed")
    assert ok(site.admin.get("/export-tasks"))["items"] == []
    assert {event["account_id"] for event in site.events("export.denied")} == {"1"}
    ok(site.admin.call("GET", "/export-tasks", headers=naming(":1")))


@pytest.mark.backends("sqlite")
def test_an_id_and_a_tenant_may_hold_any_character(site):
    site.host.add("odd", id="a:张", tenant="n:1")
    odd = site.user("odd")
    account = ok(odd.call("GET", "/export-account", headers=naming("n%3A1:a%3A%E5%BC%A0")))
    assert (account["tenant"], account["id"]) == ("n:1", "a:张")
