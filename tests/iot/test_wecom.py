"""The sync copies approvals and their files, and shows its failures.

It can be stopped and run again at any point.
"""

import os
import subprocess
import threading

import pytest

from exportgate_iot.tables import approvals, metadata, people, trade
from tests.iot.wecom_server import CORP_ID, RANGE_LIMIT, SECRET, File, running_wecom
from tests.iot.world import at
from tests.support.server import COMMAND, environment_of, eventually, run, serving
from tests.support.site import ok, refused

SUBMITTED = int(at("2026-01-10 09:00").timestamp())
REVIEW = File("核查 单.pdf", b"review")
FORM = File("申请.json", b'{"errcode": 1}')
TABLE = File("明细.xlsx", b"table")


def detail(number="refund-2", files=(FORM,), **more):
    def holding(*held):
        return {"control": "File", "value": {"files": [{"file_id": file} for file in held]}}

    acted = {"speech": "同意退款", "sptime": SUBMITTED + 3600}
    contents = [{"control": "Text", "value": {"text": f" {number} "}}, holding(*files)]
    contents.append({"control": "Table", "value": {"children": [{"list": [holding(TABLE)]}]}})
    return {
        "sp_status": 1,
        "template_id": "refunds",
        "apply_time": SUBMITTED,
        "apply_data": {"contents": contents},
        "sp_record": [
            {
                "sp_status": 4,
                "details": [
                    {"approver": {"userid": "u1"}, "sp_status": 4, "media_id": [REVIEW], **acted}
                ],
            },
            {
                "sp_status": 1,
                "details": [{"approver": {"userid": "u2"}, "sp_status": 1, "sptime": ""}],
            },
        ],
        "process_list": {
            "node_list": [
                {
                    "node_type": 1,
                    "sp_status": 4,
                    "sub_node_list": [{"userid": "u1", "sp_yj": 4, "media_ids": [REVIEW], **acted}],
                },
                {"node_type": 2, "sub_node_list": [{"userid": "copied"}]},
                {
                    "node_type": 1,
                    "sp_status": 1,
                    "sub_node_list": [{"userid": "u2", "sp_yj": 1, "sptime": 0}],
                },
            ]
        },
        "comments": [],
    } | more


@pytest.fixture
def wecom():
    with running_wecom() as fake:
        fake.approvals["sp-1"] = detail()
        yield fake


@pytest.fixture
def own(wecom):
    return {
        "wecom_corp_id": CORP_ID,
        "wecom_secret": SECRET,
        "wecom_base_url": wecom.url,
        "wecom_refund_template": "refunds",
    }


@pytest.fixture
def site(start, own):
    return start(own)


def sync(site):
    return site.platform.sync.run(site.service.attachment_store).faults


def row(site):
    return site.records("refund", {"ids": [2]})[0]


def files(site):
    """What the export's links open, by name."""
    found = {}
    for name, _, url in (
        line.partition(": ") for line in row(site)["approval_attachment_links"].splitlines()
    ):
        assert name not in found
        signed = url.startswith("https") and ok(
            site.admin.get(f"/attachments/{url.rpartition('/')[2]}/download-url")
        )
        found[name] = site.http.get(signed["download_url"]).content if signed else url
    return found


ALL_THREE = {file.name: file.content for file in (FORM, TABLE, REVIEW)}


@pytest.mark.lengthy
def test_an_approval_is_found_and_copied_with_each_file_once(site, wecom, caplog):
    caplog.set_level("DEBUG")
    site.world.change(people.account, 2, wecom_user_id="u1")
    wecom.approvals["other template"] = detail("refund-3", template_id="leave")
    wecom.approvals["withdrawn"] = detail("refund-99", sp_status=4)
    assert sync(site) == []
    summary = row(site)
    assert (summary["approval_source"], summary["approval_status"]) == ("企业微信", "审批中")
    assert summary["current_node_name"] == "第2级审批"
    assert (
        summary["approval_records"]
        == "2026-01-10 10:00:00 第1级审批 示例ops 转审 同意退款 附件 1 个"
    )
    assert files(site) == ALL_THREE
    assert [known.sp_no for known in site.world.rows(approvals.approval) if known.sp_no] == ["sp-1"]

    downloads = wecom.calls.count("get")
    assert sync(site) == []
    assert (row(site), wecom.calls.count("get"), wecom.calls.count("gettoken")) == (
        summary,
        downloads,
        1,
    )
    kept = repr(
        [[site.world.rows(table) for table in metadata.tables.values()], summary, caplog.messages]
    )
    assert not any(secret in kept for secret in (SECRET, "sample-access-token", "sample-media-id"))


