"""An SFTP destination's host keys, logins and failures, against OpenSSH's server."""

import logging
import os
import socket
import subprocess
import threading
import traceback
from contextlib import contextmanager, suppress

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization

from exportgate import SetupError
from tests.support.destinations import (
    NAME,
    chunks_of,
    closed_port,
    put,
    put_until_publishing,
    silent_port,
    unavailable,
)
from tests.support.server import eventually
from tests.support.sftp import KEY_TYPES, make_key

DATA = bytes(range(256)) * 20_000
PASSWORD = "correct horse 电池"


def output_of(*command, stdin=""):
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def fingerprint_line(public_key):
    return output_of("ssh-keygen", "-l", "-f", "-", stdin=public_key)


@pytest.mark.parametrize("key_type", KEY_TYPES)
def test_any_of_the_servers_keys_can_be_pinned_in_any_usual_form(sshd, key_type):
    public_key = sshd.host_keys[key_type]
    scan = ["ssh-keyscan", "-t", key_type, "-p", str(sshd.port)]
    forms = [
        public_key,
        fingerprint_line(public_key).split()[1],
        fingerprint_line(public_key),
        "# 127.0.0.1 SSH-2.0-OpenSSH\n" + output_of(*scan, "127.0.0.1"),
        output_of(*scan, "-H", "127.0.0.1"),
    ]
    destinations = [sshd.destination(host_key=form) for form in forms]
    assert len({destination.fingerprint for destination in destinations}) == 1
    put(destinations[0], b"one")
    destinations[1].check()
    assert sshd.names() == [NAME]


def test_several_keys_can_be_pinned_while_a_server_changes_its_key(sshd, tmp_path):
    next_key = make_key(tmp_path / "next")
    put(sshd.destination(host_key=next_key + sshd.host_keys["rsa"]), b"one")
    assert sshd.names() == [NAME]


@pytest.mark.parametrize("form", [str, fingerprint_line])
def test_a_wrong_host_key_ends_the_connection_before_any_login(sshd, tmp_path, form):
    other_key = form(make_key(tmp_path / "other"))
    with unavailable("host key differs"):
        put(sshd.destination(host_key=other_key, private_key=None, password=PASSWORD), b"one")
    assert "userauth-request" not in sshd.log()
    assert sshd.names() == []
    sshd.destination().check()
    assert "userauth-request" in sshd.log()


def test_a_server_without_the_pinned_type_of_key_has_another_key(sshd):
    sshd.restart("HostKeyAlgorithms rsa-sha2-512")
    with unavailable("host key differs"):
        sshd.destination().check()


@pytest.mark.parametrize("key_type", KEY_TYPES)
def test_a_private_key_is_a_path_or_a_text_and_may_have_a_passphrase(sshd, tmp_path, key_type):
    path = tmp_path / "key"
    with sshd.authorized_keys.open("a") as file:
        file.write(make_key(path, key_type, PASSWORD))
    put(sshd.destination(private_key=path, passphrase=PASSWORD), b"one")

    key = serialization.load_ssh_private_key(path.read_bytes(), PASSWORD.encode())
    pem = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    put(sshd.destination(private_key=pem.decode()), b"two", "second.csv")
    assert "second.csv" in sshd.names()

    with pytest.raises(SetupError, match="is encrypted, so give its `passphrase`"):
        sshd.destination(private_key=path)
    with pytest.raises(SetupError, match="cannot be opened with this `passphrase`"):
        sshd.destination(private_key=path, passphrase="wrong")


def test_only_the_declared_key_is_tried(sshd, tmp_path, monkeypatch):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh" / "id_ed25519").write_text(sshd.private_key.read_text())
    monkeypatch.setenv("HOME", str(tmp_path))
    make_key(tmp_path / "unknown")
    with unavailable("login was refused"):
        sshd.destination(private_key=tmp_path / "unknown").check()


def test_a_server_that_wants_a_second_proof_refuses_the_login(sshd):
    sshd.restart("AuthenticationMethods publickey,publickey")
    with unavailable("login was refused"):
        sshd.destination().check()


class PasswordServer(paramiko.ServerInterface):
    """sshd checks only the system's passwords, so paramiko's server stands in for it."""

    def __init__(self, answers_for_sftp):
        self.passwords = []
        self.answers_for_sftp = answers_for_sftp
        self.is_over = threading.Event()

    def check_auth_password(self, username, password):
        self.passwords.append(password)
        return paramiko.AUTH_SUCCESSFUL if password == PASSWORD else paramiko.AUTH_FAILED

    def check_channel_request(self, kind, chanid):
        return paramiko.OPEN_SUCCEEDED

    def check_channel_subsystem_request(self, channel, name):
        if not self.answers_for_sftp:
            self.is_over.wait()
        return False


@contextmanager
def asking_for_a_password(sshd, *, answers_for_sftp=True):
    """Yield the server, and the changes that declare it. It takes one connection."""
    server = PasswordServer(answers_for_sftp)

    def serve():
        with paramiko.Transport(listener.accept()[0]) as transport:
            transport.add_server_key(paramiko.PKey.from_path(sshd.home / "host_ed25519"))
            with suppress(EOFError, OSError):
                transport.start_server(server=server)
            server.is_over.wait()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield server, {"port": listener.getsockname()[1], "private_key": None}
        finally:
            server.is_over.set()
            thread.join(120)


