"""A step-up code goes to the country that the account's number is in, or nowhere."""

from dataclasses import replace

import pytest

from exportgate import Settings, SetupError
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite")


@pytest.fixture
def send_code(guarded, gateway):
    def send(phone, **settings):
        site = guarded(sms_url=f"json://{gateway.address}/{{phone}}", **settings)
        site.host.accounts["ann"] = replace(site.host.accounts["ann"], phone=phone)
        asked = refused(site.ann.request("clients"), 403, "step_up_required")
        return site.ann.post(f"/export-step-ups/{asked['challenge_id']}/code", {"method": "sms"})

    return send


@pytest.mark.parametrize(
    ("phone", "settings", "expected"),
    [
        ("138 0000 0001", {"sms_country_code": "86"}, "8613800000001"),
        ("13800000001", {"language": "zh"}, "8613800000001"),
        ("13800000001", {"timezone": "Asia/Shanghai"}, "8613800000001"),
        ("8613800000001", {"sms_country_code": "86"}, "8613800000001"),
        ("0086 13800000001", {}, "8613800000001"),
        ("+1 415 555 0100", {"sms_country_code": "86"}, "14155550100"),
        ("1 415 555 0100", {"sms_country_code": 1, "language": "zh"}, "14155550100"),
        ("(415) 555-0100", {"sms_country_code": "+1"}, "14155550100"),
        ("07700 900123", {"sms_country_code": "44"}, "447700900123"),
    ],
)
def test_a_number_is_sent_with_its_country_code(send_code, gateway, phone, settings, expected):
    ok(send_code(phone, **settings))
    assert [path for path, _ in gateway.messages] == [f"/{expected}"]


@pytest.mark.parametrize("settings", [{}, {"sms_country_code": "44"}])
def test_nothing_is_sent_to_a_number_that_may_be_in_either_of_two_countries(
    send_code, gateway, settings
):
    refused(send_code("13800000001", **settings), 503, "message_undelivered")
    assert gateway.messages == []


def test_a_country_is_given_by_its_calling_code():
    with pytest.raises(SetupError, match=r"EXPORTGATE_SMS_COUNTRY_CODE.*calling code"):
        Settings(sms_country_code="CN")