@pytest.mark.slow
def test_an_approval_in_the_older_form_has_its_steps_too(site, wecom):
    del wecom.approvals["sp-1"]["process_list"]
    assert sync(site) == []
    assert (row(site)["current_node_name"], files(site)) == ("第2级审批", ALL_THREE)
    assert "第1级审批 u1 转审" in row(site)["approval_records"]


@pytest.mark.slow
def test_approved_is_not_final(site, wecom):
    sync(site)
    wecom.approvals["sp-1"]["sp_status"] = 2
    sync(site)
    assert (row(site)["approval_status"], row(site)["current_node_name"]) == ("已通过", "")
    late = {
        "commentUserInfo": {"userid": "u3"},
        "commenttime": SUBMITTED + 7200,
        "commentcontent": "补充",
        "commentid": "c",
    }
    wecom.approvals["sp-1"] |= {
        "sp_status": 6,
        "comments": [late | {"media_id": [File("补充.png", b"late")]}],
    }
    site.clock.advance(hours=12)
    assert sync(site) == []
    site.admin = site.log_in("admin")
    assert row(site)["approval_status"] == "通过后撤销"
    assert row(site)["approval_records"].endswith("\n2026-01-10 11:00:00 u3 评论 补充 附件 1 个")
    assert files(site) == ALL_THREE | {"补充.png": b"late"}


@pytest.mark.slow
def test_large_files_come_in_ranges_and_unreachable_ones_are_said_to_be(site, wecom):
    large = File("录像.mp4", os.urandom(RANGE_LIMIT + 5))
    wecom.approvals["sp-1"] = detail(files=[File("微盘", None), large])
    assert sync(site) == []
    assert files(site) == {
        "附件1": "附件不可用",
        large.name: large.content,
        TABLE.name: b"table",
        REVIEW.name: b"review",
    }


@pytest.mark.slow
def test_temporary_faults_are_retried(site, wecom):
    wecom.faults["getapprovalinfo"] = [-1, 45009, "http", None, 40014]
    wecom.faults["getapprovaldetail"] = [wecom.tokens.clear, 45033]
    wecom.faults["get"] = ["cut", 40001]
    assert sync(site) == []
    assert (files(site), wecom.calls.count("gettoken")) == (ALL_THREE, 4)


@pytest.mark.slow
def test_an_uncopied_file_fails_the_export_until_a_later_sync_copies_it(site, wecom):
    wecom.faults["get"] = ["cut"] * 5
    (fault,) = sync(site)
    status = ok(site.admin.get("/wecom-sync"))
    assert (status["error"], status["pending_attachments"], list(status["failing_approvals"])) == (
        fault,
        1,
        ["sp-1"],
    )
    refused(site.log_in("agent").get("/wecom-sync"), 403, "permission_denied")
    assert site.admin.failure("refund")["code"] == "attachments_pending"
    assert sync(site) == []
    assert files(site) == ALL_THREE
    assert ok(site.admin.get("/wecom-sync"))["error"] is None


@pytest.mark.slow
def test_an_approval_that_was_never_read_is_not_exported_as_having_no_files(site, wecom):
    site.world.add(approvals.approval, biz_type="refund", biz_id=2, source="wecom", sp_no="later")
    wecom.approvals = {"broken": detail("refund-4", sp_record=[{"details": [{}]}])}
    assert site.admin.failure("refund")["code"] == "attachments_pending"
    assert ok(site.admin.get("/wecom-sync"))["unread_approvals"] == 1
    assert sorted(fault.partition(":")[0] for fault in sync(site)) == [
        "Approval broken",
        "Approval later",
    ]
    assert files(site) == {"附件1": "附件不可用"}
    wecom.approvals["later"] = detail()
    sync(site)
    assert files(site) == ALL_THREE


