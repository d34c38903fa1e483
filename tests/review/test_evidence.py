"""A period's events can be taken away, and proved with the public key alone."""

import hashlib
import io
import json
from base64 import b64decode

import openpyxl
import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from exportgate.review import evidence
from tests.support.site import refused
from tests.support.tampering import change_event, delete_event

MARCH_2 = {"from": "2026-03-02", "to": "2026-03-02"}


@pytest.fixture
def site(site):
    """Exports on three days. On the second, another tenant is at work too."""
    site.host.add("other", super_admin=True, tenant="elsewhere")
    for reason in ("first day", "=second day", "third day"):
        site.ann.file("people", reason=reason)
        site.user("other").request("people")
        site.bob.file("people", reason="<r>&</r>")
        site.clock.advance(days=1)
    return site


def take(site, **query):
    response = site.security.get("/export-audit/bundle", **query)
    assert response.status_code == 200, response.text
    return response.content


@pytest.fixture
def prove(command, public_key, tmp_path):
    def run(content):
        path = tmp_path / "bundle.jsonl"
        path.write_bytes(content)
        arguments = ("audit", "verify", "--public-key", public_key, "--file", path)
        result = command(*arguments, as_auditor=True)
        return result.exit_code, result.stdout

    return run


def of_march_2(site):
    day = [event for event in site.events() if event["at"].startswith("2026-03-02")]
    return [event for event in day if event["tenant"] is None]


@pytest.mark.lengthy
def test_a_bundle_has_just_the_period_and_the_tenant(site, prove):
    bundle = take(site, **MARCH_2)
    events = [json.loads(line)["event"] for line in bundle.splitlines()[1:-1]]
    assert events == of_march_2(site)
    assert len(events) == 8
    assert not any(text in bundle for text in (b"elsewhere", b"first day", b"third day"))
    code, said = prove(bundle)
    assert (code, "all 8 events from 2026-03-02T00:00:00.000Z until 2026-03-03" in said) == (
        0,
        True,
    )
    assert site.events("audit.read")[-1]["search"]["report"] == "bundle"


@pytest.mark.lengthy
def test_it_can_be_proved_by_the_format_alone(site, public_key):
    *lines, last = take(site, **MARCH_2).splitlines(keepends=True)
    manifest = json.loads(last)["manifest"]
    digest = hashlib.sha256(b"".join(lines)).hexdigest()
    (signature,) = manifest["signatures"].values()
    message = f"exportgate bundle 1\n{digest}\n8\n\n".encode()
    load_pem_public_key(public_key.read_bytes()).verify(b64decode(signature), message)
    assert manifest["sha256"] == digest


@pytest.mark.parametrize(
    "query", [{}, {"from": "2026-03-03", "to": "2030-01-01"}, {"to": "2020-01-01"}], ids=str
)
@pytest.mark.lengthy
def test_an_open_or_empty_period_is_proved_too(site, prove, query):
    assert prove(take(site, **query))[0] == 0


@pytest.mark.lengthy
def test_a_mail_programs_line_ends_do_no_harm(site, prove):
    assert prove(b"\xef\xbb\xbf" + take(site, **MARCH_2).replace(b"\n", b"\r\n") + b"\r\n")[0] == 0


@pytest.mark.lengthy
def test_any_change_to_the_file_shows(site, prove):
    bundle = take(site, **MARCH_2)
    lines = bundle.splitlines(keepends=True)
    for changed in [
        bundle.replace(b"Sample ann", b"Sample bob"),
        bundle.replace(b'"until":"2026-03-03', b'"until":"2026-03-09'),
        bundle.replace(b'"events":8', b'"events":7'),
        b"".join(lines[:3] + lines[4:]),
        b"".join([lines[0], lines[2], lines[1], *lines[3:]]),
        b"".join(lines[:-1]),
        bundle + lines[1],
        bundle[:-30],
    ]:
        code, said = prove(changed)
        assert (code, said[:10]) == (1, "NOT INTACT")


@pytest.mark.parametrize("index", [0, 3, -1])
@pytest.mark.parametrize("hiding", ["delete", "at = '2020-01-01'", "tenant = 'elsewhere'"])
@pytest.mark.lengthy
def test_an_event_that_was_hidden_beforehand_makes_it_incomplete(site, prove, index, hiding):
    seq = of_march_2(site)[index]["seq"]
    if hiding == "delete":
        delete_event(site, seq)
    else:
        change_event(site, seq, hiding)
    code, said = prove(take(site, **MARCH_2))
    assert (code, said[:12], f"event {seq} " in said) == (1, "NOT COMPLETE", True)
    book = openpyxl.load_workbook(io.BytesIO(take(site, **MARCH_2, format="xlsx")))
    assert book.active["A1"].value.startswith("NOT COMPLETE")


@pytest.mark.lengthy
def test_tampering_before_the_period_does_not_spoil_it(site, prove):
    delete_event(site, 2)
    site.find()
    assert prove(take(site, **MARCH_2))[0] == 0


@pytest.mark.lengthy
def test_a_month_cut_from_the_shipped_log_is_told_to_be_a_bundle(site, prove):
    site.do_chores()
    lines = site.gate.settings.shipped_file.read_bytes().splitlines(keepends=True)
    assert "ask for a bundle" in prove(b"".join(lines[10:]))[1]


@pytest.mark.lengthy
def test_the_workbook_has_the_same_events_as_text(site):
    book = openpyxl.load_workbook(io.BytesIO(take(site, **MARCH_2, format="xlsx")))
    header, *rows = book.worksheets[0].iter_rows()
    assert [row[0].value for row in rows] == [event["seq"] for event in of_march_2(site)]
    assert [cell.value for cell in rows[0][1:4]] == [
        "2026-03-02 04:00:00",
        "Requested",
        "Sample ann (ann)",
    ]
    assert "Reason: =second day" in rows[0][-1].value
    assert {cell.data_type for row in [header, *rows] for cell in row} <= {"s", "n"}


@pytest.mark.lengthy
def test_too_long_a_workbook_and_a_backward_period_are_refused(site, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_EVENTS", 7)
    path = "/export-audit/bundle"
    refused(site.security.get(path, **MARCH_2, format="xlsx"), 422, "too_many_events")
    backward = {"from": "2026-03-03", "to": "2026-03-02"}
    for route in (path, "/export-audit", "/export-audit/volume"):
        refused(site.security.get(route, **backward), 422, "invalid_request")
    refused(site.ann.get(path), 403, "permission_denied")
