"""A link in a file lasts; opening it is checked afresh every time."""

import io
import re
from urllib.parse import unquote

import openpyxl
import pytest
import sqlalchemy as sa

from exportgate_iot.backfill import backfill_vouchers
from exportgate_iot.tables import approvals, people, trade
from tests.iot.expected import LINK
from tests.iot.world import AGENT_ROLE, STAFF_ROLE
from tests.support.files import everything_in
from tests.support.site import ok, refused


def resolve(user, ref):
    return user.get(f"/attachments/{ref}/download-url")


def opened(user, ref):
    return user.site.http.get(ok(resolve(user, ref))["download_url"]).content


def upload(user, name, content, record=2, replacing=None):
    path = f"/refunds/{record}/vouchers" + (f"/{replacing}" if replacing else "")
    return user.call("PUT" if replacing else "POST", path, files={"file": (name, content)})


def links(site, record, field="voucher_links"):
    return site.records("refund", {"ids": [record]})[0][field].splitlines()


def stored_path(site, key):
    return site.gate.settings.data_dir / "files" / "attachments" / key


@pytest.mark.lengthy
def test_files_of_any_kind_and_name_are_listed_in_order_and_only_ever_downloaded(site):
    files = {
        "截图 1.png": b"\x89PNG",
        "合同,终版.pdf": b"%PDF",
        "=cmd.docx": b"PK",
        "表&<b>.xlsx": b"PK2",
        "x.html": b"<script>",
    }
    subagent = site.log_in("subagent")
    refs = [ok(upload(subagent, name, content), 201)["ref"] for name, content in files.items()]
    assert all(re.fullmatch("[0-9a-f]{32}", ref) for ref in refs)
    lines = [f"{name}: {LINK}/{ref}" for name, ref in zip(files, refs, strict=True)]
    assert links(site, 2) == lines
    workbook = site.admin.file("refund", "xlsx", {"ids": [2]})
    cell = openpyxl.load_workbook(io.BytesIO(workbook)).active["W2"]
    assert (cell.value, cell.alignment.wrap_text) == ("\n".join(lines), True)
    for ref, (name, content) in zip(refs, files.items(), strict=True):
        found = ok(resolve(subagent, ref))
        response = site.http.get(found["download_url"])
        assert (found["file_name"], response.content) == (name, content)
        assert response.headers["content-type"] == "application/octet-stream"
        assert response.headers["x-content-type-options"] == "nosniff"
        assert unquote(response.headers["content-disposition"]).endswith(f"UTF-8''{name}")
        assert response.headers["content-disposition"].startswith("attachment;")
    assert [event["ref"] for event in site.events("attachment.opened")] == refs


@pytest.mark.slow
def test_no_export_and_no_address_holds_an_object_key(site, format):
    keys = [row.file_key for row in site.world.rows(approvals.attachment)]
    seen = "".join(
        everything_in(site.admin.file(scene, format)).decode(errors="replace")
        for scene in ("refund", "agent_recharge")
    )
    assert set(re.findall(r"https://admin[^\s\"<,]+", seen)) == {
        f"{LINK}/{ref}" for ref in ("voucher1", "voucher2", "internal", "paid")
    }
    assert "attachment-files" not in seen
    seen += resolve(site.admin, "voucher1").text + site.admin.get("/refunds").text
    assert not any(key in seen for key in keys)


@pytest.mark.lengthy
def test_forbidden_and_unknown_are_the_same_404(site):
    agent, other = site.log_in("agent"), site.log_in("other_agent")
    assert (opened(agent, "voucher1"), opened(site.log_in("ops"), "internal")) == (
        b"a picture",
        b"internal",
    )
    answers = [
        resolve(agent, "internal"),
        resolve(other, "voucher1"),
        resolve(agent, "unknown"),
        resolve(agent, "%00"),
    ]
    answers.append(resolve(site.log_in("enterprise"), "voucher1"))
    assert len({refused(answer, 404, "attachment_not_found")["detail"] for answer in answers}) == 1
    refused(resolve(site.user(None), "voucher1"), 401, "unauthenticated")


