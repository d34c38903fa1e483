"""The SQL, the application, the commands and the nginx block of docs/beside-your-service.md.

nginx and exportgate are real. A few lines of Python stand in for the Java or Go service.
"""

import os
import re
import shlex
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import pytest

from tests.support.cluster import Process
from tests.support.files import read_csv
from tests.support.postgres import free_port
from tests.support.server import eventually
from tests.support.users import User, ok, refused

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs/beside-your-service.md").read_text()
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
# Not the address that nginx connects from, so the audit log shows which of the two it was given.
BROWSER_ADDRESS = "127.0.0.2"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def replaced(text, replacements):
    for old, new in replacements.items():
        assert old in text, old
        text = text.replace(old, str(new))
    return text


@contextmanager
def their_service(sessions, requests):
    """Gives the page's who-am-I answer for each token in `sessions`. Yields its address."""
    body = blocks("http")[1].partition("\n\n")[2]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append((self.requestline, dict(self.headers)))
            account_id = sessions.get(self.headers.get("Authorization", "").removeprefix("Bearer "))
            is_known = self.path == "/api/me" and account_id is not None
            self.send_response(200 if is_known else 401)
            self.end_headers()
            if is_known:
                self.wfile.write(replaced(body, {"2": account_id}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def running_exportgate(folder, database_url, service):
    """Runs the page's `doctor` and `serve` on its application. Yields the address."""
    (application,) = blocks("python")
    (folder / "app.py").write_text(replaced(application, {"127.0.0.1:8080": service}))
    port = free_port()
    script = replaced(
        blocks("sh")[1],
        {
            "postgresql://reader:password@127.0.0.1/shop": shlex.quote(str(database_url)),
            "exportgate doctor app.py": "exportgate doctor app.py >&2",
            "exportgate serve": "exec exportgate serve",
            "8000": port,
        },
    )
    process = Process(
        ["bash", "-ec", f"cd {shlex.quote(str(folder))}\n{script}"],
        folder / "exportgate.log",
        environment={"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"},
        port=port,
    )
    try:
        assert process.process.poll() is None, process.log.read_text()
        yield f"127.0.0.1:{port}"
    finally:
        process.kill()


@contextmanager
def running_nginx(folder, service, exportgate):
    """Serves the page's block with a new certificate. Yields a client of it."""
    certificate = folder / "admin.crt"
    create = ["openssl", "req", "-x509", "-nodes", "-keyout", folder / "admin.key"]
    create += ["-out", certificate, "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    create += ["-subj", "/CN=sample", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(create, check=True, capture_output=True)

    port = free_port()
    server_block = replaced(
        blocks("nginx")[0],
        {
            "listen 443": f"listen 127.0.0.1:{port}",
            "/etc/nginx/tls": folder,
            "127.0.0.1:8080": service,
            "127.0.0.1:8000": exportgate,
        },
    )
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temp_paths = "".join(f"{kind}_temp_path {folder / kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; {temp_paths}\n{server_block} }}"
    )
    command = [NGINX, "-e", "stderr", "-c", folder / "nginx.conf"]
    process = Process(command, folder / "nginx.log", port=port)
    try:
        assert process.process.poll() is None, process.log.read_text()
        trust = ssl.create_default_context(cafile=certificate)
        transport = httpx2.HTTPTransport(verify=trust, local_address=BROWSER_ADDRESS)
        url = f"https://127.0.0.1:{port}"
        with httpx2.Client(base_url=url, transport=transport, timeout=120) as browser:
            yield browser
    finally:
        process.kill()


class Visitor(User):
    """Someone who calls exportgate through nginx."""

    def __init__(self, browser, token):
        super().__init__(None, token, "sample-password")
        self.browser = browser

    def call(self, method, path, headers=None, **options):
        headers = self.headers | (headers or {})
        return self.browser.request(method, f"/exports/api/admin{path}", headers=headers, **options)


@pytest.mark.skipif(not NGINX, reason="nginx is not installed")
@pytest.mark.skipif(sys.platform != "linux", reason=f"only Linux has {BROWSER_ADDRESS}")
@pytest.mark.backends("sqlite", "postgresql", "mariadb")
def test_from_the_tables_to_a_download_through_nginx(db, tmp_path):
    (sql,) = blocks("sql")
    for statement in sql.split(";\n")[:-1]:
        db.execute(statement)
    sessions = {"admin-token": 1, "clerk-token": 2, "officer-token": 3}
    requests = []

    with ExitStack() as stack:
        service = stack.enter_context(their_service(sessions, requests))
        exportgate = stack.enter_context(running_exportgate(tmp_path, db.url, service))
        browser = stack.enter_context(running_nginx(tmp_path, service, exportgate))
        admin, clerk, officer = (Visitor(browser, token) for token in sessions)

        assert ok(browser.get("/api/me", headers=clerk.headers)) == {"id": 2}
        script = re.search(r'src="(.*?)"', blocks("html")[0])[1]
        assert "javascript" in browser.get(script).headers["content-type"]
        assert browser.get("/exports/console/").status_code == 200

        refused(clerk.request("order"), 403, "no_export_fields")
        request_line, headers = requests[-1]
        sent = [request_line, *(f"{name}: {value}" for name, value in headers.items())]
        shown = replaced(
            blocks("http")[0], {"127.0.0.1:8080": service, "<the person's token>": "clerk-token"}
        )
        assert set(shown.splitlines()) <= set(sent)

        admin.grant("1", "order", ["order_no", "department", "phone", "status", "ordered_on"])
        refused(officer.request("order"), 403, "scene_forbidden")
        paid = ok(clerk.post("/export-previews", _order_request(status="paid")))
        assert paid["row_count"] == 2

        challenge = refused(clerk.request("order"), 403, "step_up_required")
        assert challenge["methods"] == ["password"]
        verify = f"/export-step-ups/{challenge['challenge_id']}/verify"
        refused(clerk.post(verify, {"method": "password", "secret": "no"}), 403, "step_up_failed")
        task = ok(clerk.request("order", headers=clerk.prove(challenge)), 202)
        assert task["status"] == "awaiting_approval"
        ok(officer.post(f"/export-tasks/{task['id']}/approve"))
        eventually(lambda: clerk.task(task)["status"] not in ("pending", "processing"), pause=0.1)

        # As in a browser, the ticket's cookie stands for the token. A client's own
        # X-Forwarded-For must not reach the audit log.
        file = browser.get(clerk.ticket(task), headers={"X-Forwarded-For": "198.51.100.1"})
        assert read_csv(file.content) == [
            ["Order", "Department", "Phone", "Status", "Ordered on"],
            ["SAMPLE-1", "Sample Sales", "138****0001", "Paid", "2025-03-01"],
            ["SAMPLE-2", "Sample North", "138****0002", "Paid", "2025-03-02"],
            ["SAMPLE-3", "Sample North", "138****0003", "Open", "2025-03-03"],
        ]
        (event,) = ok(officer.get("/export-audit", type="export.downloaded"))["items"]
        assert (event["account_name"], event["ip"]) == ("Sample Clerk", BROWSER_ADDRESS)

        del sessions["clerk-token"]
        refused(clerk.get("/export-scenes"), 401, "unauthenticated")
        db.execute("UPDATE users SET is_active = FALSE WHERE login = 'officer'")
        refused(officer.get("/export-scenes"), 401, "unauthenticated")


def _order_request(**filters):
    return {"scene": "order", "format": "csv", "query": {"filters": filters}}
