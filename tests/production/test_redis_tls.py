"""A real Redis behind TLS, as `exportgate doctor` finds it."""

import shutil
import subprocess

import pytest

from exportgate.cli import doctor
from tests.support.cluster import Process
from tests.support.postgres import free_port
from tests.support.site import build_gate

pytestmark = [pytest.mark.slow, pytest.mark.backends("sqlite")]


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """The server's port, and its self-signed certificate, which names only 127.0.0.1."""
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    folder = tmp_path_factory.mktemp("redis")
    key = folder / "key.pem"
    certificate = folder / "certificate.pem"
    create = ["openssl", "req", "-x509", "-nodes", "-keyout", key, "-out", certificate]
    create += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=sample"]
    create += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(create, check=True, capture_output=True)

    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", 0, "--tls-port", port]
    command += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    command += ["--save", "", "--dir", folder]
    server = Process(command, folder / "log", port=port)
    yield port, certificate
    server.kill()


@pytest.fixture
def verdict_on(site, people, place, command, monkeypatch):
    """What `doctor` says about the workers, with this broker."""
    site.do_chores()

    def run(url):
        gate = build_gate([people()], place, broker_url=url)
        monkeypatch.setattr(doctor, "load_gate", lambda _: gate)
        return command("doctor").stdout.splitlines()[-1]

    return run


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("127.0.0.1:{port}", "certificate verify failed"),
        ("127.0.0.1:{port}?ssl_check_hostname=true", "certificate verify failed"),
        ("localhost:{port}?ssl_ca_certs={certificate}", "Hostname mismatch"),
        ("127.0.0.1:{port}?ssl_cert_reqs=require", "must be `required` or `none`"),
        ("127.0.0.1:{port}?ssl_ca_certs={certificate}", "ok    workers"),
        ("127.0.0.1:{port}?ssl_cert_reqs=none", "ok    workers"),
    ],
)
def test_the_certificate_is_checked_unless_the_url_says_not_to(
    redis, verdict_on, address, expected
):
    port, certificate = redis
    url = "rediss://" + address.format(port=port, certificate=certificate)
    assert expected in verdict_on(url)


def test_an_authority_that_the_system_trusts_needs_no_option(redis, verdict_on, monkeypatch):
    port, certificate = redis
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert verdict_on(f"rediss://127.0.0.1:{port}") == "ok    workers"
    assert "Hostname mismatch" in verdict_on(f"rediss://localhost:{port}")
