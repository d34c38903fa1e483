"""Callers of the HTTP API, and checks of its answers."""

import secrets

from exportgate import Origin
from tests.support.files import read
from tests.support.host import PASSWORD


class User:
    """Someone calling the API."""

    def __init__(self, site, token, password=PASSWORD):
        self.password = password
        self.site = site
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._token = token

    @property
    def caller(self):
        """The same person, for one call of the Python API."""
        return self.site.service.log_in(self._token, Origin(secrets.token_hex(16)))

    def call(self, method, path, headers=None, **options):
        url = path if path.startswith("/api/") else f"/api/admin{path}"
        return self.site.http.request(
            method, url, headers=self.headers | (headers or {}), **options
        )

    def get(self, path, **params):
        return self.call("GET", path, params=params)

    def post(self, path, body=None, **options):
        return self.call("POST", path, json=body, **options)

    def put(self, path, body):
        return self.call("PUT", path, json=body)

    def grant(self, role, scene, keys):
        return ok(self.put(f"/roles/{role}/export-fields", {"scene": scene, "field_keys": keys}))

    def create(self, body, proof=None):
        headers = {"X-Export-Step-Up": proof} if proof else {}
        return self.post("/export-tasks", body, headers=headers)

    def request(self, scene, format="csv", filters=None, headers=None, order=None, **members):
        body = {
            "scene": scene,
            "format": format,
            "query": {"filters": filters, "order": order},
            **members,
        }
        return self.post("/export-tasks", body, headers=headers)

    def prove(self, challenge):
        """Pass a step-up with the password, and give the header that carries its proof."""
        answer = {"method": "password", "secret": self.password}
        path = f"/export-step-ups/{challenge['challenge_id']}/verify"
        return {"X-Export-Step-Up": ok(self.post(path, answer))["proof"]}

    def with_step_up(self, send):
        """Call `send(headers)`. If a step-up is required, pass it and call `send` again."""
        answer = send({})
        if answer.json().get("code") == "step_up_required":
            return send(self.prove(answer.json()))
        return answer

    def submit(self, scene, format="csv", filters=None, **members):
        """Request an export, passing step-up if that is asked for."""

        def send(headers):
            return self.request(scene, format, filters, headers=headers, **members)

        return ok(self.with_step_up(send), 202)

    def task(self, task):
        return ok(self.get(f"/export-tasks/{task['id']}"))

    def finish(self, task):
        self.site.work()
        return self.task(task)

    def ticket(self, task):
        return ok(self.post(f"/export-tasks/{task['id']}/download-ticket"))["url"]

    def download(self, task):
        assert self.finish(task)["error"] is None
        response = self.get(self.ticket(task))
        assert response.status_code == 200, response.text
        return response.content

    def file(self, scene, format="csv", filters=None, **members):
        """The bytes of an export, after any step-up and approval."""
        task = self.submit(scene, format, filters, **members)
        return self.download(self.site.approved(task))

    def export(self, scene, format="csv", filters=None, **members):
        """The header and the rows."""
        return read(self.file(scene, format, filters, **members), format)

    def column(self, scene, filters=None, **members):
        """The first column, without its header."""
        return [row[0] for row in self.export(scene, filters=filters, **members)[1:]]

    def failure(self, scene, format="csv", filters=None):
        """The error of an export that must fail."""
        task = self.finish(self.site.approved(self.submit(scene, format, filters)))
        assert task["status"] == "failed"
        return task["error"]


class Approving:
    """What `Site` and `Server` share. The subclass provides `user(token)`."""

    def approved(self, task):
        """Has the account `security` approve the task, if it is waiting for that."""
        if task["status"] == "awaiting_approval":
            return ok(self.security.post(f"/export-tasks/{task['id']}/approve"))
        return task

    @property
    def security(self):
        return self.user("security")


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, code):
    assert (response.status_code, response.json().get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    return response.json()
