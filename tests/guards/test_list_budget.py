"""A list is no way around the export's guards."""

import pytest

from exportgate import Policy
from exportgate.web import list_router
from tests.support.site import ok, refused


@pytest.fixture
def start(guarded):
    return lambda **options: guarded(
        routers=[list_router({"/clients": "clients", "/leads": "leads"})], **options
    )


@pytest.mark.lengthy
def test_five_thousand_rows_in_24_hours_for_each_account_and_scene(start):
    site = start()
    for _ in range(50):
        ok(site.bob.get("/clients", limit=100))
        site.clock.advance(minutes=1)
    assert (
        "export" in refused(site.bob.get("/clients", limit=1), 429, "list_budget_spent")["detail"]
    )
    refused(site.bob.get("/clients", ids=0), 429, "list_budget_spent")
    ok(site.bob.get("/leads"))
    ok(site.ann.get("/clients"))
    assert site.bob.column("clients", {"max": 1}) == ["1"]
    site.clock.advance(hours=23, minutes=11)
    site.service.sweep()
    ok(site.bob.get("/clients", limit=100))
    refused(site.bob.get("/clients", limit=1), 429, "list_budget_spent")


def test_pages_asked_for_at_once_do_not_pass_it_together(start, at_once):
    site = start(policy=Policy(scenes={"clients": {"list_rows": 35}}))
    answers = at_once(lambda _: site.bob.get("/clients", limit=10))
    assert sorted(answer.status_code for answer in answers) == [200] * 3 + [429] * 17
    assert sum(event["row_count"] for event in site.events("list.read")) == 30


@pytest.mark.slow
@pytest.mark.backends("sqlite")
def test_small_pages_raise_the_signal_too(start):
    site = start()
    for _ in range(334):
        ok(site.bob.get("/clients", limit=6))
    site.do_chores()
    assert [event["signal"] for event in site.events("signal.raised")] == ["paging_through"]


@pytest.mark.slow
@pytest.mark.backends("sqlite")
def test_pages_between_refusals_do_not_hide_those(start):
    site = start()
    for _ in range(5):
        refused(site.bob.get("/export-audit"), 403, "permission_denied")
        for _ in range(80):
            ok(site.bob.get("/clients", ids=0))
    site.do_chores()
    assert [event["signal"] for event in site.events("signal.raised")] == ["repeated_denials"]
