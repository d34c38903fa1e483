"""An earlier release's state database, audit log, ledger and marks still work.

Each folder beside this file holds one release, as record.py wrote it. If a test here fails, fix the
code or add a migration. Do not change the recorded files.
"""

import csv
import hashlib
import io
import json
import shutil
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
import pytest

from tests.released import dumps, sample_app
from tests.support.files import read
from tests.support.host import Clock
from tests.support.site import Site, ok, refused

HERE = Path(__file__).parent
RELEASES = sorted(path.parents[1].name for path in HERE.glob("*/sqlite/recorded.json"))
UNFINISHED = [
    "pending",
    "mid_flight_csv",
    "mid_flight_xlsx",
    "finalize_left_csv",
    "finalize_left_xlsx",
]

# `progress` depends on how a release splits the work. The wording of a `detail` may improve.
FREE_TASK_MEMBERS = ("progress", "detail")


@pytest.fixture(params=RELEASES)
def fixture_folder(request, backend):
    return HERE / request.param / backend


@pytest.fixture
def recorded(fixture_folder):
    return json.loads((fixture_folder / "recorded.json").read_bytes())


@pytest.fixture
def place(fixture_folder, backend, new_database, tmp_path):
    """A copy of the recorded deployment, not yet migrated. The `command` fixture runs on it too."""
    data_dir = tmp_path / "data"
    shutil.copytree(fixture_folder / "data", data_dir)
    data_dir.chmod(0o700)
    settings = {"data_dir": data_dir, "master_secret": sample_app.MASTER_SECRET}
    sql = (fixture_folder / "state.sql").read_bytes().decode()
    if backend == "sqlite":
        dumps.load_sqlite(data_dir / "state.db", sql)
    else:
        settings["state_url"] = new_database("state")
        dumps.load_postgresql(settings["state_url"], sql)
    return settings


@pytest.fixture
def open_site(place, command, recorded, tmp_path):
    """Migrate the deployment. Give a function that opens it one minute after it was recorded."""
    assert_succeeds(command("migrate"))
    business_path = tmp_path / "business.db"
    sample_app.build_business_database(business_path)
    clock = Clock(datetime.fromisoformat(recorded["now"]) + timedelta(minutes=1))
    return lambda: closing(Site(sample_app.build_gate(business_path, place, clock)))


@pytest.fixture
def site(open_site):
    with open_site() as opened:
        # A service runs these jobs at its start. They must not delete what is still needed.
        opened.do_chores()
        yield opened


def assert_succeeds(result):
    assert result.exit_code == 0, result.output


def assert_keeps(actual, recorded, ignore=(), path=""):
    """Check that every recorded member has the same value.

    A later release may add members at any depth.
    """
    if isinstance(recorded, dict):
        assert isinstance(actual, dict), path
        for name, value in recorded.items():
            assert name in actual, f"{path}/{name}"
            if name not in ignore:
                assert_keeps(actual[name], value, ignore, f"{path}/{name}")
    elif isinstance(recorded, list):
        assert len(actual) == len(recorded), path
        for index, value in enumerate(recorded):
            assert_keeps(actual[index], value, ignore, f"{path}/{index}")
    else:
        assert actual == recorded, path


def owner_of(site, task):
    return site.user(task["requester"]["id"])


def matches(order, filters):
    if "week" in filters and order.week != filters["week"]:
        return False
    if "up_to_week" in filters and order.week > filters["up_to_week"]:
        return False
    return "note" not in filters or order.note == filters["note"]


def expected_rows(task):
    """The header and rows of a task's file, computed from the sample data without exportgate."""
    owner = task["requester"]["id"]
    orders = [order for order in sample_app.ORDERS if order.shop == sample_app.SHOP_OF[owner]]
    orders = [order for order in orders if matches(order, task["filters"])]
    orders.sort(key=lambda order: (-order.cents, order.id))

    rows = []
    for order in orders:
        items = [*order.items, "", ""]
        row = {
            "Number": order.number,
            "Phone": f"138****{order.phone[-4:]}",
            "Status": sample_app.STATUS_NAMES[order.status],
            "Total": f"{order.cents / 100:.2f}",
            # The deployment's zone is Asia/Shanghai.
            "Placed": str(order.placed_at + timedelta(hours=8)),
            "Courier": order.courier,
            "Note": order.note,
            "Item 1": items[0],
            "Item 2": items[1],
        }
        if owner != "bob":  # Only his role is granted the note.
            del row["Note"]
        rows.append(row)
    return [list(rows[0]), *(list(row.values()) for row in rows)]


def rows_of(content, format):
    return [[str(cell) for cell in row] for row in read(content, format)]


def download_and_check(site, task):
    """Finish the task, check its file cell by cell, and return the file."""
    owner = owner_of(site, task)
    content = owner.download(task)
    expected = expected_rows(task)
    assert rows_of(content, task["format"]) == expected
    finished = owner.task(task)
    assert finished["status"] == "completed"
    assert finished["row_count"] == len(expected) - 1
    assert finished["sha256"] == hashlib.sha256(content).hexdigest()
    return content


def inquire(site, content):
    """The verdict, and the ids of the tasks that it names."""
    answer = ok(site.security.call("POST", "/export-inquiries", files={"file": content}))
    return answer["verdict"], [match["task_id"] for match in answer["matches"]]


def first_ten_rows(content, format):
    """Cut the file as a person would, which keeps the marks on the rows.

    In an unfinished task, these rows were already done.
    """
    if format == "csv":
        return b"".join(content.splitlines(keepends=True)[:11])
    book = openpyxl.load_workbook(io.BytesIO(content))
    book.active.delete_rows(12, amount=1000)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def without_marks(content, format):
    """The values of the first ten rows, in a new CSV file.

    Only the ledger can tell where they came from.
    """
    text = io.StringIO()
    csv.writer(text).writerows(rows_of(content, format)[:11])
    return text.getvalue().encode()


