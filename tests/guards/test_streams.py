"""Long and broken downloads, over a real connection."""

import hashlib
import socket
import threading
from contextlib import contextmanager

import httpx2
import pytest
import sqlalchemy as sa
import uvicorn

from exportgate import UNSCOPED, Scene, Text
from tests.support.server import eventually


@contextmanager
def on_loopback(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        eventually(lambda: server.started)
        try:
            with httpx2.Client(base_url=url, headers={"Authorization": "Bearer admin"}) as http:
                yield http
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def site(db, deploy):
    table = db.table("long", {"id": sa.Integer}, [(n,) for n in range(40)])
    fields = [Text("v", "V", sa.cast(table.c.id, sa.Text) + "x" * 1_000_000)]
    return deploy(
        Scene("long", source=db.source(), rows=table, key=table.c.id, scope=UNSCOPED, fields=fields)
    )


@pytest.mark.slow
def test_a_broken_download_resumes_to_the_right_hash_and_each_part_is_recorded_first(site):
    task = site.admin.finish(site.admin.submit("long"))
    with on_loopback(site.app) as http:
        with http.stream("GET", url := site.admin.ticket(task)) as response:
            start, tag = next(response.iter_bytes()), response.headers["etag"]
            assert len(site.events("export.downloaded")) == 1
        resume = {"Range": f"bytes={len(start)}-", "If-Range": tag}
        assert http.get(url, headers=resume).status_code == 404
        rest = http.get(site.admin.ticket(task), headers=resume)
    assert (rest.status_code, hashlib.sha256(start + rest.content).hexdigest()) == (
        206,
        task["sha256"],
    )
    assert [event["first_byte"] for event in site.events("export.downloaded")] == [0, len(start)]


@pytest.mark.slow
def test_a_long_stream_breaks_off_when_the_login_or_the_access_ends(site):
    task = site.admin.finish(site.admin.submit("long"))
    with on_loopback(site.app) as http:
        for withdraw, code in [
            (lambda: site.host.accounts.pop("admin"), "unauthenticated"),
            (lambda: site.host.add("admin", id="1"), "scene_forbidden"),
        ]:
            site.host.add("admin", id="1", super_admin=True)
            with http.stream("GET", site.admin.ticket(task)) as response:
                next(chunks := response.iter_bytes())
                withdraw()
                site.clock.advance(seconds=3)
                with pytest.raises(httpx2.RemoteProtocolError):
                    list(chunks)
            assert site.events("export.denied")[-1]["code"] == code
