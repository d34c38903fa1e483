"""A bucket destination's credentials and failures, against a real S3 store."""

import traceback
from contextlib import ExitStack

import pytest

from exportgate import BucketDestination
from tests.support.destinations import NAME, closed_port, put, silent_port, unavailable
from tests.support.outside import answering

LARGE = bytes(9 << 20)


@pytest.fixture
def bucket(swift):
    return swift.new_bucket()


@pytest.fixture
def declare(swift, bucket):
    def destination(**changes):
        arguments = {
            "url": bucket["storage_url"],
            "endpoint": swift.endpoint,
            "addressing": "path",
            "access_key": "test:tester",
            "secret_key": "testsecret",
        }
        return BucketDestination("partner", **(arguments | changes))

    return destination


def test_the_declaration_wins_over_the_machines_settings(swift, bucket, declare, monkeypatch):
    with closed_port() as port:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "another")
        monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
        put(declare(), b"one")
    assert swift.keys(bucket) == {NAME}


def test_a_wrong_secret_is_named_and_shown_nowhere(declare):
    secret = "correct-horse"
    destination = declare(secret_key=secret)
    with unavailable("login was refused") as caught:
        put(destination, b"one")
    shown = [destination, vars(destination), traceback.format_exception(caught.value)]
    assert secret not in repr(shown)


def test_a_missing_bucket_is_named(declare):
    with unavailable("no such bucket"):
        declare(url="s3://missing").check()
    with unavailable("no such bucket"):
        put(declare(url="s3://missing"), b"one")


def test_a_store_that_names_the_buckets_real_region_gets_the_file(swift, bucket, declare):
    put(declare(region="eu-west-1"), b"one")
    assert swift.keys(bucket) == {NAME}


def test_a_store_that_is_down_or_silent_is_given_up(declare):
    with closed_port() as port, unavailable("unreachable"):
        declare(endpoint=f"http://127.0.0.1:{port}").check()
    with silent_port() as port, unavailable("did not answer in time"):
        declare(endpoint=f"http://127.0.0.1:{port}", timeout=0.2).check()


def test_a_store_that_fails_midway_shows_no_file_and_the_next_attempt_delivers_it(
    swift, bucket, declare
):
    def uploads():
        name = bucket["storage_url"].split("/")[2]
        return swift.client.list_multipart_uploads(Bucket=name).get("Uploads", [])

    def chunks():
        yield LARGE[:-1]
        outage.enter_context(swift.failing("down"))
        yield LARGE[-1:]

    with ExitStack() as outage, unavailable("it reported an error"):
        declare().put(NAME, chunks(), size=len(LARGE), before_publish=pytest.fail)
    assert (swift.keys(bucket), len(uploads())) == (set(), 1)
    put(declare(), LARGE)
    assert (swift.keys(bucket), uploads()) == ({NAME}, [])


def put_to_a_store_that(answer):
    """`answer` is given only the request that completes the upload."""

    def store(request):
        if request.command == "PUT":
            return 200, b"", ("ETag", '"1"')
        if request.command == "POST" and "uploadId" in request.path:
            return answer(request)
        if request.command == "POST":
            return 200, b"<Result><UploadId>1</UploadId></Result>"
        return 404, b""

    with answering(store) as endpoint:
        put(BucketDestination("partner", "s3://bucket", endpoint=endpoint), b"one")


def error(status, code):
    return status, f"<Error><Code>{code}</Code></Error>".encode()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (403, "AccessDenied", "no permission"),
        (301, "PermanentRedirect", "another region"),
        (507, "XMinioStorageFull", "disk is full"),
        (412, "PreconditionFailed", "another file has this name"),
    ],
)
def test_a_stores_refusal_is_put_in_plain_words(status, code, cause):
    with unavailable(cause):
        put_to_a_store_that(lambda _: error(status, code))


@pytest.mark.slow
def test_a_store_without_conditional_writes_still_gets_the_file():
    requests = []

    def answer(request):
        requests.append(request.headers["If-None-Match"])
        if request.headers["If-None-Match"]:
            return error(400, "NotImplemented")
        return 200, b"<Result/>"

    put_to_a_store_that(answer)
    assert requests == ["*", None]
