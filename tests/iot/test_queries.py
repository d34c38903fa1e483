"""A shard's work goes with its own rows: not with their number in queries, and not with the table's size in reads."""

from contextlib import closing

import sqlalchemy as sa

from exportgate_iot.demo.people import set_password
from exportgate_iot.demo.seed import seed
from exportgate_iot.platform import Platform
from exportgate_iot.settings import PlatformSettings
from tests.iot.conftest import PlatformSite
from tests.iot.expected import LISTS
from tests.iot.world import BASE_URL, PASSWORD, SCENES
from tests.support.host import Clock
from tests.support.site import ok

SHARD = 100


def first_shard(site, scene, filters=None):
    """The statements of an export's first shard, and the export's number of rows."""
    task, statements = site.approved(site.admin.submit(scene, filters=filters)), []
    site.service.work()

    def record(connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT"):
            statements.append((statement, parameters))

    sa.event.listen(engine := site.service.scenes[scene].source.engine, "before_cursor_execute", record)
    site.service.work()
    sa.event.remove(engine, "before_cursor_execute", record)
    assert ok(site.admin.post(f"/export-tasks/{task['id']}/cancel"))["status"] == "cancelled"
    return statements, task["row_count"]


def rows_read(node):
    """By table, the rows that a plan's scans looked at, whether they kept them or not."""
    if "Relation Name" in node:
        looked_at = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
        yield node["Relation Name"], looked_at * node["Actual Loops"]
    for child in node.get("Plans", ()):
        yield from rows_read(child)


def test_shards_at_a_hundred_thousand_cards(backend, new_database, place):
    own = PlatformSettings(database_url=new_database("platform"), frontend_admin_base_url=BASE_URL)
    with closing(Platform(own, Clock(), **place, shard_rows=SHARD)) as platform:
        platform.migrate()
        seed(platform, 100_000)
        set_password(platform.database, PASSWORD)
        with closing(PlatformSite(platform)) as site:
            site.admin = site.log_in("admin")
            for scene, filters in [*((scene, {}) for scene in SCENES), ("iot_card", {"final_expiry_within_days": 30})]:
                statements, rows = first_shard(site, scene, filters)
                assert rows >= SHARD or scene == "package"
                few = [item["id"] for item in ok(site.admin.get(LISTS[scene], limit=5, **filters))["items"]]
                assert len(statements) == len(first_shard(site, scene, {"ids": few, **filters})[0]) <= 5, scene
                with site.service.scenes[scene].source.reading() as connection:
                    for statement, parameters in statements:
                        check = check_postgresql_plan if backend == "postgresql" else check_sqlite_plan
                        check(connection, scene, statement, parameters)


def check_postgresql_plan(connection, scene, statement, parameters):
    (plan,) = connection.exec_driver_sql(f"EXPLAIN (ANALYZE, FORMAT JSON) {statement}", parameters).scalar()
    # PostgreSQL rightly reads a table of a few thousand rows whole. Those that grow with the cards are far larger.
    assert [(table, rows) for table, rows in rows_read(plan["Plan"]) if rows > 50 * SHARD] == [], scene


def check_sqlite_plan(connection, scene, statement, parameters):
    steps = [row.detail for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)]
    small = ("anon", "chain", "CONSTANT", "tb_package", "tb_shop", "tb_carrier")
    whole = [step for step in steps if step.startswith("SCAN") and not step[5:].startswith(small)]
    assert whole + [step for step in steps if "AUTOMATIC" in step] == [], scene
