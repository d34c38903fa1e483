"""A stolen token gains nothing by changing the account's addresses."""

import re
from dataclasses import replace

import pytest

from exportgate import ALL, Account, Policy
from exportgate.hosts import Hosted
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite")

FEW = {"max": 2}


@pytest.fixture
def site(guarded, mail):
    site = guarded(policy=Policy(scenes={"leads": {"encryption": "always"}}), **mail.settings)
    site.host.has_trusted_addresses = lambda account: False
    return site


def change_address(site):
    site.host.accounts["ann"] = replace(site.host.accounts["ann"], email="other@example.com")


def test_no_code_is_offered_or_sent(site, mail):
    asked = refused(site.ann.request("clients"), 403, "step_up_required")
    assert asked["methods"] == ["password"]
    answer = site.ann.post(f"/export-step-ups/{asked['challenge_id']}/code", {"method": "email"})
    refused(answer, 422, "method_unavailable")
    assert mail.messages == []
    site.host.has_password = lambda account: False
    refused(site.ann.request("clients"), 403, "no_step_up_method")


def test_only_an_encrypted_export_needs_step_up_for_its_address(site):
    ok(site.ann.request("clients", filters=FEW), 202)
    for scene, members in [("clients", {"encrypt": True}), ("leads", {})]:
        asked = refused(site.ann.request(scene, filters=FEW, **members), 403, "step_up_required")
        assert asked["guards"][0]["code"] == "untrusted_address"
        assert "ann@example.com" in asked["detail"]


def test_a_proof_does_not_hold_for_another_address(site):
    proof = site.ann.prove(site.ann.request("leads", filters=FEW).json())
    change_address(site)
    asked = refused(site.ann.request("leads", filters=FEW, headers=proof), 403, "step_up_required")
    assert asked["proof_rejected"]
    assert "other@example.com" in asked["detail"]


def test_the_password_goes_to_the_address_that_the_owner_confirmed(site, mail):
    task = site.ann.submit("leads", filters=FEW)
    change_address(site)
    assert site.ann.finish(task)["status"] == "completed"
    assert re.search(r"(\w{5}-){3}\w{5}", "".join(mail.to("ann@example.com")))
    assert mail.to("other@example.com") == []
    (requested,) = site.events("export.requested")
    assert "ann@example.com" in requested["guards"][0]["detail"]


@pytest.mark.parametrize(
    ("options", "methods"),
    [({}, ["password", "email"]), ({"trusted_addresses": False}, ["password"])],
)
def test_a_hosted_identity_is_trusted_unless_it_says_otherwise(
    deploy, people, mail, options, methods
):
    host = Hosted(
        login=lambda token: token,
        find=lambda id_, _: Account(id_, "Sample", super_admin=True, email="ann@example.com"),
        rows=lambda *_: ALL,
        roles=lambda _: [],
        password=lambda *_: False,
        **options,
    )
    site = deploy(people(), host=host, policy=Policy(full_rows=1), **mail.settings)
    asked = refused(site.user("ann").request("people"), 403, "step_up_required")
    assert asked["methods"] == methods
