"""An encrypted file opens with the password that went to its owner alone."""

import hashlib
import io
import random
import re
import select
import shutil
import socket
import subprocess
import zlib

import msoffcrypto
import pytest
import pyzipper
import sqlalchemy as sa

from exportgate import UNSCOPED, Policy, Scene, Text
from tests.support.files import read, read_csv
from tests.support.server import environment_of, serving
from tests.support.site import refused

FEW = {"max": 2}
ROWS = [["Id", "Phone"], ["1", "138****0001"], ["2", "138****0002"]]

# Debian's own Python has LibreOffice's bindings, through which alone it takes a password.
OPEN_WITH_PASSWORD = """
import os, sys, time, uno
from com.sun.star.beans import PropertyValue
from com.sun.star.lang import IllegalArgumentException
pipe, password, *files = sys.argv[1:]
local = uno.getComponentContext()
resolver = local.ServiceManager.createInstanceWithContext(
    "com.sun.star.bridge.UnoUrlResolver", local
)
for _ in range(600):
    try:
        remote = resolver.resolve(f"uno:pipe,name={pipe};urp;StarOffice.ComponentContext")
        break
    except Exception:
        time.sleep(0.1)
desktop = remote.ServiceManager.createInstanceWithContext("com.sun.star.frame.Desktop", remote)
try:
    for url, given in zip(files, password.split()):
        options = (
            PropertyValue(Name="Hidden", Value=True),
            PropertyValue(Name="Password", Value=given),
        )
        try:
            book = desktop.loadComponentFromURL(url, "_blank", 0, options)
        except IllegalArgumentException:
            book = None
        print(book and book.Sheets.getByIndex(0).getCellRangeByName("A1:B2").DataArray)
finally:
    desktop.terminate()
sys.stdout.flush()
os._exit(0)  # UNO's bridge can crash Python's own shutdown while the office closes.
"""


@pytest.fixture
def site(guarded, mail):
    return guarded(**mail.settings)


def passwords(mail):
    return re.findall(r"(?:\w{5}-){3}\w{5}", "".join(mail.to("ann@example.com")))


def unlocked(content, password):
    """The name inside the zip, if it is one, and the plain file."""
    if content.startswith(b"PK"):
        with pyzipper.AESZipFile(io.BytesIO(content)) as archive:
            (name,) = archive.namelist()
            with pytest.raises(RuntimeError, match="password"):
                archive.read(name)
            return name, archive.read(name, password.encode())
    book, plain = msoffcrypto.OfficeFile(io.BytesIO(content)), io.BytesIO()
    book.load_key(password, verify_password=True)
    book.decrypt(plain, verify_integrity=True)
    return None, plain.getvalue()


@pytest.mark.slow
def test_on_request_and_the_password_is_nowhere_else(site, mail, format, caplog):
    caplog.set_level("DEBUG", "exportgate")
    task = site.ann.finish(site.ann.submit("clients", format, FEW, encrypt=True))
    (password,) = passwords(mail)
    response = site.ann.get(site.ann.ticket(task))
    inner, plain = unlocked(response.content, password)
    assert read(plain, format) == ROWS
    assert (task["encrypted"], task["file_name"][-4:], (inner or "")[-4:]) == {
        "csv": (True, ".zip", ".csv"),
        "xlsx": (True, "xlsx", ""),
    }[format]
    (completed,) = site.events("export.completed")
    assert completed["sha256"] == hashlib.sha256(response.content).hexdigest()
    assert completed["content_sha256"] == hashlib.sha256(plain).hexdigest()
    assert password not in site.everything_stored() + repr(
        [task, response.headers, [vars(r) for r in caplog.records]]
    )
    assert [path.read_bytes() for path in site.stored_files()] == [response.content]
    site.ann.file("clients", format, FEW, encrypt=True)
    assert len(set(passwords(mail))) == 2


def test_by_policy(guarded, mail):
    site = guarded(
        **mail.settings,
        policy=Policy(scenes={"leads": {"encryption": "always"}}),
        max_unfinished_tasks=9,
    )

    def encrypted(user, scene, **members):
        return user.submit(scene, filters=FEW, **members)["encrypted"]

    assert (encrypted(site.ann, "clients"), encrypted(site.ann, "leads", encrypt=False)) == (
        False,
        True,
    )
    for scene, members in [("leads", {}), ("clients", {"encrypt": True})]:
        refused(site.bob.request(scene, filters=FEW, **members), 422, "no_password_channel")


def test_plain_values_leave_only_encrypted_and_lie_nowhere_in_plain(guarded, mail, format):
    site = guarded(**mail.settings, shard_rows=1)
    site.admin.grant("sales", "clients", ["id", "phone.full"])
    problem = refused(
        site.ann.request("clients", plain=True, encrypt=False), 422, "encryption_required"
    )
    assert "on_request" in problem["detail"]
    problem = refused(site.bob.request("clients", plain=True), 422, "no_password_channel")
    assert "EXPORTGATE_SMTP_URL" in problem["detail"]

    task = site.approved(site.ann.submit("clients", format, FEW, plain=True))
    parts = []
    while site.service.work():
        parts += [path.read_bytes() for path in site.stored_files() if path.name == "part"]
    assert parts
    assert [part for part in parts if b"1380000000" in part + inflated(part)] == []
    _, plain = unlocked(site.ann.download(task), *passwords(mail))
    assert read(plain, format)[1:] == [["1", "13800000001"], ["2", "13800000002"]]