@pytest.mark.slow
def test_an_approval_without_its_record_is_shown_and_tied_once_that_exists(site, wecom):
    wecom.approvals["sp-1"] = detail("退款单号：RFD-7。")
    assert len(sync(site)) == 1
    assert list(ok(site.admin.get("/wecom-sync"))["failing_approvals"]) == ["sp-1"]
    site.world.change(trade.refund, 2, refund_no="RFD-7")
    assert (sync(site), files(site)) == ([], ALL_THREE)


@pytest.mark.slow
def test_a_corrected_template_gets_its_own_look_back(start, own):
    sync(start(own | {"wecom_refund_template": "typo"}))
    site = start(own)
    assert (sync(site), files(site)) == ([], ALL_THREE)


@pytest.mark.slow
def test_a_file_put_before_a_copied_one_is_copied_too(site, wecom):
    sync(site)
    wecom.approvals["sp-1"] = detail(files=[File("新.txt", b"new"), FORM])
    assert (sync(site), files(site)) == ([], ALL_THREE | {"新.txt": b"new"})


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
@pytest.mark.parametrize(
    ("path", "faults", "said"),
    [
        ("gettoken", [40001], "the secret is wrong"),
        ("getapprovalinfo", [60020], "trusted IPs"),
        ("getapprovaldetail", [301055], "may not read approvals"),
        ("getapprovalinfo", ["http"] * 5, "failed 5 times"),
        ("getapprovalinfo", [40014] * 2, "errcode 40014"),
    ],
)
def test_a_permanent_fault_is_named_and_loses_nothing(site, wecom, path, faults, said):
    wecom.faults[path] = list(faults)
    (fault,) = sync(site)
    assert said in fault
    assert wecom.calls.count(path) == len(faults)
    assert not any(secret in fault for secret in (SECRET, "sample-access-token"))
    assert sync(site) == []
    assert files(site) == ALL_THREE


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_forbidden_approval_holds_up_no_other(site, wecom):
    site.world.add(approvals.approval, biz_type="refund", biz_id=3, source="wecom", sp_no="linked")
    wecom.approvals = {"new": detail("refund-4"), "linked": detail("refund-3"), "sp-1": detail()}
    wecom.forbidden = {"new", "linked"}
    assert [fault.partition(":")[0] for fault in sync(site)] == ["Approval new", "Approval linked"]
    assert files(site) == ALL_THREE
    wecom.forbidden = set()
    assert sync(site) == []
    assert ok(site.admin.get("/wecom-sync"))["failing_approvals"] == {}


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_forbidden_templates_stop_the_sync_only_if_all_are(start, own, wecom):
    site = start(own | {"wecom_recharge_template": "recharges"})
    wecom.forbidden = {"refunds", "recharges"}
    assert sync(site)[0].startswith("The sync stopped: the application may not read approvals")
    wecom.forbidden = {"recharges"}
    (fault,) = sync(site)
    assert "list of template recharges" in fault
    assert files(site) == ALL_THREE


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_period_that_is_too_long_is_narrowed_and_nothing_is_skipped(site, wecom):
    wecom.longest_period = 0
    (fault,) = sync(site)
    assert "even one minute" in fault
    assert wecom.calls.count("getapprovalinfo") < 20
    wecom.longest_period = 8 * 86400
    assert (sync(site), files(site)) == ([], ALL_THREE)


@pytest.mark.slow
def test_the_command_can_be_killed_and_the_schedule_finishes_its_work(site, wecom, own, place):
    site.world.add(approvals.approval, biz_type="refund", biz_id=2, source="wecom", sp_no="sp-1")
    settings = own | {"database_url": site.platform.database.url}
    environment = environment_of(place) | {
        f"JUNHONG_{name.upper()}": str(value) for name, value in settings.items()
    }
    started = threading.Event()
    wecom.faults["get"] = [None, lambda: started.wait() and process.kill()]
    with subprocess.Popen([*COMMAND, "iot", "sync-wecom"], env=os.environ | environment) as process:
        started.set()
    assert process.returncode < 0
    assert site.admin.failure("refund")["code"] == "attachments_pending"

    with serving("serve", "exportgate_iot.app", EXPORTGATE_WORKERS="0", **environment):
        eventually(lambda: ok(site.admin.get("/wecom-sync"))["finished_at"])
    assert files(site) == ALL_THREE

    wecom.faults["gettoken"] = [40013]
    result = run("iot", "sync-wecom", **environment)
    assert (result.returncode, "the corp id is wrong" in result.stderr) == (1, True)
