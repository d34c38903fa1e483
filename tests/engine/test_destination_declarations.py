"""Declaring a destination: its address, its fingerprint, and the errors for a wrong one.

Nothing here connects anywhere.
"""

import sys
import traceback

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import exportgate.destinations
from exportgate import BucketDestination, FolderDestination, SetupError, SftpDestination

SECRET = "correct-horse"


def public_key(seed):
    key = Ed25519PrivateKey.from_private_bytes(bytes([seed]) * 32).public_key()
    text = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return text.decode()


def folder(name="partner", path="/srv/out", **changes):
    return FolderDestination(name, path, **changes)


def sftp(**changes):
    arguments = {
        "host": "sftp.example.com",
        "user": "acme",
        "host_key": public_key(1),
        "password": SECRET,
        "folder": "/in",
    }
    return SftpDestination("partner", **(arguments | changes))


def bucket(url="s3://acme/in", **changes):
    arguments = {"access_key": "key", "secret_key": SECRET}
    return BucketDestination("partner", url, **(arguments | changes))


def test_the_defaults_and_what_is_declared_can_be_read():
    plain = folder()
    assert (plain.name, plain.label, plain.scenes, plain.tenant) == ("partner",) * 2 + (None,) * 2
    narrow = folder(label="Acme", scenes=["orders"], tenant=7)
    assert (narrow.label, narrow.scenes, narrow.tenant) == ("Acme", ("orders",), "7")


@pytest.mark.parametrize(
    ("declare", "changes", "address"),
    [
        (folder, {"path": "/srv/报表/"}, "file:///srv/报表"),
        (sftp, {}, "sftp://acme@sftp.example.com:22/in"),
        (sftp, {"folder": "."}, "sftp://acme@sftp.example.com:22/~"),
        (sftp, {"host": "::1", "user": "a@b", "folder": "in/"}, "sftp://a%40b@[::1]:22/~/in"),
        (bucket, {"url": "s3://acme/"}, "s3://acme"),
        (bucket, {"endpoint": "https://s3.example.com/"}, "s3://acme/in (https://s3.example.com)"),
    ],
)
def test_the_address_says_where_files_go(declare, changes, address):
    assert declare(**changes).address == address


def test_the_fingerprint_changes_with_the_receiver_and_with_nothing_else():
    receivers = [
        folder(),
        folder(path="/srv/other"),
        sftp(),
        sftp(host="other.example.com"),
        sftp(port=2222),
        sftp(user="other"),
        sftp(folder="in"),
        sftp(host_key=public_key(2)),
        sftp(host_key=f"{public_key(1)}\n{public_key(2)}"),
        bucket(),
        bucket("s3://acme/other"),
        bucket("s3://other/in"),
        bucket(region="cn-north-1"),
        bucket(endpoint="https://s3.example.com"),
    ]
    assert len({one.fingerprint for one in receivers}) == len(receivers)
    assert sftp(password="new", label="A", folder="/in/").fingerprint == sftp().fingerprint
    assert bucket(access_key="new", secret_key="new").fingerprint == bucket().fingerprint


def test_fingerprints_stay_the_same_between_releases():
    assert [declare().fingerprint for declare in (folder, sftp, bucket)] == [
        "4ec9f4df93eb7220e92c427e209ed88cbfd492f7b799959297edaf8882a5a456",
        "34d3c814280869b87e6253a9fee3751bc55d4a6a0506664c5f959f2a51201b35",
        "27ff7a361521e91e8ec2f110d38e2aa75d6eafff2d905d73cda78d1a4df4fa5e",
    ]


@pytest.mark.parametrize(
    ("declare", "changes", "cause"),
    [
        (folder, {"name": f"sftp://a:{SECRET}@host"}, "first argument is its name"),
        (folder, {"path": "out"}, "absolute path"),
        (folder, {"path": None}, "absolute path"),
        (folder, {"label": {"fr": "Acme"}}, "`label`"),
        (folder, {"scenes": "orders"}, "`scenes` must be a list"),
        (folder, {"scenes": []}, "`scenes` must be a list"),
        (folder, {"tenant": ""}, "`tenant`"),
        (sftp, {"host": f"sftp://a:{SECRET}@host"}, "`host` must be only"),
        (sftp, {"host": "host:22"}, "`host` must be only"),
        (sftp, {"port": "22"}, "`port`"),
        (sftp, {"user": ""}, "`user`"),
        (sftp, {"folder": ""}, "`folder`"),
        (sftp, {"timeout": None}, "`timeout`"),
        (sftp, {"host_key": None}, "`host_key` must be a line"),
        (sftp, {"host_key": "# only a comment"}, "`host_key` must be a line"),
        (sftp, {"host_key": "MD5:" + "ab:" * 15 + "ab"}, "starts with SHA256:"),
        (sftp, {"host_key": "SHA256:short"}, "starts with SHA256:"),
        (sftp, {"host_key": public_key(1)[:-8]}, "cut short"),
        (sftp, {"host_key": f"@revoked host {public_key(1)}"}, "@revoked"),
        (sftp, {"host_key": f"-----BEGIN PRIVATE KEY-----\n{SECRET}"}, "is a private key"),
        (sftp, {"password": None}, "either `password` or `private_key`"),
        (sftp, {"private_key": "key"}, "either `password` or `private_key`"),
        (sftp, {"password": ""}, "`password` must be"),
        (sftp, {"password": None, "private_key": SECRET}, "path of a readable file"),
        (sftp, {"password": None, "private_key": f"PRIVATE KEY {SECRET}"}, "not a private key"),
        (bucket, {"url": "https://acme.example.com"}, "`url` must be like"),
        (bucket, {"url": f"s3://key:{SECRET}@acme"}, "without credentials"),
        (bucket, {"url": "s3://acme/../other"}, "`url` must be like"),
        (bucket, {"endpoint": "s3.example.com"}, "`endpoint`"),
        (bucket, {"endpoint": "https://s3.example.com:99999"}, "`endpoint`"),
        (bucket, {"endpoint": f"https://key:{SECRET}@s3.example.com"}, "without credentials"),
        (bucket, {"region": "eu west"}, "`region`"),
        (bucket, {"access_key": None}, "give both"),
        (bucket, {"secret_key": f"{SECRET}\n"}, "line breaks"),
        (bucket, {"addressing": "host"}, "`addressing`"),
        (bucket, {"signature": "v4"}, "`signature`"),
    ],
)
def test_a_wrong_declaration_names_its_cause_and_no_secret(declare, changes, cause):
    with pytest.raises(SetupError, match=cause) as caught:
        declare(**changes)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("declare", "library", "module", "extra"),
    [(sftp, "paramiko", "ssh", "sftp"), (bucket, "boto3", "s3", "s3")],
)
def test_a_missing_extra_is_named(monkeypatch, declare, library, module, extra):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"exportgate.destinations.{module}", raising=False)
    monkeypatch.delattr(exportgate.destinations, module, raising=False)
    with pytest.raises(SetupError, match=f"needs the extra `{extra}`"):
        declare()