@pytest.mark.slow
@pytest.mark.parametrize("withdrawn", ["role", "record", "shop"])
def test_access_withdrawn_after_the_export_closes_its_links(site, withdrawn):
    site.grant_everything("refund")
    agent = site.log_in("agent")
    assert f"{LINK}/voucher1".encode() in agent.file("refund")
    ok(resolve(agent, "voucher1"))
    if withdrawn == "role":
        site.world.change(people.role, AGENT_ROLE, enabled=False)
    elif withdrawn == "record":
        site.world.change(trade.refund, 1, shop_id=3)
    else:
        site.world.add(people.account_role, account_id=3, role_id=AGENT_ROLE)
        site.world.change(people.account, 3, shop_id=None)
    refused(resolve(agent, "voucher1"), 404, "attachment_not_found")


@pytest.mark.lengthy
def test_a_signed_address_lasts_five_minutes_and_cannot_be_altered(site):
    url = ok(resolve(site.admin, "voucher1"))["download_url"]
    refused(site.admin.get(url[:-9] + "A" * 9), 404, "attachment_not_found")
    site.clock.advance(seconds=299)
    assert site.http.get(url).content == b"a picture"
    site.clock.advance(seconds=1)
    refused(site.http.get(url), 404, "attachment_not_found")


@pytest.mark.slow
def test_an_address_works_only_for_its_login_and_while_the_record_is_in_sight(site):
    agent = site.log_in("agent")
    url = ok(resolve(agent, "voucher1"))["download_url"]
    assert site.http.get(url).content == b"a picture"  # By the cookie that came with it.
    for other in (site.log_in("agent"), site.admin):
        refused(other.get(url), 404, "attachment_not_found")
    site.world.change(trade.refund, 1, shop_id=3)
    refused(agent.get(url), 404, "attachment_not_found")
    site.world.change(trade.refund, 1, shop_id=1)
    assert agent.get(url).content == b"a picture"
    agent.post("/logout")
    refused(site.http.get(url), 401, "unauthenticated")
    site.http.cookies.clear()
    refused(site.http.get(url), 401, "unauthenticated")


@pytest.mark.slow
def test_a_missing_object_is_reported_only_to_those_who_may_see_it(site):
    key = site.world.rows(approvals.attachment, ref="voucher1")[0].file_key
    stored_path(site, key).unlink()
    assert key not in str(refused(resolve(site.admin, "voucher1"), 410, "attachment_missing"))
    refused(resolve(site.log_in("other_agent"), "voucher1"), 404, "attachment_not_found")


@pytest.mark.slow
def test_replacing_a_voucher_leaves_old_links_on_the_old_file(site):
    agent = site.log_in("agent")
    new = ok(upload(agent, "C:\\scans\\新.png", b"newer", 1, replacing="voucher1"))["ref"]
    assert links(site, 1) == [f"附件1: {LINK}/voucher2", f"新.png: {LINK}/{new}"]
    assert [item["ref"] for item in ok(agent.get("/refunds/1/vouchers"))["items"]] == [
        "voucher2",
        new,
    ]
    assert (opened(agent, "voucher1"), opened(agent, new)) == (b"a picture", b"newer")
    refused(resolve(site.log_in("other_agent"), "voucher1"), 404, "attachment_not_found")
    with pytest.raises(sa.exc.IntegrityError):
        site.world.change(
            approvals.attachment, site.world.rows(approvals.attachment)[0].id, file_key="another"
        )


@pytest.mark.slow
def test_a_refused_upload_changes_nothing(site):
    agent, before = site.log_in("agent"), site.world.rows(approvals.attachment)
    refused(upload(agent, "a", b"x", record=3), 404, "record_not_found")
    for ref in ("internal", "paid", "unknown"):
        refused(upload(agent, "a", b"x", 1, replacing=ref), 404, "record_not_found")
    refused(upload(agent, "a", b""), 422, "invalid_request")
    refused(agent.post("/refunds/1/vouchers", {"file": "x"}), 422, "invalid_request")
    refused(upload(agent, "a", bytes((20 << 20) + 1)), 413, "upload_too_large")
    refused(upload(agent, "a", bytes(21 << 20)), 413, "upload_too_large")
    refused(
        agent.call("POST", "/agent-recharges/1/vouchers", files={"file": b"x"}),
        403,
        "permission_denied",
    )
    refused(upload(site.user(None), "a", b"x"), 401, "unauthenticated")
    assert len(list(stored_path(site, "").iterdir())) == len(before)
    with site.platform.database.writing() as connection:
        connection.exec_driver_sql("CREATE UNIQUE INDEX one_name ON tb_attachment (file_name)")
    assert upload(agent, "回单.pdf", b"x", 1, replacing="voucher1").status_code == 500
    assert site.world.rows(approvals.attachment) == before
    ok(upload(agent, "large", bytes(20 << 20)), 201)


