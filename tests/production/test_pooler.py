"""The ways to reach a PostgreSQL state database: directly, or through a real PgBouncer."""

from contextlib import ExitStack

import psycopg
import pytest

from exportgate import Source
from exportgate_iot.database import Database
from tests.support import pgbouncer

pytestmark = pytest.mark.backends("postgresql")

_SESSION = """
    SELECT current_setting('lock_timeout'),
           current_setting('idle_in_transaction_session_timeout'),
           (SELECT count(*) FROM pg_prepared_statements)
"""
_UNTOUCHED = [("0", "0", 0)] * pgbouncer.POOL_SIZE


@pytest.fixture
def pooled(postgres):
    if not pgbouncer.PROGRAM:
        pytest.skip("PgBouncer is not installed")
    with pgbouncer.running_pgbouncer(postgres) as url_of:
        yield url_of


def sessions_of(url):
    """What each of the pool's sessions holds. An open transaction keeps a session to itself."""
    with ExitStack() as stack:
        found = []
        for _ in range(pgbouncer.POOL_SIZE):
            connection = stack.enter_context(psycopg.connect(url))
            found.append(connection.execute(_SESSION).fetchone())
        return found


def test_exports_work_behind_pgbouncer_and_leave_nothing_in_its_sessions(
    pooled, place, deploy, people, db, new_database, command
):
    state_url = place["state_url"] = pooled(new_database("state"))
    source_url = pooled(db.engine.url.set(drivername="postgresql").render_as_string())
    assert sessions_of(state_url) == _UNTOUCHED  # Now the pool has several sessions to hand out.
    assert command("migrate").exit_code == 0

    scene = people(source=Source(source_url))
    sites = [deploy(scene, shard_rows=2), deploy(scene, shard_rows=2)]
    for site in sites:
        assert site.admin.column("people") == ["1", "2", "3", "4", "5"]
        site.do_chores()
    assert command("audit", "verify").stdout.startswith("Intact")
    assert sessions_of(state_url) == _UNTOUCHED
    assert sessions_of(source_url) == _UNTOUCHED


def test_a_transaction_behind_pgbouncer_has_its_time_limits(pooled, place, deploy, people):
    place["state_url"] = pooled(place["state_url"])
    state = deploy(people()).service._parts.core.state
    for transaction in (state.writing, state.streaming):
        with transaction() as connection:
            assert connection.exec_driver_sql(_SESSION).one() == ("30s", "10s", 0)


def test_a_direct_connection_prepares_statements_and_limits_a_reads_wait(site):
    site.admin.column("people")
    with site.service._parts.core.state.reading() as connection:
        lock_timeout, _, prepared = connection.exec_driver_sql(_SESSION).one()
    assert lock_timeout == "30s"
    assert prepared > 0


def test_the_iot_platform_works_behind_pgbouncer_with_the_short_scheme(pooled, new_database):
    url = pooled(new_database("platform"))
    database = Database(url.replace("postgresql://", "postgres://"))
    for _ in range(10):
        with database.writing() as connection:
            assert connection.exec_driver_sql("SELECT 1").scalar() == 1
    database.engine.dispose()
    assert sessions_of(url) == _UNTOUCHED


def test_the_state_url_may_have_the_short_scheme(site, place, command):
    site.admin.column("people")
    site.do_chores()
    place["state_url"] = place["state_url"].replace("postgresql://", "postgres://")
    assert "is at version" in command("migrate").stdout
    assert command("audit", "verify").stdout.startswith("Intact")
