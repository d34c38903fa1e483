"""The presigned URLs for stores that tests cannot run. Signing one sends no request."""

from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from exportgate import Settings
from exportgate.storage import open_storage

OSS = "oss-cn-hangzhou.aliyuncs.com"


def presigned(bucket="files", **settings):
    storage = open_storage(Settings(storage_url=f"s3://{bucket}", **settings))
    return urlsplit(storage.address("attachments/one", "one.pdf", timedelta(minutes=5)))


@pytest.mark.parametrize("variable", ["AWS_DEFAULT_REGION", "AWS_REGION"])
def test_a_url_for_aws_names_the_buckets_own_region(monkeypatch, variable):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    monkeypatch.setenv(variable, "ap-east-1")
    url = presigned()
    assert url.netloc == "files.s3.ap-east-1.amazonaws.com"
    assert "/ap-east-1/s3/" in parse_qs(url.query)["X-Amz-Credential"][0]


def test_a_bucket_with_a_dot_stays_out_of_the_host_where_no_certificate_would_match(monkeypatch):
    monkeypatch.setenv("AWS_DEFAULT_REGION", "ap-east-1")
    url = presigned("our.files")
    assert (url.netloc, url.path) == ("s3.ap-east-1.amazonaws.com", "/our.files/attachments/one")


def test_a_url_for_aliyun_has_the_bucket_in_its_host_and_asks_for_no_type():
    url = presigned(s3_endpoint=f"https://{OSS}", s3_signature="s3")
    assert url.netloc == f"files.{OSS}"
    overrides = [name for name in parse_qs(url.query) if name.startswith("response-")]
    assert overrides == ["response-content-disposition"]


def test_another_store_keeps_the_bucket_in_the_path(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "https://store.example.com")
    url = presigned()
    assert (url.netloc, url.path) == ("store.example.com", "/files/attachments/one")