@pytest.mark.slow
def test_a_pending_attachment_fails_only_an_export_that_would_have_its_link(site):
    site.grant_everything("refund")
    usual = {"biz_type": "refund", "biz_id": 1, "kind": "approval", "approval_id": 101}
    waiting = site.world.add(approvals.attachment, **usual, state="pending")
    error = site.admin.failure("refund")
    assert (error["code"], "请先完成附件同步后重试" in error["detail"]) == (
        "attachments_pending",
        True,
    )
    assert len(site.log_in("agent").column("refund")) == 2
    assert len(site.admin.column("refund", {"shop_id": 2})) == 1
    site.admin.grant(STAFF_ROLE, "refund", ["approval_records", "voucher_links"])
    assert len(site.log_in("ops").column("refund")) == 5
    assert "附件同步中" in ok(site.admin.get("/refunds"))["items"][0]["approval_attachment_links"]
    site.world.change(approvals.attachment, waiting, state="unavailable", file_name="微盘\n文件")
    assert links(site, 1, "approval_attachment_links")[1:] == ["微盘 文件: 附件不可用"]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_missing_or_invalid_base_url_refuses_exports_with_links(start):
    for url in (
        None,
        "/admin",
        "admin.example.com",
        "ftp://example.com",
        "https://",
        "https://a.example/?x",
        "http://a b",
    ):
        site = start({"frontend_admin_base_url": url})
        assert (
            "JUNHONG_FRONTEND_ADMIN_BASE_URL"
            in refused(site.admin.request("refund"), 503, "link_base_invalid")["detail"]
        )
    assert site.sql("SELECT id FROM tb_export_task") == []
    site.admin.grant(STAFF_ROLE, "refund", ["refund_no"])
    assert len(site.log_in("ops").column("refund")) == 5
    site = start({"frontend_admin_base_url": " https://example.com/后台/ "})
    assert links(site, 1)[0] == "转账截图.png: https://example.com/后台/export-attachments/voucher1"


@pytest.mark.slow
def test_the_backfill_can_be_run_again(site):
    def backfill():
        return backfill_vouchers(
            site.platform.database, site.service.attachment_store, site.clock()
        )

    def put(key):
        stored_path(site, key).parent.mkdir(exist_ok=True)
        stored_path(site, key).write_bytes(key.encode())

    put("old/a.png")
    put("old/b.pdf")
    site.world.change(
        trade.refund,
        2,
        legacy_vouchers=[{"file_key": "old/a.png", "filename": "旧.png"}, "old/b.pdf", "old/c"],
    )
    site.world.change(
        trade.refund, 3, legacy_vouchers='["old/a.png", "old/a.png", "../../master.key"]'
    )
    site.world.change(trade.refund, 4, legacy_vouchers=[{"url": 1}, "x" * 300])
    site.world.change(trade.recharge, 2, legacy_vouchers={"file_key": "old/b.pdf"})
    first = backfill()
    assert (first.changed, [fault.partition(":")[0] for fault in first.faults]) == (
        7,
        ["refund 2", "refund 3", "refund 4", "refund 4"],
    )
    lines = links(site, 2)
    assert [line.partition(": ")[0] for line in lines] == ["旧.png", "附件2", "附件3"]
    assert lines[2] == "附件3: 附件不可用"
    assert "old/" not in site.admin.file("refund").decode()
    ref = lines[0].rpartition("/")[2]
    assert opened(site.admin, ref) == b"old/a.png"

    assert ok(resolve(site.admin, lines[1].rpartition("/")[2]))["file_name"] == "附件.pdf"
    ok(upload(site.admin, "新.png", b"newer", replacing=ref))
    assert backfill().changed == 0
    put("old/c")
    assert backfill().changed == 1
    assert [line.partition(": https")[0] for line in links(site, 2)] == ["附件1", "附件2", "新.png"]
    refused(
        resolve(site.admin, site.world.rows(approvals.attachment, biz_id=3)[1].ref),
        410,
        "attachment_missing",
    )
