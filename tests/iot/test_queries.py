"""An export runs only a few queries, however many rows it has.

None of them scans a table again for each row.
"""

from contextlib import closing

import pytest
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

CARDS = 100_000


def read_of(site, scene, filters):
    """The statements of an export's read, and the export's number of rows."""
    task, statements = site.approved(site.admin.submit(scene, filters=filters)), []

    def record(connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT") and "tb_" in statement:
            statements.append((statement, parameters))

    sa.event.listen(
        engine := site.service.scenes[scene].source.engine, "before_cursor_execute", record
    )
    site.service.work()
    sa.event.remove(engine, "before_cursor_execute", record)
    assert site.admin.task(task)["error"] is None
    site.admin.post(f"/export-tasks/{task['id']}/cancel")
    return statements, task["row_count"]


@pytest.mark.slow
def test_reads_at_a_hundred_thousand_cards(backend, new_database, place):
    own = PlatformSettings(database_url=new_database("platform"), frontend_admin_base_url=BASE_URL)
    with closing(Platform(own, Clock(), **place)) as platform:
        platform.migrate()
        seed(platform, CARDS)
        set_password(platform.database, PASSWORD)
        with closing(PlatformSite(platform)) as site:
            site.admin = site.log_in("admin")
            check = check_postgresql_plan if backend == "postgresql" else check_sqlite_plan
            for scene, filters in [
                *((scene, {}) for scene in SCENES),
                ("iot_card", {"final_expiry_within_days": 30}),
            ]:
                statements, rows = read_of(site, scene, filters)
                assert rows >= 100 or scene == "package"
                few = [
                    item["id"]
                    for item in ok(site.admin.get(LISTS[scene], limit=5, **filters))["items"]
                ]
                # Only loaders run more than once: three times here, as their calls grow.
                assert (
                    len(statements)
                    <= 3 * len(read_of(site, scene, {"ids": few, **filters})[0])
                    <= 15
                ), scene
                with site.service.scenes[scene].source.reading() as connection:
                    for statement, parameters in statements:
                        check(connection, scene, statement, parameters)


def rows_read(node):
    """By table, the rows that a plan's scans looked at, whether they kept them or not."""
    if "Relation Name" in node:
        looked_at = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
        yield node["Relation Name"], looked_at * node["Actual Loops"]
    for child in node.get("Plans", ()):
        yield from rows_read(child)


def check_postgresql_plan(connection, scene, statement, parameters):
    explain = f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {statement}"
    (plan,) = connection.exec_driver_sql(explain, parameters).scalar()
    # The largest table has a few rows for each card.
    assert [(table, rows) for table, rows in rows_read(plan["Plan"]) if rows > 5 * CARDS] == [], (
        scene
    )


def check_sqlite_plan(connection, scene, statement, parameters):
    """Only the outermost loop may read a large table whole."""
    steps = [
        row.detail
        for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", parameters)
    ]
    small = ("anon", "chain", "CONSTANT", "json_each", "tb_package", "tb_shop", "tb_carrier")
    whole = [
        step for step in steps[1:] if step.startswith("SCAN") and not step[5:].startswith(small)
    ]
    assert whole + [step for step in steps if "AUTOMATIC" in step] == [], scene
