"""Files, parts, ledgers and attachments in a real S3 store."""

import io
import os
import time
from datetime import timedelta
from urllib.parse import unquote

import httpx2
import pytest

from exportgate import Attachment, Attachments, SetupError
from exportgate.cli import doctor
from exportgate.delivery import attachments
from exportgate.storage import bucket as bucket_module
from tests.support.files import read
from tests.support.outside import answering
from tests.support.postgres import free_port
from tests.support.site import build_gate, ok, refused

pytestmark = pytest.mark.backends("sqlite")


class Files(Attachments):
    def __init__(self):
        super().__init__("https://admin.example.com", "SAMPLE")
        self.keys = {}

    def find(self, ref):
        return Attachment(
            scene="people",
            row=(3,),
            field="name",
            file_key=self.keys.get(ref),
            file_name='合同"\r\n.html',
        )


@pytest.fixture
def bucket(swift):
    return swift.new_bucket()


@pytest.fixture
def place(place, bucket):
    return place | bucket


@pytest.mark.parametrize("marks", [True, False])
def test_an_export_leaves_its_file_and_ledger_there_and_nothing_on_disk(
    deploy, people, swift, bucket, format, marks
):
    site = deploy(people(), shard_rows=2, marks=marks)
    content = site.admin.file("people", format)
    assert [row[1] for row in read(content, format)] == ["Name", "Ann", "Bob", "Cai", "Dee", "Eve"]
    assert (
        sorted(key.split("/")[0] for key in swift.keys(bucket))
        == ["exports", "ledger"][: 1 + marks]
    )
    assert not (site.gate.settings.data_dir / "files").exists()
    site.clock.advance(minutes=30)
    site.service.sweep()
    assert [key.split("/")[0] for key in swift.keys(bucket)] == ["ledger"][:marks]
    rows = "1,Ann,13800000001\n2,Bob,13800000002"
    answer = ok(site.security.call("POST", "/export-inquiries", data={"text": rows}))
    assert answer["verdict"] == ("candidates" if marks else "no_match")


def test_a_download_resumes_by_range(site):
    task = site.admin.submit("people", "xlsx")
    whole = site.admin.download(task)
    for asked, wanted in [("0-9", whole[:10]), ("100-", whole[100:]), ("-7", whole[-7:])]:
        answer = site.admin.call(
            "GET", site.admin.ticket(task), headers={"Range": f"bytes={asked}"}
        )
        assert (answer.status_code, answer.content) == (206, wanted)


@pytest.mark.parametrize("fault", ["down", "full"])
def test_a_store_that_fails_delays_a_task_or_fails_it_with_a_reason(
    deploy, people, swift, bucket, fault
):
    site = deploy(people(), shard_rows=2, max_attempts=2)
    doomed = site.admin.submit("people")
    site.service.work()
    with swift.failing(fault):
        assert site.admin.finish(doomed)["error"]["code"] == "storage_unavailable"
        assert site.events("export.failed")[0]["causes"][1]["code"].startswith("503 ")
        task = site.admin.submit("people")
        site.service.work()
        site.do_chore("storage")
        assert ok(site.http.get("/healthz"))["warnings"] == ["storage: failing"]
    assert len(read(site.admin.download(task), "csv")) == 6
    site.service.sweep()
    assert {key.split("/")[1] for key in swift.keys(bucket)} == {task["id"]}


def test_an_attachments_url_is_the_stores_own_and_refused_there_once_expired_or_altered(
    deploy, people, swift, monkeypatch
):
    site = deploy(people(), attachments=(files := Files()))
    files.keys = {
        name: site.service.attachment_store.put(io.BytesIO(name.encode()))
        for name in ("one", "other")
    }
    url = ok(site.admin.get("/attachments/one/download-url"))["download_url"]
    answer = httpx2.get(url)
    assert (url.startswith(swift.endpoint), "X-Amz-Expires=300&" in url, answer.content) == (
        True,
        True,
        b"one",
    )
    assert answer.headers["content-type"] == "application/octet-stream"
    assert unquote(answer.headers["content-disposition"]).endswith("''合同\"\r\n.html")
    for altered in (
        url.replace(files.keys["one"], files.keys["other"]),
        url.replace("Expires=300", "Expires=3000"),
        url.replace("attachment%3B", "inline%3B"),
        url[:-1] + ("1" if url.endswith("0") else "0"),
        url.partition("?")[0],
    ):
        assert altered != url
        assert httpx2.get(altered).status_code in (400, 401, 403, 404, 412), altered
    refused(site.admin.get("/attachments/lost/download-url"), 410, "attachment_missing")

    # The store has its own clock.
    monkeypatch.setattr(attachments, "ADDRESS_LIFETIME", timedelta(seconds=1))
    url = ok(site.admin.get("/attachments/one/download-url"))["download_url"]
    time.sleep(2)
    assert ((answer := httpx2.get(url)).status_code, "expired" in answer.text) == (403, True)


def test_a_file_too_large_for_one_request_goes_in_parts(site, swift, bucket, monkeypatch):
    monkeypatch.setattr(bucket_module, "LARGEST_PUT", 1 << 20)
    store, content = site.service.attachment_store, os.urandom(9 << 20)
    key = store.put(io.BytesIO(content))
    assert (store.size(key), b"".join(store.chunks(key)) == content) == (len(content), True)
    stored = swift.client.head_object(
        Bucket=bucket["storage_url"].split("/")[2], Key=f"gate/attachments/{key}"
    )
    assert stored["ETag"].endswith('-2"')
    assert stored["ContentType"] == "application/octet-stream"


def test_start_up_names_a_missing_bucket_and_refuses_a_public_one(deploy, people, place):
    place["storage_url"] = "s3://mistyped"
    with pytest.raises(SetupError, match=r"s3://mistyped.*NoSuchBucket"):
        deploy(people())
    with (
        answering(lambda _: (200, b"")) as place["s3_endpoint"],
        pytest.raises(SetupError, match="bucket private"),
    ):
        deploy(people())


def test_doctor_fetches_a_presigned_url(people, place, command, monkeypatch):
    def verdict(**options):
        gate = build_gate([people()], place, **options)
        monkeypatch.setattr(doctor, "load_gate", lambda _: gate)
        (line,) = [one for one in command("doctor").stdout.splitlines() if "attachment" in one]
        assert "Signature=" not in line
        return line

    assert verdict(attachments=Files()) == "ok    attachment links"
    closed = f"http://127.0.0.1:{free_port()}"
    assert verdict(attachments=Files(), s3_public_endpoint=closed).startswith("WARN")

    refusal = b"<Error><Code>InvalidRequest</Code></Error>"
    for answer, fault in [
        ((400, refusal), "400 InvalidRequest"),
        ((200, b"a login page"), "other than the file"),
        ((200, bucket_module._PROBE_TEXT), "as a download"),
    ]:
        with answering(lambda _, answer=answer: answer) as endpoint:
            line = verdict(attachments=Files(), s3_public_endpoint=endpoint)
        assert line.startswith("FAIL")
        assert fault in line
    with answering(lambda _: (400, refusal)) as endpoint:
        assert verdict(s3_public_endpoint=endpoint).startswith("WARN")
