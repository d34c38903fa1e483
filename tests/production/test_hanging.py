"""A database that hangs holds up only what needs it, for a bounded time, and health says so."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from exportgate import UNSCOPED, Scene, Source, Text
from tests.support.site import ok, refused


@pytest.mark.backends("sqlite")
def test_requests_do_not_queue_behind_a_source_that_has_stopped_moving(deploy, people, tmp_path):
    (tmp_path / "other.db").touch()
    one = sa.select(sa.literal(1).label("id")).subquery()
    elsewhere = Source(f"sqlite:///{tmp_path}/other.db")
    other = Scene(
        "other",
        source=elsewhere,
        rows=one,
        key=one.c.id,
        scope=UNSCOPED,
        fields=[Text("id", "Id", one.c.id)],
    )
    site = deploy(scene := people(), other, source_queries=1)
    hanging = threading.Event()
    go_on = threading.Event()
    sa.event.listen(scene.source.engine, "checkout", lambda *_: (hanging.set(), go_on.wait(60)))
    with ThreadPoolExecutor() as threads:
        first = threads.submit(site.admin.submit, "people")
        hanging.wait()
        site.clock.advance(seconds=10)
        refused(site.admin.request("people"), 503, "source_busy")
        assert site.admin.column("other") == ["1"]
        for name in ("people", "other"):
            site.do_chore(f"business database of {name}")
        assert ok(site.http.get("/healthz"))["warnings"] == ["business database of people: failing"]
        go_on.set()
    assert site.admin.finish(first.result())["row_count"] == len(site.admin.column("people")) == 5


@pytest.mark.backends("sqlite")
def test_health_warns_of_a_source_that_does_not_answer(deploy, people):
    site, hanging, go_on = deploy(scene := people()), threading.Event(), threading.Event()
    sa.event.listen(scene.source.engine, "checkout", lambda *_: (hanging.set(), go_on.wait(60)))
    with ThreadPoolExecutor() as threads:
        threads.submit(site.do_chore, "business database")
        hanging.wait()
        assert ok(site.http.get("/healthz"))["warnings"] == []
        site.clock.advance(seconds=10)
        assert ok(site.http.get("/healthz"))["warnings"] == ["business database: not answering"]
        go_on.set()
    assert ok(site.http.get("/healthz"))["warnings"] == []


@pytest.mark.backends("postgresql", "mariadb")
def test_a_locked_table_is_a_retryable_fault(db, deploy, people):
    site = deploy(people(source=db.source(statement_timeout=2)))
    with db.engine.connect() as altering:
        altering.exec_driver_sql(
            "LOCK TABLE person WRITE" if db.is_mariadb else "LOCK TABLE person"
        )
        answer = site.admin.request("people")
        altering.invalidate()
    refused(answer, 503, "source_unavailable")
    assert len(site.admin.column("people")) == 5


@pytest.mark.backends("mariadb")
def test_a_silent_mariadb_is_given_up(db, deploy, people, mariadb):
    site = deploy(scene := people(source=db.source(statement_timeout=0.5)))
    sa.event.listen(
        scene.source.engine, "checkout", lambda *_: mariadb.process.suspend(), once=True
    )
    try:
        refused(site.admin.request("people"), 503, "source_unavailable")
    finally:
        mariadb.process.resume()
