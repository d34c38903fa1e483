"""What every kind of destination promises, on a real folder, SFTP server and bucket."""

import errno
import json
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random

import pytest

from exportgate import BucketDestination, FolderDestination, ProblemError, SftpDestination
from tests.support.destinations import NAME, put, put_until_publishing, unavailable

MB = 1 << 20
# More than one part of a bucket's upload. No two pieces are alike, so a misplaced one shows.
LARGE = Random(1).randbytes(9 * MB + 1)


class FolderPlace:
    kind = FolderDestination

    def __init__(self, folder):
        self.folder = folder
        self.arguments = {"path": str(folder)}

    def destination(self):
        return self.kind("partner", **self.arguments)

    def files(self):
        visible = [path for path in self.folder.iterdir() if not path.name.startswith(".")]
        return {path.name: path.read_bytes() for path in visible}

    def drafts(self):
        return [path.name for path in self.folder.iterdir() if path.name.startswith(".")]

    def add(self, name, data):
        (self.folder / name).write_bytes(data)

    def take(self, name):
        (self.folder / name).unlink()

    def remove_drafts(self):
        for name in self.drafts():
            (self.folder / name).unlink()


class SftpPlace(FolderPlace):
    kind = SftpDestination

    def __init__(self, sshd):
        self.folder = sshd.folder
        self.arguments = sshd.arguments()


class BucketPlace(FolderPlace):
    kind = BucketDestination

    def __init__(self, swift):
        url = swift.new_bucket()["storage_url"]
        self.client = swift.client
        self.bucket = url.split("/")[2]
        self.arguments = {"url": url, "endpoint": swift.endpoint, "addressing": "path"}

    def files(self):
        files = {}
        for entry in self.client.list_objects_v2(Bucket=self.bucket).get("Contents", ()):
            body = self.client.get_object(Bucket=self.bucket, Key=entry["Key"])["Body"]
            files[entry["Key"].removeprefix("gate/")] = body.read()
        return files

    def drafts(self):
        uploads = self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", ())
        return [upload["Key"] for upload in uploads]

    def add(self, name, data):
        self.client.put_object(Bucket=self.bucket, Key=f"gate/{name}", Body=data)

    def take(self, name):
        self.client.delete_object(Bucket=self.bucket, Key=f"gate/{name}")

    def remove_drafts(self):
        for upload in self.client.list_multipart_uploads(Bucket=self.bucket)["Uploads"]:
            self.client.abort_multipart_upload(
                Bucket=self.bucket, Key=upload["Key"], UploadId=upload["UploadId"]
            )


@pytest.fixture(
    params=[
        "folder",
        pytest.param("sftp", marks=pytest.mark.slow),
        pytest.param("bucket", marks=pytest.mark.slow),
    ]
)
def receiver(request, tmp_path):
    if request.param == "sftp":
        return SftpPlace(request.getfixturevalue("sshd"))
    if request.param == "bucket":
        return BucketPlace(request.getfixturevalue("swift"))
    return FolderPlace(tmp_path)


def fail(*_):
    raise OSError("the caller's own")


@pytest.mark.parametrize("data", [b"", b"a,b\n", LARGE], ids=["empty", "small", "large"])
def test_a_file_appears_whole_and_only_after_before_publish(receiver, data):
    destination = receiver.destination()
    seen = []
    put(destination, data, before_publish=lambda: seen.append(receiver.files()))
    assert seen == [{}]
    assert receiver.files() == {NAME: data}
    assert receiver.drafts() == []


def test_a_published_draft_is_never_taken_for_an_unpublished_one(receiver):
    outcome = put_until_publishing(receiver.destination(), b"one")
    assert outcome() == "ARRIVED"
    receiver.take(NAME)
    assert outcome() == "UNKNOWN"


def test_a_withdrawn_draft_cannot_be_published_late(receiver):
    destination = receiver.destination()
    outcomes = []

    def withdraw(draft_id):
        outcomes.append(destination.outcome_of(NAME, size=3, draft_id=draft_id).name)

    with unavailable("the unfinished upload was removed"):
        destination.put(NAME, [b"one"], size=3, before_publish=withdraw)
    assert (outcomes, receiver.files(), receiver.drafts()) == (["WITHDRAWN"], {}, [])