def inflated(part):
    """What a workbook's first block would be, if it were only compressed."""
    try:
        return zlib.decompressobj(-15).decompress(part[36:-8])
    except zlib.error:
        return b""


def test_a_password_that_cannot_be_delivered_fails_the_task_and_delays_no_other(site, mail):
    mail.down = True
    locked, plain = (
        site.ann.submit("clients", filters=FEW, encrypt=encrypt) for encrypt in (True, False)
    )
    while site.service.work():
        site.do_chores()
    assert [site.ann.task(task)["status"] for task in (locked, plain)] == [
        "processing",
        "completed",
    ]
    assert site.ann.finish(locked)["error"]["code"] == "message_undelivered"
    assert len(site.stored_files()) == 1
    mail.down = False
    site.clock.advance(minutes=5)
    site.do_chores()
    subjects = [text.splitlines()[0] for text in mail.to("ann@example.com")]
    assert subjects == ["Your export has failed", "Your export is ready"]


def test_a_retry_has_the_same_password(site, mail):
    task = site.ann.submit("clients", filters=FEW, encrypt=True)
    site.service.work()
    with site.log_refusing_events():
        site.service.work()
    content = site.ann.download(task)
    first, second = passwords(mail)
    assert first == second
    assert read_csv(unlocked(content, first)[1]) == ROWS


@pytest.mark.lengthy
def test_a_password_never_goes_to_a_shared_channel_or_a_list_of_addresses(guarded, mail, gateway):
    site = guarded(**mail.settings, alert_url=f"json://{gateway.address}/group")
    site.host.add(
        "bob", roles=["sales"], permissions=["clients"], email="bob@example.com, all@example.com"
    )
    refused(site.bob.request("clients", filters=FEW, encrypt=True), 422, "no_password_channel")


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_workbook_too_large_to_encrypt_in_memory_goes_in_a_zip(db, deploy, mail):
    chance = random.Random(0)
    cells = [chance.randbytes(15_000).hex() for _ in range(1_500)]
    table = db.table("noise", {"id": sa.Integer, "v": sa.Text}, enumerate(cells))
    parts = {
        "rows": table,
        "key": table.c.id,
        "scope": UNSCOPED,
        "fields": [Text("v", "V", table.c.v)],
    }
    site = deploy(Scene("noise", source=db.source(), **parts), **mail.settings)
    site.host.add("ann", super_admin=True, email="ann@example.com")
    content = site.user("ann").file("noise", "xlsx", encrypt=True)
    name, plain = unlocked(content, *passwords(mail))
    assert name.endswith(".xlsx")
    assert [row[0] for row in read(plain, "xlsx")[1:]] == cells


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_libreoffice_opens_the_workbook_with_its_password_a_header_only_one_too(
    site, mail, tmp_path
):
    python = "/usr/bin/python3"
    if (
        not shutil.which("soffice")
        or subprocess.run([python, "-c", "import uno"], check=False).returncode
    ):
        pytest.skip("LibreOffice with python3-uno is not installed")
    urls = []
    for number, filters in enumerate([FEW, {"ids": []}]):
        (path := tmp_path / f"{number}.xlsx").write_bytes(
            site.ann.file("clients", "xlsx", filters, encrypt=True)
        )
        urls.append(path.as_uri())
    pipe = f"exportgate{hash(tmp_path)}"
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    with subprocess.Popen(["soffice", profile, "--headless", f"--accept=pipe,name={pipe};urp;"]):
        given = " ".join(["wrong", *passwords(mail)])
        command = [python, "-c", OPEN_WITH_PASSWORD, pipe, given, urls[0], *urls]
        opened = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert opened.returncode == 0, opened.stderr
    assert opened.stdout.splitlines() == [
        "None",
        "(('Id', 'Phone'), ('1', '138****0001'))",
        "(('Id', 'Phone'), ('', ''))",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_mail_server_that_hangs_holds_up_no_worker(db, place):
    db.table("item", {"id": sa.Integer, "name": sa.Text}, [(1, "a")])
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mail = {
            "smtp_url": f"smtp://127.0.0.1:{mute.getsockname()[1]}",
            "mail_from": "exports@example.com",
            "workers": 1,
        }
        with serving(
            "serve", "tests.engine.served_app", SAMPLE_URL=db.url, **environment_of(place | mail)
        ) as server:
            server.user("mailed").submit("wide", encrypt=True)
            with mute.accept()[0] as waiting:
                assert len(server.admin.column("wide")) == 1
                assert select.select([waiting], [], [], 0)[0] == [], (
                    "the password's connection had timed out first"
                )
            mute.close()
