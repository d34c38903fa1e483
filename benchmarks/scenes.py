"""Times each IoT scene with all its fields: `python -m benchmarks.scenes`.

Each export is compared with `psql` running the export's own queries.
"""

import argparse
import math
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import sqlalchemy as sa

from benchmarks.psql import psql
from benchmarks.timing import export, timed
from exportgate_iot.demo.people import set_password
from exportgate_iot.demo.seed import seed
from exportgate_iot.platform import Platform
from exportgate_iot.settings import PlatformSettings
from exportgate_iot.tables.columns import metadata
from tests.iot.conftest import PlatformSite
from tests.iot.expected import LISTS
from tests.iot.world import BASE_URL
from tests.support.host import PASSWORD
from tests.support.postgres import find_programs, running_postgres
from tests.support.server import serving

# A scene is made large by copying the seeded rows of its tables again and again. Each copy gets
# new ids. These map each table to its other columns that hold such an id.
ASSETS = {
    "iot_card": [],
    "device": [],
    "device_card": ["device_id", "card_id"],
    "package_usage": ["asset_id", "master_usage_id"],
    "wallet": ["owner_id"],
}
ORDERS = {"order": [], "order_item": ["order_id"]}
APPROVALS = {
    "approval": ["biz_id"],
    "approval_step": ["approval_id"],
    "attachment": ["biz_id", "approval_id"],
}
COPIED = {
    "device": ASSETS,
    "iot_card": ASSETS,
    "order": {**ORDERS, "order_card": ["order_id", "card_id"], "iot_card": []},
    "agent_wallet_transaction": {
        "wallet_transaction": ["reference_id"],
        **ORDERS,
        "refund": ["order_id"],
        "agent_recharge": [],
    },
    "package": {"package": []},
    "refund": {"refund": ["order_id"], **ORDERS, **APPROVALS},
    "exchange": {"exchange": []},
    "agent_recharge": {"agent_recharge": [], **APPROVALS},
    "expiring_asset": ASSETS,
}
# Without these, enough rows for a scene would bring millions of others that it never reads.
DELETED_FIRST = {
    "device": [
        "DELETE FROM tb_iot_card WHERE id NOT IN (SELECT card_id FROM tb_device_card)",
        "DELETE FROM tb_package_usage"
        " WHERE asset_type <> 'device' AND asset_id NOT IN (SELECT id FROM tb_iot_card)",
    ],
    "refund": [
        "DELETE FROM tb_order WHERE id NOT IN (SELECT order_id FROM tb_refund)",
        "DELETE FROM tb_order_item WHERE order_id NOT IN (SELECT id FROM tb_order)",
    ],
    "expiring_asset": [
        "DELETE FROM tb_package_usage WHERE (asset_type, asset_id) NOT IN"
        " (SELECT asset_type, asset_id FROM tb_package_usage"
        " WHERE expires_at BETWEEN now() AND now() + interval '15 days')",
        "DELETE FROM tb_iot_card WHERE id NOT IN (SELECT asset_id FROM tb_package_usage)",
        "DELETE FROM tb_device WHERE id NOT IN (SELECT asset_id FROM tb_package_usage)",
        "DELETE FROM tb_device_card; DELETE FROM tb_wallet",
    ],
}


def platform_on(url, folder):
    settings = PlatformSettings(database_url=url, frontend_admin_base_url=BASE_URL)
    return Platform(settings, data_dir=folder)


def copied_value(column, references):
    """SQL for the column's value in copy number n."""
    if column.name in ("id", *references):
        return f"{column.name} + n * 10000000000"
    is_unique_text = isinstance(column.type, sa.Text) and column.unique
    is_package_code = column.table.name == "tb_package" and column.name == "code"
    if is_unique_text or is_package_code:
        return f"{column.name} || '-' || n"
    return f'"{column.name}"'


def multiply(url, scene, copies):
    statements = []
    for name, references in COPIED[scene].items():
        table = metadata.tables[f"tb_{name}"]
        values = ", ".join(copied_value(column, references) for column in table.c)
        statements.append(
            f"INSERT INTO {table.name} ({', '.join(table.c.keys())}) SELECT {values}"
            f" FROM generate_series(1::bigint, {copies - 1}) n, {table.name} ORDER BY 1"
        )
    psql(url, "-c", "; ".join(statements), "-c", "VACUUM (FREEZE, ANALYZE)")


def own_queries(site, scene):
    """A psql script of every query that the export runs."""
    task = site.approved(site.admin.submit(scene))
    lines = ["SET jit = off; SET random_page_cost = 1.1; SET TimeZone = 'UTC';"]

    def record(connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT") and "FROM" in statement:
            query = psycopg.ClientCursor(cursor.connection).mogrify(statement, parameters)
            lines.append(f"COPY ({query}) TO STDOUT;")

    sa.event.listen(site.service.scenes[scene].source.engine, "before_cursor_execute", record)
    while site.service.work():
        pass
    task = site.admin.task(task)
    assert task["status"] == "completed", task
    return "\n".join(lines)


def prepare(url, folder, scene, rows):
    """Give the scene at least this many rows. Returns the path of a script of its queries."""
    for statement in DELETED_FIRST.get(scene, []):
        psql(url, "-c", statement)
    script = folder / "queries.sql"
    with closing(platform_on(url, folder)) as platform, closing(PlatformSite(platform)) as site:
        site.admin = site.log_in("admin")
        seeded = site.admin.get(LISTS[scene], limit=1).json()["total"]
        multiply(url, scene, copies=math.ceil(rows / seeded))
        script.write_text(own_queries(site, scene))
    return script


def measure(url, folder, scene, rows, rounds):
    script = prepare(url, folder, scene, rows)
    environment = {"JUNHONG_DATABASE_URL": url, "JUNHONG_FRONTEND_ADMIN_BASE_URL": BASE_URL}
    seconds = {"queries": [], "csv": [], "xlsx": []}
    with serving("serve", "exportgate_iot.app", "--data-dir", folder, **environment) as server:
        # On this platform a login is not a token, so the server's users must log in.
        users = {login: server.log_in(login, PASSWORD) for login in ("admin", "security")}
        server.user = users.get
        server.admin = users["admin"]
        export(server, "package", "xlsx", {"ids": [1]})  # To warm up.
        for _ in range(rounds):
            seconds["queries"].append(timed(psql, url, "-f", script))
            for format in ("csv", "xlsx"):
                task, taken = export(server, scene, format)
                seconds[format].append(taken)
    queries, csv, xlsx = map(statistics.median, seconds.values())
    size = f"{task['row_count']:,} rows × {len(task['columns'])}"
    ratios = f"CSV {csv / queries:.2f} ×, XLSX {xlsx / queries:.2f} ×"
    print(f"{scene:25} {size:20} queries {queries:5.2f} s; {ratios}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=list(COPIED))
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    with (
        running_postgres(find_programs()) as postgres,
        postgres.database() as seeded,
        tempfile.TemporaryDirectory() as name,
    ):
        with closing(platform_on(seeded, Path(name))) as platform:
            platform.migrate()
            seed(platform, 2_000)
            set_password(platform.database, PASSWORD)
        for scene in options.scenes:
            with postgres.database(template=seeded.rpartition("/")[2]) as url:
                measure(url, Path(name), scene, options.rows, options.rounds)


if __name__ == "__main__":
    main()