def test_a_name_may_be_as_long_as_a_file_system_allows(receiver):
    name = "表" * 80 + " +%20&#[a]*.csv"
    assert len(name.encode()) == 255
    put(receiver.destination(), b"one", name)
    assert receiver.files() == {name: b"one"}


@pytest.mark.parametrize("name", ["", "..", "../a.csv", "a\\b.csv", "a\n.csv", "表" * 86])
def test_a_name_cannot_lead_elsewhere(tmp_path, name):
    (tmp_path / "in").mkdir()
    with pytest.raises(ValueError, match="needs a name"):
        put(FolderDestination("partner", tmp_path / "in"), b"one", name)
    assert list(tmp_path.rglob("*")) == [tmp_path / "in"]


@pytest.mark.parametrize("moment", ["midway", "after the last chunk", "before_publish"])
def test_the_callers_error_comes_back_as_it_is_and_nothing_is_left(receiver, moment):
    def chunks():
        yield LARGE[:-1]
        if moment == "midway":
            fail()
        yield LARGE[-1:]
        if moment == "after the last chunk":
            fail()

    before_publish = fail if moment == "before_publish" else lambda _: None
    with pytest.raises(OSError, match="the caller's own"):
        receiver.destination().put(NAME, chunks(), size=len(LARGE), before_publish=before_publish)
    assert (receiver.files(), receiver.drafts()) == ({}, [])


@pytest.mark.parametrize("size", [2, 4])
def test_a_file_of_another_size_than_promised_is_not_published(receiver, size):
    with unavailable("did not have the file's size"):
        receiver.destination().put(NAME, [b"one"], size=size, before_publish=fail)
    assert (receiver.files(), receiver.drafts()) == ({}, [])


def test_a_file_that_is_there_already_is_success_and_is_never_overwritten(receiver):
    destination = receiver.destination()
    put(destination, b"one")
    put(destination, b"two", before_publish=fail)
    with unavailable("another file has this name"):
        put(destination, b"three")
    assert receiver.files() == {NAME: b"one"}


def test_a_file_that_takes_the_name_during_the_upload_is_not_overwritten(receiver):
    take_the_name = partial(receiver.add, NAME, b"theirs")
    outcome = put_until_publishing(receiver.destination(), LARGE, then=take_the_name)
    assert outcome() == "WITHDRAWN"
    assert (receiver.files(), receiver.drafts()) == ({NAME: b"theirs"}, [])


def test_overlapping_attempts_publish_one_whole_file(receiver):
    destination = receiver.destination()
    is_halfway = threading.Event()
    may_go_on = threading.Event()

    def slow_chunks():
        yield LARGE[:MB]
        is_halfway.set()
        may_go_on.wait()
        yield LARGE[MB:]

    with ThreadPoolExecutor() as pool:
        slow = []

        def start_the_other():
            options = {"size": len(LARGE), "before_publish": lambda _: None}
            slow.append(pool.submit(destination.put, NAME, slow_chunks(), **options))
            assert is_halfway.wait(120)
            assert len(receiver.drafts()) == 2

        try:
            put(destination, LARGE, before_publish=start_the_other)
            assert (receiver.files(), receiver.drafts()) == ({NAME: LARGE}, [])
        finally:
            may_go_on.set()
        slow[0].result()
    assert (receiver.files(), receiver.drafts()) == ({NAME: LARGE}, [])


def test_an_attempt_whose_draft_was_discarded_publishes_nothing(receiver):
    destination = receiver.destination()
    with unavailable("the unfinished upload was removed"):
        put(destination, LARGE, before_publish=receiver.remove_drafts)
    assert (receiver.files(), receiver.drafts()) == ({}, [])


KILLED_MIDWAY = """
import json, os, signal, sys
import exportgate

def chunks():
    yield bytes(1 << 20)
    os.kill(os.getpid(), signal.SIGKILL)

destination = getattr(exportgate, sys.argv[1])("partner", **json.loads(sys.argv[2]))
destination.put(sys.argv[3], chunks(), size=9 << 20, before_publish=print)
"""


