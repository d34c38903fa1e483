"""Who took this customer's data?"""

import pytest
import sqlalchemy as sa

from exportgate import Text
from tests.support.site import ok, refused


def look_up(site, value, **more):
    return ok(site.security.post("/export-lookups", {"value": value, **more}))


def holders(site, value, **more):
    return [
        (item["account"]["id"], item["field"]) for item in look_up(site, value, **more)["items"]
    ]


@pytest.fixture(params=["indexed", "not indexed"])
def site(site, request):
    """Ann takes department 10 masked. Later bob takes everyone's plain phones, but no names."""
    site.ann.file("people", "xlsx")
    site.clock.advance(minutes=1)
    site.bob.file("people", plain=True)
    if request.param == "indexed":
        site.do_chore("ledger index")
    return site


def test_every_identifying_field_and_every_plain_masked_field_is_covered(site):
    assert holders(site, 2) == [("bob", "id"), ("ann", "id")]
    assert holders(site, "5") == [("bob", "id")]
    assert holders(site, "Bob") == [("ann", "name")]
    assert holders(site, "13800000001") == [("bob", "phone")]
    assert holders(site, "138****0001") == holders(site, "13800000009") == []
    answer = look_up(site, "13800000005", scene="people")
    (item,) = answer["items"]
    assert (item["scene"], item["field_label"], item["is_exact"]) == ("people", "Phone", True)
    assert [download["account_id"] for download in item["downloads"]] == ["bob"]
    assert (answer["searched"], answer["notes"]) == (2, [])
    assert answer["searched_fields"] == ["Staff · Id", "Staff · Name", "Staff · Phone"]


@pytest.mark.lengthy
def test_a_phone_is_found_as_people_type_it(site):
    for typed in [
        "138 0000 0001",
        "+86 138-0000-0001",
        "+8613800000001",
        "8613800000001",
        "0086 138–0000–0001",
        "\u202d１３８００００００01 ",
    ]:
        assert holders(site, typed) == [("bob", "phone")], typed


def test_the_value_is_not_written_down(site, caplog):
    caplog.set_level("DEBUG", "exportgate")
    look_up(site, "13800000003")
    site.ann.post("/export-lookups", {"value": "13800000003"})
    site.security.post("/export-lookups", {"value": "13800000003", "scene": "none"})
    site.security.post("/export-lookups", {"value": ["13800000003"]})
    site.security.post("/export-lookups", {"13800000003": 1})
    assert [event["total"] for event in site.events("lookup.made")] == [1]
    assert len(site.events("export.denied")) >= 3
    assert "13800000003" not in site.everything_stored() + repr(caplog.records)


def test_it_goes_page_by_page(site):
    first = look_up(site, "1", limit=1)
    second = look_up(site, "1", limit=1, cursor=first["next"])
    assert [page["items"][0]["account"]["id"] for page in (first, second)] == ["bob", "ann"]
    assert (second["next"], first["searched"] + second["searched"]) == (None, 2)
    refused(
        site.security.post("/export-lookups", {"value": "1", "cursor": "x"}), 422, "invalid_request"
    )


def test_it_says_what_it_could_not_search(site):
    ledgers = sorted((site.gate.settings.data_dir / "files" / "ledger").glob("*/*"))
    ledgers[0].unlink()
    ledgers[1].write_bytes(b"12345678")
    answer = look_up(site, "1")
    assert (answer["items"], answer["searched"]) == ([], 0)
    assert "2 exports were not searched" in answer["notes"][0]


def test_a_changed_index_hides_no_export(site):
    site.sql("UPDATE tb_export_ledger_index SET prefixes = :none", none=b"abc")
    assert holders(site, "5") == [("bob", "id")]


def test_another_tenant_finds_nothing(site):
    site.host.add("other", super_admin=True, tenant="elsewhere")
    answer = ok(site.user("other").post("/export-lookups", {"value": "1"}))
    assert (answer["items"], answer["searched"]) == ([], 0)


def test_a_stored_phone_or_address_is_found_in_another_spelling(deploy, values):
    stored = [
        "+55 (12) 3923-5555",
        "(514) 721-4711",
        "Ann.Lee@Example.com",
        "A-17",
        "0571-8888888",
        "8613800000014",
        "+14155550110",
        "13800000016 / 13800000017",
        "0755-86012345 ext 12",
        "11010119900000001X",
        "13800000021转12",
        "13800000022 13800000023\n13800000024|13800000025",
        "021-63456789-802",
        "030/12345678",
        "+47 22 34 56 78",
        "+44 (0)20 7946 0958 or +44 161 496 0123",
    ]
    site = deploy(values(sa.Text, stored, Text, identifying=True))
    site.admin.file("values")
    for typed, is_exact in {
        "+55 (12) 3923-5555": True,
        "551239235555": False,
        "12 3923 5555": False,
        "5147214711": False,
        "ann.lee@example.com": False,
        "a-17": False,
        "05718888888": False,
        "13800000014": False,
        "415 555 0110": False,
        "13800000017": False,
        "075586012345": False,
        "110101 1990 0000 001x": False,
        "13800000021": False,
        "13800000022x3": False,
        "13800000023": False,
        "13800000024 分机 5": False,
        "13800000025": False,
        "021-63456789": False,
        "030 12345678": False,
        "1-514-721-4711": False,
        "22345678": False,
        "+86-21-63456789-802": False,
        "+49 30/12345678": False,
        "+442079460958": False,
        "0161 496 0123": False,
        "0047 22345678": False,
    }.items():
        assert [item["is_exact"] for item in look_up(site, typed)["items"]] == [is_exact], typed
    assert holders(site, "17") == holders(site, "3923-5555") == []
    assert holders(site, "+45 22 34 56 78") == []


def test_a_ledger_key_that_leads_out_of_the_store_spoils_no_other_search(site):
    site.sql(
        "UPDATE tb_export_marks SET ledger_key = '../state.db'"
        " WHERE task_id IN (SELECT id FROM tb_export_task WHERE owner_id = 'ann')"
    )
    site.do_chore("ledger index")
    answer = look_up(site, "1")
    assert [item["account"]["id"] for item in answer["items"]] == ["bob"]
    assert "not searched" in answer["notes"][0]
    leak = "\n".join(f"1380000000{number}" for number in range(1, 6))
    answer = ok(site.security.call("POST", "/export-inquiries", files={"file": leak.encode()}))
    assert [match["account"]["id"] for match in answer["matches"]] == ["bob"]
    assert len(answer["notes"]) == 1
