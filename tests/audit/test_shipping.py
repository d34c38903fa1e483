"""Every event reaches each sink, in order.

A sink or a time-stamp authority that is down causes only a warning.
"""

import json
import shutil
import socketserver
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest
import sqlalchemy as sa

from tests.support.postgres import free_port
from tests.support.server import environment_of, eventually, serving
from tests.support.site import ok


@contextmanager
def listening(handler, port):
    class Server(socketserver.TCPServer):
        allow_reuse_address = True

    with Server(("127.0.0.1", port), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield
        server.shutdown()


def http(answer):
    """A handler that answers each POST with `answer(headers, body)`: a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = answer(
                self.headers, self.rfile.read(int(self.headers["Content-Length"]))
            )
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    return Handler


def syslog(lines):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            stream = self.rfile.read()
            while stream:
                length, _, rest = stream.partition(b" ")
                message, stream = rest[: int(length)], rest[int(length) :]
                assert message.startswith(b"<110>1 ")
                lines.append(message.split(b" ", 7)[7] + b"\n")

    return Handler


def warnings(site):
    site.service._parts.core.live_workers.announce(60)
    for chore in site.service.jobs:
        site.service.jobs.run(chore)
    return ok(site.http.get("/healthz"))["warnings"]


@pytest.mark.parametrize("scheme", ["http", "syslog"])
def test_a_sink_that_is_down_loses_nothing_blocks_nothing_and_shows(deploy, people, scheme):
    port, lines = free_port(), []

    def collect(headers, body):
        assert headers["Authorization"] == "Basic dXNlcjpwQHNz"
        lines.extend(body.splitlines(keepends=True))
        return 204, b""

    site = deploy(people(), audit_sink_url=f"{scheme}://user:p%40ss@127.0.0.1:{port}/in")
    for _ in range(2):
        assert len(site.admin.column("people", {"name": "张\u2028"})) == 0
        assert warnings(site) == ["audit sink: failing"]
        with listening(http(collect) if scheme == "http" else syslog(lines), port):
            assert warnings(site) == warnings(site) == []
    assert [line["event"] for line in map(json.loads, lines) if "event" in line] == site.events()
    assert b"".join(lines) == (site.gate.settings.data_dir / "audit" / "events.jsonl").read_bytes()


def test_what_a_sink_refused_is_sent_again(deploy, people):
    port, bodies = free_port(), []
    site = deploy(people(), audit_sink_url=f"http://127.0.0.1:{port}")
    site.admin.grant("sales", "people", [])
    with listening(
        http(lambda _, body: (bodies.append(body), (500 if len(bodies) == 1 else 200, b""))[1]),
        port,
    ):
        assert [warnings(site), warnings(site)] == [["audit sink: failing"], []]
    assert bodies[0] == bodies[1]


def test_the_file_survives_a_full_disk_a_torn_line_and_its_removal(site, command):
    path = site.gate.settings.data_dir / "audit" / "events.jsonl"
    path.mkdir(parents=True)
    assert warnings(site) == ["audit file: failing"]
    path.rmdir()
    for damage in (
        lambda: None,
        lambda: path.write_bytes(path.read_bytes() + b'{"hash":"12'),
        path.unlink,
    ):
        damage()
        site.admin.grant("sales", "people", [])
        assert warnings(site) == []
        assert (
            f"Intact: {len(site.events())} events"
            in command("audit", "verify", "--strict", "--file", path).stdout
        )


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite"])
def test_a_serving_process_signs_and_ships_by_itself_and_the_commands_search(db, place, command):
    db.table("item", {"id": sa.Integer, "name": sa.Text}, [(1, "a")])
    with serving(
        "serve",
        "tests.engine.served_app",
        SAMPLE_URL=db.url,
        **environment_of(place | {"workers": 1}),
    ) as server:
        server.admin.download(task := server.admin.submit("wide"))
        shipped = [
            "audit",
            "verify",
            "--strict",
            "--file",
            place["data_dir"] / "audit" / "events.jsonl",
        ]
        eventually(lambda: "Proved up to event 4" in command(*shipped).stdout)

        def audit(*arguments):
            return command(
                "audit", *arguments, "--url", server.url, "--token", "security"
            ).stdout.splitlines()

        assert [line.split()[1] for line in audit("timeline", task["id"])] == [
            f"export.{what}" for what in ("requested", "started", "completed", "downloaded")
        ]
        assert [
            json.loads(line)["seq"]
            for line in audit("search", "--account", "1", "--limit", "3", "--json")
        ] == [
            1,
            2,
            3,
        ]
        assert "  Sample Admin (1): v" in audit("report")
    assert "Proved up to event 7" in command(*shipped).stdout


def make_authority(folder, options=()):
    folder.mkdir()
    usage = [
        "-addext",
        "extendedKeyUsage=critical,timeStamping",
        "-addext",
        "keyUsage=critical,digitalSignature",
    ]
    new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
    leaf = [
        "-CA",
        "root.pem",
        "-CAkey",
        "root.key",
        "-addext",
        "basicConstraints=critical,CA:FALSE",
        *usage,
    ]
    for name, more in [("root", []), ("tsa", leaf)]:
        named = ["-subj", f"/CN=Sample {name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*new, *named, *more], cwd=folder, check=True, capture_output=True)
    settings = (
        "serial=serial signer_cert=tsa.pem signer_key=tsa.key signer_digest=sha256"
        " default_policy=1.2.3 digests=sha512"
    )
    (folder / "tsa.conf").write_text(
        "\n".join(["[tsa]", "default_tsa=own", "[own]", *settings.split()])
    )

    def stamp(headers, query):
        (folder / "query").write_bytes(query)
        reply = ["openssl", "ts", "-reply", "-config", "tsa.conf", "-queryfile", "query", *options]
        return 200, subprocess.run(reply, cwd=folder, check=True, capture_output=True).stdout

    return http(stamp)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("openssl"), reason="OpenSSL is not installed")
@pytest.mark.parametrize("backend", ["sqlite"])
# With the chain, the signer's certificate comes first. It is longer, so DER would put it last.
@pytest.mark.parametrize("options", [[], ["-chain", "root.pem"]], ids=["alone", "chain order"])
def test_checkpoints_are_time_stamped_once_the_authority_answers(
    deploy, people, command, tmp_path, options
):
    def verify(authority):
        return command(
            "audit", "verify", "--strict", "--tsa-certificate", tmp_path / authority / "root.pem"
        )

    port, authority = free_port(), make_authority(tmp_path / "real", options)
    make_authority(tmp_path / "other")
    site = deploy(people(), time_stamp_url=f"http://127.0.0.1:{port}")
    site.admin.grant("sales", "people", [])
    assert warnings(site) == ["time stamps: failing"]
    assert [command("audit", "verify", "--strict").exit_code, verify("real").exit_code] == [0, 1]
    site.clock.advance(minutes=1)
    with listening(authority, port):
        assert warnings(site) == []
    assert "confirms that events up to 1 existed" in verify("real").stdout
    assert [verify("real").exit_code, verify("other").exit_code] == [0, 1]