@pytest.mark.slow
def test_a_killed_process_shows_no_file_and_the_next_attempt_removes_its_draft(receiver):
    arguments = [receiver.kind.__name__, json.dumps(receiver.arguments), NAME]
    killed = subprocess.run([sys.executable, "-c", KILLED_MIDWAY, *arguments], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert receiver.files() == {}
    [draft] = receiver.drafts()
    assert receiver.kind is BucketDestination or ".csv" not in draft

    destination = receiver.destination()
    put(destination, b"other", NAME[:-1])
    assert receiver.drafts() == [draft]
    put(destination, b"one")
    assert (receiver.files(), receiver.drafts()) == ({NAME[:-1]: b"other", NAME: b"one"}, [])


def test_a_check_leaves_nothing_behind(receiver):
    receiver.add(NAME, b"theirs")
    receiver.destination().check()
    assert (receiver.files(), receiver.drafts()) == ({NAME: b"theirs"}, [])


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(receiver):
    destination = receiver.destination()
    destination.check()  # This imports the libraries.
    peaks = []
    for megabytes in (10, 42):
        chunks = (bytes(MB) for _ in range(megabytes))
        tracemalloc.start()
        try:
            destination.put(f"{megabytes}.csv", chunks, size=megabytes * MB, before_publish=str)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[1] < peaks[0] + 10 * MB


def test_a_missing_folder_is_reported_in_each_language_and_never_created(tmp_path):
    label = {"en": "partner", "zh": "合作方"}
    destination = FolderDestination("partner", tmp_path / "unmounted", label=label)
    with pytest.raises(ProblemError) as caught:
        put(destination, b"one")
    error = caught.value
    assert (error.problem.status, error.problem.retryable) == (503, True)
    assert str(error) == "The destination “partner” could not be used: there is no such folder."
    assert error.detail.render("zh") == "无法使用投递目的地“合作方”：文件夹不存在。"
    with unavailable("no such folder"):
        destination.outcome_of(NAME, size=3, draft_id="0")
    with unavailable("no such folder"):
        destination.check()
    assert list(tmp_path.iterdir()) == []


def test_a_link_with_the_files_name_is_not_followed(tmp_path):
    (tmp_path / "other").write_bytes(b"old")
    (tmp_path / NAME).symlink_to("other")
    with unavailable("another file has this name"):
        put(FolderDestination("partner", tmp_path), b"12345")
    assert (tmp_path / "other").read_bytes() == b"old"


def test_other_users_cannot_read_a_file_in_a_folder(tmp_path):
    put(FolderDestination("partner", tmp_path), b"one")
    assert (tmp_path / NAME).stat().st_mode & 0o027 == 0


def refusing(code):
    """Stands in for a kind of file system that a test cannot mount."""

    def refuse(*_):
        raise OSError(code, os.strerror(code))

    return refuse


def test_a_share_without_hard_links_still_gets_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", refusing(errno.EPERM))
    put(FolderDestination("partner", tmp_path), b"one")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [(NAME, b"one")]


def test_a_link_that_fails_leaves_the_draft_as_unpublished(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "link", refusing(errno.ENOSPC))
    outcome = put_until_publishing(FolderDestination("partner", tmp_path), b"one")
    assert (outcome(), list(tmp_path.iterdir())) == ("WITHDRAWN", [])


@pytest.mark.parametrize("code", [errno.ETIMEDOUT, errno.EIO, errno.EEXIST])
def test_a_link_whose_answer_is_lost_is_not_taken_for_a_refused_one(tmp_path, monkeypatch, code):
    link = os.link

    def link_for_a_quick_receiver(source, target):
        link(source, target)
        (tmp_path / NAME).unlink()
        refusing(code)()

    monkeypatch.setattr(os, "link", link_for_a_quick_receiver)
    outcome = put_until_publishing(FolderDestination("partner", tmp_path), b"one")
    assert (outcome(), list(tmp_path.iterdir())) == ("UNKNOWN", [])


def test_a_share_that_reports_a_full_disk_only_at_the_flush_shows_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", refusing(errno.ENOSPC))
    with unavailable("disk is full"):
        put(FolderDestination("partner", tmp_path), b"one")
    assert list(tmp_path.iterdir()) == []
