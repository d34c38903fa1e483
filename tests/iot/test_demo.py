"""`exportgate demo`, and the commands that set up a platform of one's own."""

import io
import re

import pytest
from PIL import Image

from tests.iot.expected import LISTS
from tests.support.server import run, serving
from tests.support.site import ok, refused

pytestmark = pytest.mark.slow


def test_the_demo_is_seeded_once_and_every_account_does_what_it_says(tmp_path):
    elsewhere = {"JUNHONG_DATABASE_URL": f"sqlite:///{tmp_path}/real.db"}
    with serving("demo", "--data-dir", tmp_path / "demo", "--cards", 40, **elsewhere) as server:
        assert "generated samples" in server.banner
        password = re.search(r"password: (\S+)", server.banner)[1]
        users = {
            login: server.log_in(login, password)
            for login in re.findall(r"(?m)^  (\w+) ", server.banner)
        }
        assert len(users) == 9
        for login in ("agent", "subagent", "other_agent"):
            for scene, path in LISTS.items():
                assert len(users[login].column(scene)) == ok(users[login].get(path))["total"] > 0, (
                    login,
                    scene,
                )
        assert len(users["admin"].column("iot_card")) == 40
        assert len(ok(users["ops"].get("/me"))["roles"]) == 2
        refused(users["newcomer"].request("order"), 403, "no_export_fields")
        for login in ("security", "role_admin", "enterprise"):
            refused(users[login].request("order"), 403, "scene_forbidden")
        ok(users["role_admin"].get("/export-roles"))
        grants = ok(users["security"].get("/export-audit", type="grants.changed"))["items"]
        assert grants

        links = dict(
            re.findall(r"\.(png|pdf): (http[^\s\",]+)", users["ops"].file("refund").decode())
        )
        assert all(
            server.http.get(url).headers["content-type"].startswith("text/html")
            for url in links.values()
        )
        refs = {
            kind: url.removeprefix(f"{server.url}/export-attachments/")
            for kind, url in links.items()
        }
        urls = {
            kind: ok(users["ops"].get(f"/attachments/{ref}/download-url"))["download_url"]
            for kind, ref in refs.items()
        }
        assert Image.open(io.BytesIO(server.http.get(urls["png"]).content)).format == "PNG"
        assert server.http.get(urls["pdf"]).content.startswith(b"%PDF")
        users["ops"].file("order", encrypt=True)
        assert any(
            "密码为" in mail["body"] for mail in ok(users["ops"].get("/demo/inbox"))["items"]
        )
        assert ok(users["role_admin"].get("/demo/inbox"))["items"] == []
    assert not (tmp_path / "real.db").exists()

    with serving(
        "demo", "--data-dir", tmp_path / "demo", "--password", "chosen", EXPORTGATE_WORKERS="0"
    ) as server:
        admin = server.log_in("admin", "chosen")
        assert ok(admin.get("/iot-cards"))["total"] == 40
        assert ok(admin.get("/export-audit", type="grants.changed"))["items"] == grants


def test_a_platform_of_ones_own_starts_empty_and_the_demo_keeps_off_it(tmp_path):
    here = {"EXPORTGATE_DATA_DIR": str(tmp_path), "EXPORTGATE_WORKERS": "0"}
    assert run("iot", "migrate", **here).returncode == 0
    added = run("iot", "add-admin", "root", "示例管理员", "--password", "long enough", **here)
    assert added.returncode == 0
    assert run("iot", "backfill-vouchers", **here).stdout.startswith("0 vouchers")
    assert "not a demo" in run("demo", "--data-dir", tmp_path, "--port", 0).stderr
    with serving("serve", "exportgate_iot.app", **here) as server:
        assert ok(server.log_in("root", "long enough").get("/orders"))["total"] == 0
