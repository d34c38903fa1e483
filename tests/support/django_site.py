"""The Django project of tests/django, under a real server."""

import html
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2

from tests.support.files import read_csv
from tests.support.host import PASSWORD
from tests.support.postgres import free_port
from tests.support.server import eventually, is_listening
from tests.support.users import User

ROOT = Path(__file__).parents[2]
MANAGE = [sys.executable, ROOT / "examples/django/manage.py"]
SERVERS = {
    "runserver": [*MANAGE, "runserver", "--noreload", "127.0.0.1:{port}"],
    "gunicorn": [
        *(sys.executable, "-m", "gunicorn", "--workers=2", "--preload", "--bind=127.0.0.1:{port}"),
        *("--no-control-socket", "django.core.wsgi:get_wsgi_application()"),
    ],
    "uvicorn": [
        *(sys.executable, "-m", "uvicorn", "--factory", "--port={port}"),
        "django.core.asgi:get_asgi_application",
    ],
}


def environment_for(folder, url):
    paths = [ROOT, ROOT / "examples/django", *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, filter(None, paths))),
        "DJANGO_SETTINGS_MODULE": "tests.django.project.settings",
        "SAMPLE_FOLDER": str(folder),
        "SAMPLE_URL": url,
    }


def fill(environment):
    subprocess.run([sys.executable, "-m", "tests.django.project.fill"], env=environment, check=True)


@contextmanager
def serving_django(environment, server="runserver"):
    """Yield the project's address."""
    port = free_port()
    command = [str(part).format(port=port) for part in SERVERS[server]]
    with subprocess.Popen(command, env=environment) as process:
        try:
            eventually(lambda: is_listening(port) or process.poll() is not None)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


class Staff(User):
    """Someone who has logged in to the admin, and calls the API by that cookie."""

    def __init__(self, url, login):
        super().__init__(site=None, token=None)
        self.http = httpx2.Client(base_url=url, timeout=120, verify=False)
        token = self.http.get("/admin/login/").cookies["csrftoken"]
        form = {"username": login, "password": PASSWORD, "csrfmiddlewaretoken": token}
        self.http.post("/admin/login/", data=form)

    def call(self, method, path, headers=None, **options):
        url = path if path.startswith("/exports/") else f"/exports/api/admin{path}"
        headers = {"X-Exportgate": "1"} | (headers or {})
        return self.http.request(method, url, headers=headers, **options)

    def finish(self, task):
        def finished():
            seen = self.task(task)
            return seen["status"] not in ("pending", "processing") and seen

        return eventually(finished, pause=0.05)

    def rows(self, scene, changelist="", **filters):
        """The header and the rows of a CSV export."""
        task = self.submit(scene, filters={"changelist": changelist, **filters})
        return read_csv(self.download(task))

    def listed(self, path, query):
        """The first column of the changelist, over all its pages."""
        first_cells = []
        for page in range(1, 100):
            answer = self.http.get(f"/admin/{path}/?{query}&p={page}")
            found = re.findall(r'<th class="field-\w+"><a [^>]*>(.*?)</a>', answer.text)
            first_cells += map(html.unescape, found)
            if f"p={page + 1}" not in answer.text:
                return first_cells
        raise AssertionError("The list has too many pages.")