@pytest.mark.parametrize(
    ("password", "cause"),
    [(PASSWORD, "does not offer SFTP"), (PASSWORD + "!", "login was refused")],
    ids=["right", "wrong"],
)
def test_a_password_is_sent_once_and_shown_nowhere(sshd, caplog, password, cause):
    caplog.set_level(logging.DEBUG)
    with asking_for_a_password(sshd) as (server, changes):
        destination = sshd.destination(password=password, **changes)
        with unavailable(cause) as caught:
            destination.check()
    assert server.passwords == [password]
    shown = [destination, vars(destination), traceback.format_exception(caught.value), caplog.text]
    assert "horse" not in repr(shown)


def test_a_server_that_hangs_after_the_login_is_given_up(sshd):
    with (
        asking_for_a_password(sshd, answers_for_sftp=False) as (_, changes),
        unavailable("did not answer in time"),
    ):
        sshd.destination(password=PASSWORD, timeout=1, **changes).check()


def test_a_server_that_is_down_or_silent_is_given_up_and_no_thread_stays(sshd):
    threads = set(threading.enumerate())
    with closed_port() as port, unavailable("unreachable"):
        sshd.destination(port=port).check()
    with silent_port() as port, unavailable("did not answer in time"):
        sshd.destination(port=port, timeout=0.2).check()
    assert eventually(lambda: set(threading.enumerate()) <= threads)


def test_writes_do_not_wait_for_answers_and_a_hang_in_mid_upload_is_given_up(sshd):
    pieces = iter([bytes(1000)] * 20)
    chunks = sshd.midway(pieces, sshd.freeze)
    with unavailable("did not answer in time"):
        sshd.destination(timeout=3).put(NAME, chunks, size=20_000, before_publish=pytest.fail)
    assert list(pieces) == []
    assert NAME not in sshd.names()


def test_a_server_that_dies_midway_shows_no_file_and_the_next_attempt_delivers_it(sshd):
    destination = sshd.destination()
    sshd.interrupt_next_upload(destination, sshd.kill)
    with unavailable("connection was lost"):
        put(destination, DATA)
    [draft] = sshd.names()
    assert draft.startswith(".")

    sshd.start()
    put(destination, DATA)
    assert sshd.names() == [NAME]
    assert (sshd.folder / NAME).read_bytes() == DATA


def test_a_server_that_dies_just_before_the_rename_shows_no_file(sshd):
    with unavailable("connection was lost"):
        put(sshd.destination(), b"one", before_publish=sshd.kill)
    assert NAME not in sshd.names()


def test_the_draft_of_a_server_that_died_before_the_rename_is_withdrawn(sshd):
    outcome = put_until_publishing(sshd.destination(), b"one", then=sshd.kill)
    sshd.start()
    assert (outcome(), sshd.names()) == ("WITHDRAWN", [])


def test_a_refused_write_fails_the_upload_and_a_full_disk_is_named(sshd):
    sshd.restart(max_file_bytes=len(DATA) - 1)
    with unavailable("it reported an error"):
        put(sshd.destination(), DATA, before_publish=pytest.fail)
    larger_than_the_disk = 1 << 60
    with unavailable("disk is full"):
        sshd.destination().put(
            NAME, chunks_of(DATA * 2), size=larger_than_the_disk, before_publish=pytest.fail
        )
    assert sshd.names() == []


def test_a_missing_or_read_only_folder_is_named(sshd):
    with unavailable("no such folder"):
        put(sshd.destination(folder=sshd.folder / "missing"), b"one")
    sshd.restart(sftp_options="-R")
    with unavailable("no permission"):
        put(sshd.destination(), b"one")


@pytest.mark.parametrize("request_name", ["write", "close", "rename"])
def test_a_check_finds_a_missing_right_that_a_delivery_needs(sshd, request_name):
    sshd.restart(sftp_options=f"-P {request_name}")
    with unavailable("no permission"):
        sshd.destination().check()
    assert sshd.names() == []
    with unavailable("no permission"):
        put(sshd.destination(), b"one")
    assert NAME not in sshd.names()


def test_a_draft_that_may_not_be_renamed_is_withdrawn(sshd):
    sshd.restart(sftp_options="-P rename")
    outcome = put_until_publishing(sshd.destination(), b"one")
    assert (outcome(), sshd.names()) == ("WITHDRAWN", [])


def test_a_server_that_neither_lists_nor_flushes_still_gets_the_file(sshd):
    sshd.restart(sftp_options="-P opendir,fsync,statvfs")
    put(sshd.destination(), b"one")
    assert sshd.names() == [NAME]


def test_a_relative_folder_may_hold_names_that_are_not_utf_8(sshd):
    sshd.restart(sftp_options=f"-d {sshd.home}")
    theirs = os.fsdecode("旧文件.csv".encode("gbk"))
    (sshd.folder / theirs).touch()
    destination = sshd.destination(folder=f"~/{sshd.folder.name}")
    destination.check()
    put(destination, b"one")
    assert set(sshd.names()) == {theirs, NAME}
