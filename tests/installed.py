"""Installs the project as its users do, and tries it: `make check-install`.

It is installed outside the checkout, and without extras. It needs no sample data.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from tests.support import server
from tests.support.files import read

ROOT = Path(__file__).parents[1]
NEEDING_EXTRAS = {
    "postgresql": {"EXPORTGATE_STATE_URL": "postgresql://127.0.0.1:1/state"},
    "mysql": {"SOURCE": "mysql://127.0.0.1:1/shop"},
    "celery": {"EXPORTGATE_BROKER_URL": "redis://127.0.0.1:1"},
    "s3": {"EXPORTGATE_STORAGE_URL": "s3://bucket", "EXPORTGATE_S3_ENDPOINT": "http://127.0.0.1:1"},
    "apprise": {"EXPORTGATE_ALERT_URL": "json://127.0.0.1:1"},
    "timestamps": {"EXPORTGATE_TIME_STAMP_URL": "http://127.0.0.1:1"},
}
APP = """
import os
from exportgate import ExportGate, Source
from exportgate.hosts import AccountsFile
if url := os.environ.get("SOURCE"):
    Source(url).tables("any")
gate = ExportGate([], AccountsFile("accounts.toml"))
"""


def pip(*arguments):
    subprocess.run(
        ["venv/bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments],
        check=True,
    )


def try_the_demo(folder):
    with server.serving(
        "demo", "--data-dir", folder, "--cards", 40, "--password", "sample"
    ) as demo:
        assert "<script" in demo.http.get("/", follow_redirects=True).text
        for path in ("console.js", "pages/exports.js", "export-button.js", "host/extension.js"):
            assert demo.http.get(f"/console/{path}").status_code == 200, path
        assert len(read(demo.log_in("admin", "sample").file("iot_card", "xlsx"), "xlsx")) == 41


def main():
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as name, chdir(name):
        subprocess.run([sys.executable, "-m", "venv", "venv"], check=True)
        server.COMMAND[:] = [f"{name}/venv/bin/exportgate"]
        pip("wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
        pip("install", "--constraint", ROOT / "constraints.txt", *Path("dist").glob("*.whl"))
        try_the_demo("from-the-wheel")

        Path("app.py").write_text(APP)
        Path("accounts.toml").touch()
        for extra, settings in NEEDING_EXTRAS.items():
            refusal = server.run("serve", "app.py", "--port", 0, **settings)
            assert (refusal.returncode, refusal.stderr.count("\n")) == (1, 1), refusal.stderr
            assert f"'.[{extra}]'" in refusal.stderr, refusal.stderr

        pip("uninstall", "--yes", "exportgate")
        pip("install", f"git+{ROOT.as_uri()}")
        try_the_demo("from-git")
    print("The demo runs from the wheel and from a git URL, and each missing extra is named.")  # noqa: T201


if __name__ == "__main__":
    main()