def assert_traceable(site, task, content):
    named = [task["id"]]
    assert inquire(site, content) == ("exact_file", named)
    assert inquire(site, first_ten_rows(content, task["format"])) == ("marked", named)
    assert inquire(site, without_marks(content, task["format"])) == ("candidates", named)


def recorded_events(fixture_folder):
    """The events in the log that the release shipped. docs/audit-format.md describes the lines."""
    lines = (fixture_folder / "data" / "audit" / "events.jsonl").read_bytes().splitlines()
    records = [json.loads(line) for line in lines]
    return [record["event"] for record in records if "event" in record]


def test_the_first_release_is_recorded():
    assert "5416475" in RELEASES


def test_tasks_grants_and_caps_are_as_recorded(site, recorded):
    listed = {}
    for login in sample_app.SHOP_OF:
        for task in ok(site.user(login).get("/export-tasks"))["items"]:
            listed[task["id"]] = task
    tasks = {task["id"]: task for task in recorded["tasks"].values()}
    assert listed.keys() == tasks.keys()
    assert_keeps(listed, tasks, ignore=FREE_TASK_MEMBERS)

    for role, field_keys in recorded["grants"].items():
        scenes = ok(site.admin.get(f"/roles/{role}/export-fields"))["scenes"]
        granted = {scene["scene"]: scene["field_keys"] for scene in scenes}
        assert granted["orders"] == field_keys
        limit = ok(site.admin.get(f"/roles/{role}/export-limits", scene="orders"))
        assert limit["max_rows"] == recorded["caps"][role]
    refused(site.user("ann").request("orders"), 403, "over_cap")


@pytest.mark.lengthy
def test_the_audit_log_reads_the_same_and_stays_provable(open_site, command, place, fixture_folder):
    shipped = place["data_dir"] / "audit" / "events.jsonl"
    auditor_arguments = ["--public-key", fixture_folder / "auditor.pem", "--file", shipped]

    def verify():
        assert_succeeds(command("audit", "verify", "--strict"))
        assert_succeeds(command("audit", "verify", "--strict", *auditor_arguments, as_auditor=True))

    verify()
    old_lines = shipped.read_bytes()
    with open_site() as site:
        site.work()
        events = ok(site.security.get("/export-audit", limit=1000))["items"]
        denials = ok(site.security.get("/export-audit", type="export.denied"))["items"]
    verify()

    old_events = recorded_events(fixture_folder)
    assert_keeps(events[: len(old_events)], old_events)
    assert "export.completed" in [event["type"] for event in events[len(old_events) :]]
    assert "over_cap" in [event["code"] for event in denials]
    assert shipped.read_bytes().startswith(old_lines)
    assert shipped.stat().st_size > len(old_lines)


@pytest.mark.lengthy
def test_old_files_are_offered_until_they_expire_and_stay_traceable(site, recorded, fixture_folder):
    on_offer = recorded["tasks"]["on_offer"]
    expired = recorded["tasks"]["expired"]
    workbook = (fixture_folder / "on_offer.xlsx").read_bytes()
    assert_traceable(site, on_offer, workbook)
    assert_traceable(site, expired, (fixture_folder / "expired.csv").read_bytes())

    assert download_and_check(site, on_offer) == workbook
    refused(
        owner_of(site, expired).post(f"/export-tasks/{expired['id']}/download-ticket"),
        410,
        "file_expired",
    )


def test_old_events_ledgers_and_grants_answer_an_officers_questions(site, recorded):
    for language in ("en", "zh"):
        headers = {"Accept-Language": language}
        events = ok(site.security.call("GET", "/export-audit?limit=1000", headers=headers))["items"]
        assert {event["integrity"] for event in events} == {"intact"}
    task = recorded["tasks"]["expired"]
    number = expected_rows(task)[1][0]
    site.do_chore("ledger index")
    answer = ok(site.security.post("/export-lookups", {"value": number}))
    assert task["id"] in [item["task_id"] for item in answer["items"]]
    assert any("earlier release" in note for note in answer["notes"])
    assert ok(site.security.get("/export-audit", q="sample ann"))["items"]
    (scene,) = ok(site.security.get("/export-audit/access-report"))["items"]
    assert all(role["last_used"] for role in scene["roles"])


def test_unfinished_tasks_complete_with_the_right_rows_and_marks(site, recorded):
    for name in UNFINISHED:
        task = recorded["tasks"][name]
        content = download_and_check(site, task)
        assert_traceable(site, task, content)


@pytest.mark.slow
def test_the_waiting_task_can_be_approved(site, recorded):
    task = recorded["tasks"]["awaiting_approval"]
    waiting = ok(site.security.get("/export-approvals"))["items"]
    assert [one["id"] for one in waiting] == [task["id"]]
    ok(site.security.post(f"/export-tasks/{task['id']}/approve"))
    download_and_check(site, task)


@pytest.mark.slow
def test_the_failed_task_can_be_rerun(site, recorded):
    failed = recorded["tasks"]["failed"]
    owner = owner_of(site, failed)
    answer = owner.with_step_up(
        lambda proof: owner.post(f"/export-tasks/{failed['id']}/rerun", headers=proof)
    )
    rerun = ok(answer, 202)
    assert rerun["rerun_of"] == failed["id"]
    assert rerun["filters"] == failed["filters"]
    download_and_check(site, rerun)
